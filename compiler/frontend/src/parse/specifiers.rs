//! Declaration specifiers: the words before the declarators.

use super::Parser;
use super::attributes::Attributes;
use super::scope::Symbol;
use crate::AccessQualifier;
use crate::diagnostics::{Result, fail};
use crate::limits::Recursive;
use crate::names::Name;
use crate::source::Pos;
use crate::token::{Keyword, Kind, Token};
use crate::types::{Qualified, Qualifiers, Scalar, Type};

#[derive(Clone, Copy)]
pub struct Specifiers<'a> {
    pub ty: Qualified<'a>,
    /// `typedef`, `extern` or `static`.
    pub class: Option<Keyword>,
    pub is_inline: bool,
    /// `__auto_type`: the initializer gives the type.
    pub is_inferred: bool,
    pub spelling: Spelling,
    pub attributes: Attributes<'a>,
}

impl Specifiers<'_> {
    pub fn of_void() -> Self {
        Self {
            ty: Type::Void.unqualified(),
            class: None,
            is_inline: false,
            is_inferred: false,
            spelling: Spelling::Canonical,
            attributes: Attributes::default(),
        }
    }
}

/// How the source named a type, for `clGetKernelArgInfo`.
#[derive(Clone, Copy, PartialEq)]
pub enum Spelling {
    Canonical,
    Typedef(Name),
    Enum(Name),
}

/// The keywords that together name a basic type.
#[derive(Default, PartialEq)]
struct BasicWords {
    base: Option<Keyword>,
    shorts: u8,
    longs: u8,
    is_signed: Option<bool>,
}

impl BasicWords {
    fn resolve<'a>(&self) -> Option<Type<'a>> {
        let integer = |size| Some(Type::of(Scalar::integer(size, self.is_signed.unwrap_or(true))));
        match (self.base.unwrap_or(Keyword::Int), self.shorts, self.longs, self.is_signed) {
            (Keyword::Char, 0, 0, _) => integer(1),
            (Keyword::Int, 1, 0, _) => integer(2),
            (Keyword::Int, 0, 0, _) => integer(4),
            (Keyword::Int, 0, 1 | 2, _) => integer(8),
            (Keyword::Void | Keyword::AutoType, 0, 0, None) => Some(Type::Void),
            (Keyword::Bool, 0, 0, None) => Some(Type::BOOL),
            (Keyword::Half, 0, 0, None) => Some(Type::of(Scalar::Half)),
            (Keyword::Float, 0, 0, None) => Some(Type::of(Scalar::Float)),
            (Keyword::Double, 0, 0, None) => Some(Type::of(Scalar::Double)),
            _ => None,
        }
    }

    /// Takes `keyword` if it is one of these words and does not repeat or contradict another.
    fn add(&mut self, keyword: Keyword) -> bool {
        use Keyword::{AutoType, Bool, Char, Double, Float, Half, Int, Long, Short, Signed, Unsigned, Void};
        match keyword {
            Void | Bool | Char | Int | Half | Float | Double | AutoType if self.base.is_none() => {
                self.base = Some(keyword)
            }
            Short if self.shorts == 0 => self.shorts = 1,
            Long if self.longs < 2 => self.longs += 1,
            Signed | Unsigned if self.is_signed != Some(keyword != Signed) => self.is_signed = Some(keyword == Signed),
            _ => return false,
        }
        true
    }
}

