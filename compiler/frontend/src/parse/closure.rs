//! Blocks: their literals, what those capture, and the variables that name them.
//!
//! OpenCL C restricts blocks so that each use is of one known literal. So a block needs no pointer to its code. It
//! becomes a [`Closure`]: a function, and a structure with a copy of each automatic variable that its body names.
//!
//! ```c
//! int (^scale)(int) = ^(int x) { return x * factor; };        struct captures { int factor; } scale = { factor };
//! y = scale(3);                                          =>   y = k_block(&scale, 3);
//!
//! int k_block(generic void *captures, int x) { const int factor = ((struct captures *)captures)->factor; ... }
//! ```

use super::Parser;
use super::declarator::{Declarator, Parameter};
use super::function::{FunctionState, have_same_parameters};
use super::scope::Symbol;
use super::specifiers::Specifiers;
use crate::AddressSpace;
use crate::check::Node;
use crate::diagnostics::{Result, fail};
use crate::limits::{self, Recursive};
use crate::names::Name;
use crate::source::Pos;
use crate::token::{Keyword, Kind};
use crate::tree::{Body, Closure, ExprKind, Function, Linkage, Part, Stmt, Storage, Variable};
use crate::types::{Field, Qualified, Qualifiers, Signature, Type};
use rustc_hash::FxHashMap;
use std::cell::Cell;

#[derive(Default)]
pub struct Closures<'a> {
    /// The literals that are being read, outermost first.
    open: Vec<OpenLiteral<'a>>,
    /// What each block variable stands for, by the variable's index.
    named: FxHashMap<usize, &'a Closure<'a>>,
    capture_count: usize,
}

struct OpenLiteral<'a> {
    /// Variables with a lower index were declared outside it.
    first_variable: usize,
    captures: Vec<Capture<'a>>,
    /// The `copy` of each of those, by the index of its `original`.
    copies: FxHashMap<usize, &'a Variable<'a>>,
}

struct Capture<'a> {
    name: Name,
    original: &'a Variable<'a>,
    /// The body's own variable. For an array, it points to the original.
    copy: &'a Variable<'a>,
}

fn constant_private(ty: Type) -> Qualified {
    ty.qualified(Qualifiers { is_const: true, ..Qualifiers::in_space(AddressSpace::Private) })
}

