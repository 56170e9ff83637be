//! Declarations and definitions of functions.

use super::Parser;
use super::declarator::{Declarator, Parameter};
use super::labels::Cases;
use super::labels::NamedLabel;
use super::scope::Symbol;
use super::specifiers::Specifiers;
use crate::check::Flow;
use crate::diagnostics::{Result, fail};
use crate::limits;
use crate::names::Name;
use crate::source::Pos;
use crate::token::{Keyword, Kind};
use crate::tree::{Body, Function, Label, Linkage, Stmt};
use crate::types::{Signature, Type};
use crate::warnings::Warning;
use rustc_hash::FxHashMap;
use std::cell::Cell;
use std::fmt::Display;

/// What the statements of the function being parsed need to know.
#[derive(Default)]
pub struct FunctionState<'a> {
    pub current: Option<&'a Function<'a>>,
    /// That of a block which does not state it is absent until its first `return`.
    pub result: Option<Type<'a>>,
    pub infers_result: bool,
    pub labels: FxHashMap<Name, NamedLabel>,
    pub label_count: u32,
    pub switches: Vec<Cases>,
    /// Whether a `break` of the innermost loop or switch can be reached, and a `continue` of the innermost loop.
    pub breaks: bool,
    pub continues: bool,
    /// How many errors there were before the function.
    pub earlier_failures: usize,
}

impl<'a> FunctionState<'a> {
    pub fn new(function: &'a Function<'a>, result: Option<Type<'a>>, earlier_failures: usize) -> Self {
        Self { current: Some(function), result, infers_result: result.is_none(), earlier_failures, ..Self::default() }
    }

    pub fn is_kernel(&self) -> bool {
        self.current.is_some_and(|function| function.attributes.get().is_kernel)
    }

    pub fn new_label(&mut self) -> Label {
        self.label_count += 1;
        Label(self.label_count - 1)
    }
}

pub fn have_same_parameters<'a>(a: &Signature<'a>, b: &Signature<'a>) -> bool {
    a.parameters.len() == b.parameters.len() && a.parameters.iter().zip(b.parameters).all(|(a, b)| a.is_compatible(*b))
}

impl<'a> Parser<'a, '_> {
    pub(super) fn declare_function(
        &mut self,
        specifiers: &Specifiers<'a>,
        &Declarator { name, pos, attributes, .. }: &Declarator<'a>,
        signature: &'a Signature<'a>,
    ) -> Result<&'a Function<'a>> {
        let (text, attributes) = (self.text(name), attributes.function);
        let latest = match (self.scopes.linked.get(name), self.scopes.symbols.get_here(name)) {
            (Some(Symbol::Function(latest)), None | Some(Symbol::Function(_))) => Some(latest),
            (None, None) => None,
            _ => fail!(pos, "'{text}' is already declared, and not as a function"),
        };
        let linkage = match specifiers.class {
            Some(Keyword::Static) if attributes.is_kernel => fail!(pos, "a kernel cannot be static"),
            Some(Keyword::Static) => Linkage::Internal,
            None if specifiers.is_inline && !attributes.is_kernel => Linkage::Inline,
            _ => Linkage::External,
        };
        let overloads = std::iter::successors(latest, |function| function.previous_overload);
        if let Some(earlier) = overloads.clone().find(|earlier| have_same_parameters(earlier.signature, signature))
            && earlier.signature.result.is_compatible(signature.result)
        {
            earlier.attributes.set(attributes.union(earlier.attributes.get()));
            if earlier.linkage.get() != Linkage::Internal && linkage != Linkage::Inline {
                earlier.linkage.set(linkage);
            }
            self.scopes.symbols.set(name, Symbol::Function(latest.unwrap_or(earlier)));
            return Ok(earlier);
        }
        let clashes = |other: &Function<'a>| {
            have_same_parameters(other.signature, signature)
                || !(attributes.is_overloadable || other.attributes.get().is_overloadable)
        };
        if let Some(other) = overloads.clone().find(|other| clashes(other)) {
            fail!(pos, "'{text}' is already declared with type '{}'", Type::Function(other.signature));
        } else if overloads.count() == limits::OVERLOADS {
            fail!(pos, "'{text}' has more than the limit of {} overloads", limits::OVERLOADS);
        }
        let function = self.alloc(Function {
            index: self.unit.function_count,
            name: text,
            pos,
            signature,
            linkage: Cell::new(linkage),
            attributes: Cell::new(attributes),
            body: Cell::new(None),
            is_called: Cell::new(false),
            previous_overload: latest,
        });
        self.unit.function_count += 1;
        self.scopes.linked.set(name, Some(Symbol::Function(function)));
        self.scopes.symbols.set(name, Symbol::Function(function));
        Ok(function)
    }

    pub(super) fn define_function(&mut self, function: &'a Function<'a>, declarator: &Declarator<'a>) -> Result<()> {
        let Declarator { pos, parameters, .. } = *declarator;
        let Signature { result, parameters: types } = *function.signature;
        if function.body.get().is_some() {
            fail!(pos, "'{}' is already defined", function.name);
        } else if types.len() != parameters.len() {
            fail!(pos, "a function's definition needs a parameter list");
        }
        self.require_complete(function.signature, format_args!("'{}'", function.name), pos)?;
        if function.attributes.get().is_kernel {
            match self.describe_kernel(function, parameters, pos) {
                Ok(kernel) => self.unit.kernels.push(kernel),
                Err(_) if self.recovery.last_guess.is_some() => {}
                Err(error) => self.report(error)?,
            }
        }
        self.function = FunctionState::new(function, Some(result), self.recovery.failures);
        let statements = self.function_body(function.name, parameters)?;
        let label_count = std::mem::take(&mut self.function).label_count;
        self.check.flow = Flow::default();
        self.recovery.leave_function();
        let parameters = self.check.cx.arena.alloc_slice_fill_iter(parameters.iter().map(|each| each.variable));
        function.body.set(Some(self.alloc(Body {
            pos,
            end: self.tokens[self.at - 1].pos,
            parameters,
            statements,
            label_count,
        })));
        self.unit.functions.push(function);
        Ok(())
    }

    pub(super) fn require_complete(&self, signature: &Signature<'a>, owner: impl Display, pos: Pos) -> Result<()> {
        for &ty in signature.parameters.iter().chain([&signature.result]).filter(|&&ty| ty != Type::Void) {
            self.check.require_arithmetic(ty, pos)?;
            if !ty.is_complete() {
                fail!(pos, "{owner} cannot take or return the incomplete type '{ty}'");
            }
        }
        Ok(())
    }

    /// The braces of the current function or block.
    pub(super) fn function_body(&mut self, name: &str, parameters: &[Parameter<'a>]) -> Result<&'a [Stmt<'a>]> {
        self.expect(Kind::OpenBrace)?;
        let statements = self.scoped(|this| {
            for parameter in parameters.iter().filter(|parameter| parameter.name != Name::NONE) {
                this.scopes.symbols.set(parameter.name, Symbol::Variable(parameter.variable));
            }
            this.block_items()
        })?;
        let labels = std::mem::take(&mut self.function.labels);
        self.require_defined(labels)?;
        let needs_value = self.function.result.is_some_and(|result| result != Type::Void);
        if needs_value && !self.check.flow.is_unreachable && self.recovery.failures == self.function.earlier_failures {
            let message = format_args!("'{name}' can reach its end without returning a value");
            self.check.cx.warn(Warning::ReturnType, self.tokens[self.at - 1].pos, message);
        }
        Ok(statements)
    }
}