impl<'a> Parser<'a, '_> {
    /// Whether a type, or a declaration, starts `distance` tokens ahead.
    pub(super) fn starts_type(&self, distance: usize) -> bool {
        self.is_type_start(self.ahead(distance))
    }

    pub(super) fn is_type_start(&self, token: Token) -> bool {
        match token.kind {
            Kind::Keyword(keyword) => keyword.starts_declaration(),
            Kind::Identifier => matches!(self.lookup(token.name), Some(Symbol::Typedef(_))),
            _ => false,
        }
    }

    /// Takes a type qualifier, if one comes next.
    pub(super) fn qualifier(&mut self, into: &mut Qualifiers) -> Result<bool> {
        match self.kind() {
            Kind::Keyword(Keyword::Const) => into.is_const = true,
            Kind::Keyword(Keyword::Volatile) => into.is_volatile = true,
            Kind::Keyword(Keyword::Restrict) => into.is_restrict = true,
            Kind::Keyword(Keyword::Space(space)) => {
                if space == crate::AddressSpace::Generic && !self.check.cx.dialect.has_generic_space {
                    fail!(self.pos(), "'generic' needs __opencl_c_generic_address_space, which the device lacks");
                }
                *into = merge(*into, Qualifiers::in_space(space), self.pos())?;
            }
            _ => return Ok(false),
        }
        self.advance();
        Ok(true)
    }

    pub(super) fn specifiers(&mut self) -> Result<Specifiers<'a>> {
        let pos = self.pos();
        let mut found = Specifiers::of_void();
        let (mut words, mut named, mut access) = (BasicWords::default(), None, None);
        let mut is_pipe = false;
        loop {
            let (token, has_type) = (self.token(), named.is_some() || words != BasicWords::default());
            match token.kind {
                Kind::Keyword(keyword) if named.is_none() && words.add(keyword) => {}
                Kind::Keyword(class @ (Keyword::Typedef | Keyword::Extern | Keyword::Static)) => {
                    if found.class.replace(class).is_some_and(|other| other != class) {
                        fail!(token.pos, "a declaration can have one storage class only");
                    }
                }
                Kind::Keyword(Keyword::Inline) => found.is_inline = true,
                Kind::Keyword(Keyword::Kernel) => found.attributes.function.is_kernel = true,
                Kind::Keyword(Keyword::Access(qualifier)) => access = Some(qualifier),
                Kind::Keyword(Keyword::Noreturn) => found.attributes.function.never_returns = true,
                Kind::Keyword(Keyword::Hint | Keyword::Extension) => {}
                Kind::Keyword(Keyword::Pipe) => is_pipe = true,
                Kind::Keyword(Keyword::Attribute) => {
                    self.attributes(&mut found.attributes)?;
                    continue;
                }
                Kind::Keyword(Keyword::Alignas) => {
                    self.advance();
                    found.attributes.align = found.attributes.align.max(Some(self.alignment()?));
                    continue;
                }
                _ if self.qualifier(&mut found.ty.qualifiers)? => continue,
                _ if has_type => break,
                _ => {
                    named = self.named_type(&mut found.spelling)?;
                    continue;
                }
            }
            self.advance();
        }
        let Some(base) = named.or_else(|| words.resolve().map(Type::unqualified)) else {
            fail!(pos, "these words name no type of OpenCL C");
        };
        found.is_inferred = words.base == Some(Keyword::AutoType);
        let ty = if is_pipe { self.pipe_of(base.ty, access, pos)? } else { self.with_access(base.ty, access, pos)? };
        found.ty = ty.qualified(merge(found.ty.qualifiers, base.qualifiers, pos)?);
        Ok(found)
    }

    #[cold]
    fn pipe_of(&self, packet: Type<'a>, access: Option<AccessQualifier>, pos: Pos) -> Result<Type<'a>> {
        let is_data = matches!(packet, Type::Arithmetic(..) | Type::Record(_) | Type::Array(_)) && packet.is_complete();
        if !self.check.cx.dialect.target.has("__opencl_c_pipes") {
            fail!(pos, "a pipe needs __opencl_c_pipes, which the device lacks");
        } else if !is_data || u32::try_from(packet.size()).is_err() {
            fail!(pos, "there can be no pipe of '{packet}'");
        } else if access == Some(AccessQualifier::ReadWrite) {
            fail!(pos, "a pipe is either read_only or write_only");
        }
        Ok(Type::Pipe(self.alloc(packet), access.unwrap_or(AccessQualifier::ReadOnly)))
    }

    fn with_access(&self, ty: Type<'a>, access: Option<AccessQualifier>, pos: Pos) -> Result<Type<'a>> {
        let Type::Image(shape, usual) = ty else {
            if let Type::Pipe(&packet, own) = ty {
                return self.pipe_of(packet, access.or(Some(own)), pos);
            } else if access.is_some() {
                fail!(pos, "only an image or a pipe can have an access qualifier");
            } else if ty.element() == Scalar::Double {
                self.check.require_arithmetic(ty, pos)?;
            }
            return Ok(ty);
        };
        let access = access.unwrap_or(usual);
        let is_read_write = access == AccessQualifier::ReadWrite;
        let needs = if is_read_write { "__opencl_c_read_write_images" } else { "__opencl_c_images" };
        if !self.check.cx.dialect.target.has(needs) {
            fail!(pos, "this image type needs {needs}, which the device lacks");
        }
        Ok(Type::Image(shape, access))
    }

    /// A type that is not made of basic words. Gives nothing after correcting a misspelled word, which is still to be read.
    fn named_type(&mut self, spelling: &mut Spelling) -> Result<Option<Qualified<'a>>> {
        let token = self.token();
        let ty = match token.kind {
            Kind::Keyword(Keyword::Struct | Keyword::Union) => Ok(self.nested(token.pos, Self::record)?.unqualified()),
            Kind::Keyword(Keyword::Enum) => {
                let (tag, scalar) = self.nested(token.pos, Self::enumeration)?;
                *spelling = Spelling::Enum(tag);
                Ok(Type::of(scalar).unqualified())
            }
            Kind::Keyword(Keyword::Typeof) => {
                self.advance();
                self.parenthesized(Self::type_or_expression)
            }
            Kind::Keyword(Keyword::Atomic) => {
                self.advance();
                match self.parenthesized(Self::type_name)?.ty.scalar() {
                    Some(scalar) if scalar >= Scalar::Int => Ok(Type::Atomic(scalar).unqualified()),
                    _ => fail!(token.pos, "this type cannot be atomic"),
                }
            }
            Kind::Identifier => match self.lookup(token.name) {
                Some(Symbol::Typedef(ty)) => {
                    *spelling = Spelling::Typedef(self.advance().name);
                    Ok(ty)
                }
                Some(_) => fail!(token.pos, "'{}' is not a type", self.text(token.name)),
                None => return self.correct_type().map(|()| None),
            },
            _ => self.expected("a type"),
        };
        ty.map(Some)
    }

    fn type_or_expression(&mut self) -> Result<Qualified<'a>> {
        if self.starts_type(0) {
            return self.type_name();
        }
        let expr = self.unevaluated(Self::expression)?;
        Ok(expr.ty.qualified(expr.place.unwrap_or_default()))
    }
}

fn merge(a: Qualifiers, b: Qualifiers, pos: Pos) -> Result<Qualifiers> {
    if a.space.zip(b.space).is_some_and(|(a, b)| a != b) {
        fail!(pos, "a type can have one address space only");
    }
    Ok(a.union(b))
}