impl<'a> Parser<'a, '_> {
    pub(super) fn require_blocks(&self, pos: Pos) -> Result<()> {
        match self.check.cx.dialect {
            dialect if dialect.has_device_enqueue => Ok(()),
            dialect if dialect.version.major < 2 => fail!(pos, "a block needs -cl-std=CL2.0 or later"),
            _ => fail!(pos, "a block needs __opencl_c_device_enqueue, which the device lacks"),
        }
    }

    /// What the name of a variable stands for: the variable, the copy of it that the current block has, or a block.
    #[inline]
    pub(super) fn variable_expression(&mut self, name: Name, variable: &'a Variable<'a>, pos: Pos) -> Result<Node<'a>> {
        let own = variable.ty.get();
        let is_outside = |literal: &OpenLiteral| variable.index < literal.first_variable;
        let is_captured = self.closures.open.last().is_some_and(is_outside) && variable.storage == Storage::Automatic;
        match own.ty {
            Type::Block(_) if is_captured => fail!(pos, "a block cannot capture the block '{}'", variable.name),
            Type::Block(_) => Ok(self.check.node(ExprKind::Block(self.closures.named[&variable.index]), own.ty, pos)),
            _ if is_captured => self.capture(name, variable, pos),
            _ => Ok(self.check.place(ExprKind::Variable(variable), own, pos)),
        }
    }

    fn capture(&mut self, name: Name, original: &'a Variable<'a>, pos: Pos) -> Result<Node<'a>> {
        let (own, check) = (original.ty.get(), &mut self.check);
        let is_array = matches!(own.ty, Type::Array(_));
        let OpenLiteral { captures, copies, .. } = self.closures.open.last_mut().expect("a literal is being read");
        let copy = *copies.entry(original.index).or_insert_with(|| {
            let ty = if is_array { check.pointer_to(own) } else { own.ty };
            let copy = check.variable(original.name, constant_private(ty), Storage::Automatic, pos);
            copy.constant.set(original.constant.get().filter(|_| !is_array));
            captures.push(Capture { name, original, copy });
            self.closures.capture_count += 1;
            copy
        });
        if captures.len() > limits::MEMBERS {
            fail!(pos, "the block captures more than the limit of {} variables", limits::MEMBERS);
        } else if self.closures.capture_count > limits::CAPTURES {
            fail!(pos, "blocks capture more than the limit of {} variables in all", limits::CAPTURES);
        }
        let place = check.place(ExprKind::Variable(copy), copy.ty.get(), pos);
        if is_array { check.dereference(place, pos) } else { Ok(place) }
    }

    /// `^ type (parameters) { ... }`, of which the type and the parameters may be left out.
    pub(super) fn block_literal(&mut self) -> Result<Node<'a>> {
        let pos = self.advance().pos;
        self.require_blocks(pos)?;
        let first_variable = self.check.variable_count;
        let states_result = self.starts_type(0);
        let specifiers = if states_result { self.specifiers()? } else { Specifiers::of_void() };
        let declarator = self.declarator(&specifiers)?;
        if declarator.name != Name::NONE || specifiers.class.is_some() {
            fail!(declarator.pos, "a block literal has no name and no storage class");
        }
        let (stated, parameters) = match declarator.ty.ty {
            Type::Function(signature) => (*signature, declarator.parameters),
            result @ (Type::Block(_) | Type::Array(_)) => fail!(pos, "a block cannot return '{result}'"),
            result => (Signature { result, parameters: &[] }, &[][..]),
        };
        if stated.parameters.len() != parameters.len() {
            fail!(pos, "a block literal needs a parameter list");
        }
        self.require_complete(&stated, "the block", pos)?;

        let name = self.function.current.map_or("block".into(), |outer| format!("{}_block", outer.name));
        let provisional = Function {
            index: self.unit.function_count,
            name: self.check.cx.arena.alloc_str(&name[..name.floor_char_boundary(limits::NAME_BYTES)]),
            pos,
            signature: self.alloc(stated),
            linkage: Cell::new(Linkage::Internal),
            attributes: Cell::default(),
            body: Cell::new(None),
            is_called: Cell::new(true),
            previous_overload: None,
        };
        self.unit.function_count += 1;
        let provisional = self.alloc(provisional);

        let failures = self.recovery.failures;
        let state = FunctionState::new(provisional, states_result.then_some(stated.result), failures);
        let outer = (std::mem::replace(&mut self.function, state), std::mem::take(&mut self.check.flow));
        self.closures.open.push(OpenLiteral { first_variable, captures: Vec::new(), copies: FxHashMap::default() });
        let statements = self.nested(pos, |this| this.function_body(provisional.name, parameters));
        let captures = self.closures.open.pop().expect("it was pushed above").captures;
        let state = std::mem::replace(&mut self.function, outer.0);
        self.check.flow = outer.1;
        if self.recovery.failures > failures {
            self.check.flow.lose_track();
        }

        let signature = self.alloc(Signature { result: state.result.unwrap_or(Type::Void), ..stated });
        let end = self.tokens[self.at - 1].pos;
        let body = Body { pos, end, parameters: &[], statements: statements?, label_count: state.label_count };
        let closure = self.close(provisional, signature.result, parameters, body, &captures)?;
        Ok(self.check.node(ExprKind::Block(self.alloc(closure)), Type::Block(signature), pos))
    }

    /// Gives the function its first parameter, and statements that take the captures from there.
    fn close(
        &mut self,
        provisional: &Function<'a>,
        result: Type<'a>,
        parameters: &[Parameter<'a>],
        body: Body<'a>,
        captures: &[Capture<'a>],
    ) -> Result<Closure<'a>> {
        let pos = body.pos;
        let members: Vec<_> = captures.iter().map(|capture| (capture.name, capture.copy.ty.get().ty)).collect();
        // SPIR-V wants a pointer to the captures even if there are none.
        let record =
            self.check.plain_record("", if members.is_empty() { &[(Name::NONE, Type::CHAR)] } else { &members });
        let pointer = constant_private(self.check.generic_pointer_to(Type::Void));
        let pointer = self.check.variable("", pointer, Storage::Automatic, pos);
        let address = self.check.value(self.check.place(ExprKind::Variable(pointer), pointer.ty.get(), pos))?;
        let address = self.check.convert(address, self.check.generic_pointer_to(Type::Record(record)));
        let whole = self.check.dereference(address, pos)?;

        let (mut statements, mut parts, mut unshared) = (Vec::new(), Vec::new(), None);
        for (index, (capture, &Field { ty, offset, .. })) in captures.iter().zip(record.fields()).enumerate() {
            let member = ty.ty.qualified(Qualifiers::in_space(AddressSpace::Generic));
            let value = self.check.value(self.check.place(ExprKind::Member(whole, index), member, pos))?;
            statements.push(Stmt::Declare(capture.copy, Some(self.slice(&[Part { offset: 0, value }]))));

            let original = self.variable_expression(capture.name, capture.original, capture.copy.pos)?;
            let value = match original.ty {
                Type::Array(_) => self.check.address_of(original, pos)?,
                _ => self.check.value(original)?,
            };
            parts.push(Part { offset, value });
            let space = ty.ty.pointee().map(|pointee| pointee.qualifiers.space());
            if matches!(space, Some(AddressSpace::Private | AddressSpace::Local)) {
                unshared.get_or_insert(capture.copy);
            }
        }
        statements.extend(body.statements);

        let variables: Vec<_> = [pointer].into_iter().chain(parameters.iter().map(|each| each.variable)).collect();
        let types = self.check.cx.arena.alloc_slice_fill_iter(variables.iter().map(|variable| variable.ty.get().ty));
        let body = Body { parameters: self.slice(&variables), statements: self.slice(&statements), ..body };
        let function = self.alloc(Function {
            signature: self.alloc(Signature { result, parameters: types }),
            body: Cell::new(Some(self.alloc(body))),
            ..provisional.clone()
        });
        let captures = self.check.temporary(self.slice(&parts), Type::Record(record).unqualified(), pos);
        Ok(Closure { function, captures, unshared })
    }

    /// Declares a block variable. Unless the block captures nothing, the variable holds the captures.
    pub(super) fn block_variable(
        &mut self,
        class: Option<Keyword>,
        &Declarator { name, pos, ty, .. }: &Declarator<'a>,
        value: Node<'a>,
    ) -> Result<Option<Stmt<'a>>> {
        match (value.ty, ty.ty) {
            (Type::Block(given), Type::Block(wanted))
                if have_same_parameters(given, wanted) && given.result.is_compatible(wanted.result) => {}
            (given, wanted) => fail!(value.pos, "cannot convert '{given}' to '{wanted}'"),
        }
        let mut closure = self.check.closure_of(value)?;
        let is_static = class.is_some() || self.scopes.is_at_program_scope();
        let parts = match closure.captures.kind {
            ExprKind::Temporary(parts) => parts,
            _ => self.check.value(closure.captures).map(|value| self.slice(&[Part { offset: 0, value }]))?,
        };
        if is_static && !parts.is_empty() {
            fail!(pos, "a static block cannot capture variables");
        }
        let statement = (!parts.is_empty()).then(|| {
            let ty = constant_private(closure.captures.ty);
            let holder = self.check.variable(self.text(name), ty, Storage::Automatic, pos);
            closure =
                self.alloc(Closure { captures: self.check.place(ExprKind::Variable(holder), ty, pos), ..*closure });
            Stmt::Declare(holder, Some(parts))
        });
        let storage = if is_static { Storage::Static(Linkage::Internal) } else { Storage::Automatic };
        let variable = self.check.variable(self.text(name), ty, storage, pos);
        self.closures.named.insert(variable.index, closure);
        self.declare(name, Symbol::Variable(variable), pos).map(|()| statement)
    }

    /// What follows the declarator of a block variable.
    pub(super) fn block_initializer(&mut self, class: Option<Keyword>, pos: Pos) -> Result<Node<'a>> {
        if class == Some(Keyword::Extern) {
            fail!(pos, "a block variable cannot be extern");
        } else if !self.eat(Kind::Assign) {
            fail!(pos, "a block variable needs an initializer");
        }
        self.assignment()
    }
}
