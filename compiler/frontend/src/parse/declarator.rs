//! Declarators: the pointers, array bounds and parameter lists around a name.

use super::Parser;
use super::attributes::{Attributes, VectorSize};
use super::scope::Symbol;
use super::specifiers::{Specifiers, Spelling};
use crate::diagnostics::{Cause, Result, fail};
use crate::names::Name;
use crate::source::Pos;
use crate::token::{Keyword, Kind};
use crate::tree::{Storage, Variable};
use crate::types::{Qualified, Qualifiers, Signature, Type};
use crate::{AddressSpace, limits};
use smallvec::SmallVec;

pub struct Declarator<'a> {
    /// `Name::NONE` in an abstract declarator.
    pub name: Name,
    pub pos: Pos,
    pub ty: Qualified<'a>,
    /// Those of the specifiers as well.
    pub attributes: Attributes<'a>,
    /// Those of the function, if it declares one.
    pub parameters: &'a [Parameter<'a>],
    /// How many pointers and arrays it adds to the specifiers' type.
    indirections: usize,
    /// What a parameter's outermost `[]` holds besides a length.
    bracket_qualifiers: Qualifiers,
}

#[derive(Clone, Copy)]
pub struct Parameter<'a> {
    pub name: Name,
    pub variable: &'a Variable<'a>,
    pub spelling: Spelling,
    pub indirections: usize,
    /// The type that `spelling` names.
    pub base: Type<'a>,
}

enum Derivation<'a> {
    Pointer(Qualifiers),
    Block(Qualifiers),
    Array(Option<u64>, Qualifiers),
    Function(&'a [Parameter<'a>]),
}

/// From the name outwards.
type Derivations<'a> = SmallVec<[Derivation<'a>; 2]>;

