//! Declarations of variables and type names, and the rules for where a variable may live.

use super::Parser;
use super::declarator::Declarator;
use super::scope::Symbol;
use super::specifiers::Specifiers;
use crate::AddressSpace;
use crate::constant::Data;
use crate::diagnostics::{Result, fail};
use crate::token::{Keyword, Kind};
use crate::tree::{Linkage, Part, Stmt, Storage, Variable};
use crate::types::{Qualified, Type};

impl<'a> Parser<'a, '_> {
    /// A declaration or a function's definition. What must happen at run time is added to `statements`.
    pub(super) fn declaration(&mut self, statements: &mut Vec<Stmt<'a>>) -> Result<()> {
        if self.static_assertion()? {
            return Ok(());
        }
        let specifiers = self.specifiers()?;
        if self.eat(Kind::Semicolon) {
            return Ok(());
        }
        loop {
            let mut declarator = self.named_declarator(&specifiers)?;
            let align = declarator.attributes.align;
            match declarator.ty.ty {
                _ if specifiers.class == Some(Keyword::Typedef) => {
                    declarator.ty.qualifiers.align = align.or(declarator.ty.qualifiers.align);
                    self.declare(declarator.name, Symbol::Typedef(declarator.ty), declarator.pos)?;
                }
                Type::Function(_) if self.kind() != Kind::OpenBrace && self.is_printf(declarator.name) => {}
                Type::Function(signature) => {
                    let function = self.declare_function(&specifiers, &declarator, signature)?;
                    if self.kind() == Kind::OpenBrace && self.scopes.is_at_program_scope() {
                        return self.define_function(function, &declarator);
                    } else if self.kind() == Kind::OpenBrace {
                        fail!(declarator.pos, "a function cannot be defined inside another; is a '}}' missing?");
                    }
                }
                _ => {
                    declarator.ty.qualifiers.align = align.max(declarator.ty.qualifiers.align);
                    statements.extend(self.variable_declaration(&specifiers, declarator)?);
                }
            }
            if !self.eat(Kind::Comma) {
                return self.semicolon();
            }
        }
    }

    /// Takes a `_Static_assert`, if one comes next.
    pub(super) fn static_assertion(&mut self) -> Result<bool> {
        let pos = self.pos();
        if !self.eat_keyword(Keyword::StaticAssert) {
            return Ok(false);
        }
        self.parenthesized(|this| {
            let holds = this.integer_constant()? != 0;
            let message = if this.eat(Kind::Comma) { this.string_bytes()? } else { Vec::new() };
            if holds { Ok(()) } else { fail!(pos, "static assertion failed: {}", String::from_utf8_lossy(&message)) }
        })?;
        self.expect(Kind::Semicolon)?;
        Ok(true)
    }

    fn variable_declaration(
        &mut self,
        specifiers: &Specifiers<'a>,
        mut declarator: Declarator<'a>,
    ) -> Result<Option<Stmt<'a>>> {
        if let Type::Block(_) = declarator.ty.ty {
            let value = self.block_initializer(specifiers.class, declarator.pos)?;
            return self.block_variable(specifiers.class, &declarator, value);
        }
        let has_initializer = self.eat(Kind::Assign);
        let mut parts = None;
        if specifiers.is_inferred && has_initializer {
            let value = self.assignment()?;
            let value = self.check.value(value)?;
            declarator.ty.ty = value.ty;
            if let Type::Block(_) = value.ty {
                return self.block_variable(specifiers.class, &declarator, value);
            }
            parts = Some(self.slice(&[Part { offset: 0, value }]));
        }
        let storage = self.choose_storage(specifiers.class, &mut declarator, has_initializer)?;
        let variable = self.declare_variable(specifiers.class, &declarator, storage)?;
        if has_initializer && parts.is_none() {
            let Qualified { mut ty, qualifiers } = variable.ty.get();
            parts = Some(self.initializer(&mut ty)?);
            variable.ty.set(ty.qualified(qualifiers));
        }
        let Qualified { ty, qualifiers } = variable.ty.get();
        let is_definition = has_initializer || specifiers.class != Some(Keyword::Extern);
        if (is_definition && !ty.is_complete()) || matches!(ty, Type::Void | Type::Image(..) | Type::Pipe(..)) {
            fail!(declarator.pos, "a variable cannot have type '{ty}'");
        }
        let is_constant = (qualifiers.is_read_only() || ty == Type::Sampler) && !qualifiers.is_volatile;
        if let Some(parts) = parts {
            variable.is_veiled.set(parts.iter().any(|part| part.value.constant().is_none()));
        }
        if storage == Storage::Automatic {
            if parts.is_none() {
                self.check.track(variable);
            }
            variable
                .constant
                .set(parts.filter(|_| is_constant).and_then(|parts| self.check.evaluator.data(parts).ok()));
            return Ok(Some(Stmt::Declare(variable, parts)));
        }
        match (parts, variable.data.get()) {
            (Some(_), Some(earlier)) if !earlier.bytes.is_empty() => {
                fail!(declarator.pos, "'{}' is already defined", variable.name)
            }
            (Some(parts), _) => {
                variable.data.set(Some(self.check.evaluator.data(parts)?));
                variable.constant.set(variable.data.get().filter(|_| is_constant));
            }
            (None, None) if is_definition => variable.data.set(Some(self.alloc(Data::default()))),
            (None, _) => {}
        }
        // Nothing happens there at run time, but a debugger finds the variable in that scope.
        Ok((!self.scopes.is_at_program_scope()).then_some(Stmt::Declare(variable, None)))
    }

    /// Gives the declarator its address space, and checks that a variable may be there.
    fn choose_storage(&self, class: Option<Keyword>, declarator: &mut Declarator, is_set: bool) -> Result<Storage> {
        let Declarator { ty: Qualified { ty, qualifiers }, pos, .. } = declarator;
        let (dialect, pos) = (&self.check.cx.dialect, *pos);
        let is_static = class.is_some() || self.scopes.is_at_program_scope();
        let space = *qualifiers.space.get_or_insert(match ty {
            _ if !is_static => AddressSpace::Private,
            Type::Sampler => AddressSpace::Constant,
            _ if qualifiers.is_const && !dialect.has_global_variables => AddressSpace::Constant,
            _ => AddressSpace::Global,
        });
        match space {
            AddressSpace::Private if !is_static => return Ok(Storage::Automatic),
            _ if ty.without_arrays() == Type::Event => fail!(pos, "an event must be a private variable"),
            _ if ty.without_arrays() == Type::DeviceEvent && is_static => fail!(pos, "an event cannot be static"),
            _ if ty.without_arrays() == Type::ReserveId && space != AddressSpace::Local => {
                fail!(pos, "a reservation cannot outlive its kernel")
            }
            AddressSpace::Constant if is_set || class == Some(Keyword::Extern) => {}
            AddressSpace::Constant => fail!(pos, "a variable in the constant address space needs an initializer"),
            _ if *ty == Type::Sampler => fail!(pos, "a sampler cannot be in the {} address space", space.keyword()),
            AddressSpace::Global if is_static && dialect.has_global_variables => {}
            AddressSpace::Global if is_static => fail!(
                pos,
                "a variable at program scope, or a static one, must be in the constant address space; others need \
                 -cl-std=CL2.0 or later and __opencl_c_program_scope_global_variables"
            ),
            AddressSpace::Local if is_static || !self.function.is_kernel() => {
                fail!(pos, "a variable in the local address space must be declared in a kernel, and not static")
            }
            AddressSpace::Local if is_set => fail!(pos, "a variable in the local address space takes no initializer"),
            AddressSpace::Local => {}
            _ => fail!(pos, "a variable declared here cannot be in the {} address space", space.keyword()),
        }
        let is_external = class == Some(Keyword::Extern) || (class.is_none() && self.scopes.is_at_program_scope());
        Ok(Storage::Static(if is_external { Linkage::External } else { Linkage::Internal }))
    }

    fn declare_variable(
        &mut self,
        class: Option<Keyword>,
        &Declarator { name, pos, ty, .. }: &Declarator<'a>,
        storage: Storage,
    ) -> Result<&'a Variable<'a>> {
        let has_linkage = class == Some(Keyword::Extern) || self.scopes.is_at_program_scope();
        match self.scopes.linked.get(name).filter(|_| has_linkage) {
            None => {
                let variable = self.check.variable(self.text(name), ty, storage, pos);
                self.declare(name, Symbol::Variable(variable), pos)?;
                if has_linkage {
                    self.scopes.linked.set(name, Some(Symbol::Variable(variable)));
                    self.unit.variables.push(variable);
                }
                Ok(variable)
            }
            Some(Symbol::Variable(variable))
                if variable.ty.get().ty.is_compatible(ty.ty)
                    && variable.ty.get().qualifiers.space == ty.qualifiers.space =>
            {
                if ty.ty.is_complete() {
                    variable.ty.set(ty);
                }
                self.scopes.symbols.set(name, Symbol::Variable(variable));
                Ok(variable)
            }
            Some(_) => fail!(pos, "'{}' is already declared with another type", self.text(name)),
        }
    }
}