impl<'a> Parser<'a, '_> {
    pub(super) fn type_name(&mut self) -> Result<Qualified<'a>> {
        let specifiers = self.specifiers()?;
        let declarator = self.declarator(&specifiers)?;
        if declarator.name != Name::NONE || specifiers.class.is_some() || matches!(declarator.ty.ty, Type::Function(_))
        {
            fail!(declarator.pos, "expected the name of a type, but found a declaration");
        }
        Ok(declarator.ty)
    }

    pub(super) fn named_declarator(&mut self, specifiers: &Specifiers<'a>) -> Result<Declarator<'a>> {
        let declarator = self.declarator(specifiers)?;
        if declarator.name == Name::NONE { self.expected("an identifier") } else { Ok(declarator) }
    }

    pub(super) fn declarator(&mut self, specifiers: &Specifiers<'a>) -> Result<Declarator<'a>> {
        let mut declarator = Declarator {
            name: Name::NONE,
            pos: self.pos(),
            ty: specifiers.ty,
            attributes: specifiers.attributes,
            parameters: &[],
            indirections: 0,
            bracket_qualifiers: Qualifiers::default(),
        };
        let mut derivations = Derivations::new();
        self.derivations(&mut declarator, &mut derivations)?;
        self.attributes(&mut declarator.attributes)?;
        if let Some(size) = declarator.attributes.vector {
            declarator.ty.ty = vector_type(declarator.ty.ty, size, declarator.pos)?;
        }
        declarator.indirections = derivations.len();
        for derivation in derivations.into_iter().rev() {
            self.derive(&mut declarator, derivation)?;
        }
        Ok(declarator)
    }

    fn derive(&self, declarator: &mut Declarator<'a>, derivation: Derivation<'a>) -> Result<()> {
        let Declarator { ty: inner, pos, .. } = *declarator;
        declarator.ty = match (derivation, inner.ty) {
            (Derivation::Block(qualifiers), Type::Function(signature)) => Type::Block(signature).qualified(qualifiers),
            (Derivation::Block(_), _) => fail!(pos, "a block's type needs a parameter list"),
            (_, Type::Function(_)) => fail!(pos, "pointers to functions are not allowed"),
            (_, ty) if ty.depth() >= limits::TYPE_DEPTH => {
                fail!(pos, "types are nested deeper than the limit of {} levels", limits::TYPE_DEPTH)
            }
            (Derivation::Pointer(_), ty) if ty.is_handle() => {
                fail!(pos, "there can be no pointer to '{ty}'")
            }
            (Derivation::Pointer(qualifiers), _) => self.check.pointer_to(inner).qualified(qualifiers),
            (Derivation::Array(length, qualifiers), element) => {
                declarator.bracket_qualifiers = qualifiers;
                self.check.array_of(element, length, pos)?.qualified(inner.qualifiers)
            }
            (Derivation::Function(_), Type::Array(_)) => fail!(pos, "a function cannot return an array"),
            (Derivation::Function(_), Type::Pipe(..)) => fail!(pos, "a function cannot return a pipe"),
            (Derivation::Function(_), Type::Block(_)) => fail!(pos, "a block cannot be returned"),
            (Derivation::Function(parameters), result) => {
                declarator.parameters = parameters;
                let types = parameters.iter().map(|parameter| parameter.variable.ty.get().ty);
                let parameters = self.check.cx.arena.alloc_slice_fill_iter(types);
                Type::Function(self.alloc(Signature { result, parameters })).unqualified()
            }
        };
        Ok(())
    }

    fn derivations(&mut self, declarator: &mut Declarator<'a>, into: &mut Derivations<'a>) -> Result<()> {
        let mut pointers = Derivations::new();
        self.attributes(&mut declarator.attributes)?;
        while let Kind::Star | Kind::Caret = self.kind() {
            let token = self.advance();
            let derivation = match token.kind {
                Kind::Star => Derivation::Pointer,
                _ => self.require_blocks(token.pos).map(|()| Derivation::Block)?,
            };
            let mut qualifiers = Qualifiers::default();
            while self.kind() == Kind::Keyword(Keyword::Attribute) || self.qualifier(&mut qualifiers)? {
                self.attributes(&mut declarator.attributes)?;
            }
            pointers.push(derivation(qualifiers));
        }
        match (self.kind(), self.ahead(1).kind) {
            (Kind::Identifier, _) => (declarator.pos, declarator.name) = (self.pos(), self.advance().name),
            (Kind::OpenParen, next) if next != Kind::CloseParen && !self.starts_type(1) => {
                self.parenthesized(|this| this.derivations(declarator, into))?;
            }
            _ => {}
        }
        loop {
            into.push(match self.kind() {
                Kind::OpenBracket => self.array_bound()?,
                Kind::OpenParen => {
                    let is_printf = self.is_printf(declarator.name);
                    Derivation::Function(self.parenthesized(|this| this.scoped(|this| this.parameters(is_printf)))?)
                }
                _ => break,
            });
        }
        into.extend(pointers.into_iter().rev());
        Ok(())
    }

    pub(super) fn is_printf(&self, name: Name) -> bool {
        self.check.cx.names.bytes(name) == b"printf"
    }

    fn array_bound(&mut self) -> Result<Derivation<'a>> {
        self.advance();
        let mut qualifiers = Qualifiers::default();
        while self.eat_keyword(Keyword::Static) || self.qualifier(&mut qualifiers)? {}
        let mut length = None;
        if self.kind() != Kind::CloseBracket {
            let bound = self.nested_assignment()?;
            length = match self.check.integer_constant(bound).map(u64::try_from) {
                Ok(Ok(length)) => Some(length),
                Ok(Err(_)) => fail!(bound.pos, "an array's length cannot be negative"),
                Err(_) => {
                    let message = format_args!("an array's length must be an integer constant");
                    return Err(Cause::NotConstant.error_at(bound.pos, message));
                }
            };
        }
        self.expect(Kind::CloseBracket)?;
        Ok(Derivation::Array(length, qualifiers))
    }

    fn parameters(&mut self, may_be_variadic: bool) -> Result<&'a [Parameter<'a>]> {
        let mut parameters = SmallVec::<[Parameter; 8]>::new();
        while self.kind() != Kind::CloseParen || !parameters.is_empty() {
            if self.kind() == Kind::Ellipsis && !may_be_variadic {
                fail!(self.pos(), "a function cannot take a variable number of arguments");
            } else if self.eat(Kind::Ellipsis) {
                break;
            }
            let specifiers = self.specifiers()?;
            let declarator = self.declarator(&specifiers)?;
            if declarator.ty.ty == Type::Void && declarator.name == Name::NONE && parameters.is_empty() {
                break;
            } else if parameters.len() == limits::ARGUMENTS {
                fail!(declarator.pos, "the function has more than the limit of {} parameters", limits::ARGUMENTS);
            }
            parameters.push(self.parameter(&specifiers, &declarator)?);
            if !self.eat(Kind::Comma) {
                break;
            }
        }
        Ok(self.slice(&parameters))
    }

    fn parameter(&mut self, specifiers: &Specifiers<'a>, declarator: &Declarator<'a>) -> Result<Parameter<'a>> {
        let Declarator { name, pos, mut ty, indirections, .. } = *declarator;
        match (ty.ty, ty.qualifiers.space()) {
            (Type::Array(array), _) => {
                ty = self
                    .check
                    .pointer_to(array.element.qualified(ty.qualifiers))
                    .qualified(declarator.bracket_qualifiers);
            }
            (Type::Void | Type::Function(_) | Type::Block(_), _) => {
                fail!(pos, "a parameter cannot have type '{}'", ty.ty)
            }
            (_, AddressSpace::Private) | (Type::Image(..) | Type::Pipe(..), AddressSpace::Global) => {}
            (_, space) => fail!(pos, "a parameter cannot be in the {} address space", space.keyword()),
        }
        ty.qualifiers.space = Some(AddressSpace::Private);
        let variable = self.check.variable(self.text(name), ty, Storage::Automatic, pos);
        if name != Name::NONE {
            self.declare(name, Symbol::Variable(variable), pos)?;
        }
        Ok(Parameter { name, variable, spelling: specifiers.spelling, indirections, base: specifiers.ty.ty })
    }
}

fn vector_type(element: Type, size: VectorSize, pos: Pos) -> Result<Type> {
    let lanes = match size {
        VectorSize::Lanes(lanes) => lanes,
        VectorSize::Bytes(bytes) => bytes / element.element().size(),
    };
    match (element.scalar(), lanes) {
        (Some(scalar), 2 | 3 | 4 | 8 | 16) if element != Type::BOOL => Ok(Type::Arithmetic(scalar, lanes as u8)),
        _ => fail!(pos, "a vector must have 2, 3, 4, 8 or 16 components that are numbers"),
    }
}
