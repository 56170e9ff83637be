//! Calls, and overload resolution for declared and built-in functions alike.
//!
//! Each argument's conversion has a cost, and the overload with the lowest sum wins. The ranks follow clang's, so the
//! winner is clang's wherever clang finds one. Where clang finds a call ambiguous, the conversion that loses least wins.

use super::candidates::count_arguments;
use super::convert::is_null;
use super::{Checker, EnqueueFunction, Node};
use crate::builtins::{Action, Builtin, Instance, Parameter, Wanted};
use crate::diagnostics::{Note, Result, error_at, fail};
use crate::source::Pos;
use crate::tree::{Expr, ExprKind, Function};
use crate::types::{Qualifiers, Scalar, Type};
use crate::{AddressSpace, builtins};

/// What a name in front of `(` may call.
#[derive(Clone, Copy)]
pub struct Callee<'a> {
    pub name: &'a str,
    /// The last declared of its overloads.
    pub declared: Option<&'a Function<'a>>,
}

pub(super) type Cost = u32;
const PROMOTION: Cost = 1 << 8;
const CONVERSION: Cost = 2 << 8;
const SPREAD: Cost = 3 << 8;
/// Added for a built-in function's argument that would be narrowed, so that `clamp(x, 0, 1)` keeps the type of `x`.
const LOSS: Cost = 8 << 8;
const MISMATCH: Cost = 64 << 8;

fn scalar_cost(from: Scalar, to: Scalar) -> Cost {
    let distance = (from as Cost).abs_diff(to as Cost);
    match (from, to) {
        _ if from == to => 0,
        (Scalar::Float, Scalar::Double) => PROMOTION,
        (_, Scalar::Int) if from < to => PROMOTION,
        (_, Scalar::Half) => CONVERSION + 32 + distance,
        _ if from < to => CONVERSION + distance,
        _ => CONVERSION + 16 + distance,
    }
}

fn pointee_cost<'a>(from: Type<'a>, to: Type<'a>) -> Cost {
    match (from, to) {
        _ if from.is_compatible(to) => 0,
        (_, Type::Void) | (Type::Void, _) => CONVERSION,
        _ => MISMATCH + scalar_cost(from.element(), to.element()),
    }
}

pub(super) fn conversion_cost<'a>(value: &Expr<'a>, to: Type<'a>) -> Option<Cost> {
    match (value.ty, to) {
        (from, _) if from == to => Some(0),
        (Type::Arithmetic(from, 1), Type::Arithmetic(to, 1)) => Some(scalar_cost(from, to)),
        (Type::Arithmetic(from, 1), Type::Arithmetic(to, _)) => Some(SPREAD + scalar_cost(from, to) / 8),
        (_, Type::Pointer(_) | Type::Event | Type::Queue | Type::DeviceEvent) if is_null(value) => Some(CONVERSION),
        (Type::Pointer(_), Type::BOOL) => Some(SPREAD),
        (Type::Pointer(from), Type::Pointer(to)) => {
            let (had, has) = (from.qualifiers, to.qualifiers);
            let constness = if had.is_const && !has.is_read_only() { MISMATCH } else { Cost::from(had != has) };
            let cost = pointee_cost(from.ty, to.ty) + constness + 2 * Cost::from(had.space != has.space);
            has.space().encloses(had.space()).then_some(cost)
        }
        (from, Type::Sampler) if from.is_integer() => Some(CONVERSION),
        _ => None,
    }
}

pub(super) fn wanted_cost<'a>(value: &Expr<'a>, wanted: Wanted<'a>) -> Option<Cost> {
    match wanted {
        Wanted::Value(ty) => {
            let narrows = value.ty.scalar().is_some_and(|from| from > ty.element());
            Some(conversion_cost(value, ty)? + if narrows { LOSS } else { 0 })
        }
        Wanted::Pointer(to, spaces) => {
            let pointee = value.ty.pointee().filter(|pointee| spaces.contains(&pointee.qualifiers.space()))?;
            Some(to.map_or(0, |to| pointee_cost(pointee.ty, to)))
        }
    }
}

impl<'a> Checker<'a, '_> {
    pub fn call(&mut self, callee: Callee<'a>, written: &[Node<'a>], pos: Pos) -> Result<Node<'a>> {
        let Callee { name, declared } = callee;
        let arguments = self.cx.arena.alloc_slice_copy(written);
        for argument in arguments.iter_mut() {
            *argument = self.value(argument)?;
        }
        let overloads = std::iter::successors(declared, |function| function.previous_overload);
        let costed =
            overloads.filter(|function| function.signature.parameters.len() == arguments.len()).filter_map(|f| {
                let costs = arguments.iter().zip(f.signature.parameters).map(|(value, &to)| conversion_cost(value, to));
                Some((costs.sum::<Option<Cost>>()?, f))
            });
        let best = costed.min_by_key(|&(cost, _)| cost);
        // A declaration hides a built-in function, unless it is `overloadable` and the built-in one fits better.
        let builtin = match best {
            Some((cost, function)) if cost == 0 || !function.attributes.get().is_overloadable => None,
            _ => builtins::lookup(name, &self.cx.dialect),
        };
        let instance = builtin.as_ref().and_then(|builtin| self.best_instance(builtin, arguments));
        match (builtin, instance, best.map(|best| best.1).or(declared.filter(|f| f.previous_overload.is_none()))) {
            (Some(builtin), Some((cost, instance)), _) if best.is_none_or(|best| cost < best.0) => {
                self.call_builtin(name, builtin, instance, arguments, pos)
            }
            (_, _, Some(function)) => self.call_function(function, arguments, pos),
            _ if let Some(function) = EnqueueFunction::named(name).filter(|_| self.cx.dialect.has_device_enqueue) => {
                self.call_enqueue_function(function, name, arguments, pos)
            }
            _ => match (name.strip_prefix("as_").and_then(Type::predefined), &*arguments) {
                (Some(ty), [value]) if declared.is_none() => self.reinterpret(value, ty, pos),
                _ => Err(self.no_match(callee, arguments, pos)),
            },
        }
    }

    pub(super) fn call_function(
        &mut self,
        function: &'a Function<'a>,
        arguments: &'a mut [Node<'a>],
        pos: Pos,
    ) -> Result<Node<'a>> {
        let signature = function.signature;
        if arguments.len() != signature.parameters.len() {
            let (name, takes) = (function.name, count_arguments(signature.parameters.len()));
            let mut error = error_at(pos, format_args!("'{name}' takes {takes}, but has {}", arguments.len()));
            error.notes.push(Note { pos: Some(function.pos), message: "it is declared here".into() });
            return Err(error);
        }
        if !signature.result.is_complete() && signature.result != Type::Void {
            fail!(pos, "'{}' returns the incomplete type '{}'", function.name, signature.result);
        }
        for (argument, &parameter) in arguments.iter_mut().zip(signature.parameters) {
            *argument = self.coerce(argument, parameter)?;
        }
        function.is_called.set(true);
        if function.attributes.get().never_returns {
            self.flow.jump();
        }
        Ok(self.node(ExprKind::Call(function, arguments), signature.result, pos))
    }

    fn best_instance(&self, builtin: &Builtin, arguments: &[Node<'a>]) -> Option<(Cost, Instance<'a>)> {
        let mut best: Option<(Cost, Instance)> = None;
        for instance in builtin.instances(arguments, &self.cx.dialect) {
            let mut pairs = arguments.iter().zip(instance.overload.parameters);
            let bound = best.map_or(Cost::MAX, |best| best.0);
            let cost = pairs.try_fold(0, |sum, (value, parameter)| {
                Some(sum + wanted_cost(value, instance.wanted(parameter)?)?).filter(|&sum| sum < bound)
            });
            match cost {
                Some(0) => return Some((0, instance)),
                Some(cost) => best = Some((cost, instance)),
                None => {}
            }
        }
        best
    }

    fn call_builtin(
        &mut self,
        name: &str,
        builtin: Builtin,
        instance: Instance<'a>,
        arguments: &'a mut [Node<'a>],
        pos: Pos,
    ) -> Result<Node<'a>> {
        if let Some(needs) = builtin.missing_feature(&instance, &self.cx.dialect) {
            fail!(pos, "'{name}' needs {needs}, which the device lacks");
        }
        if builtin.is_printf() {
            self.check_format(arguments[0], &arguments[1..]);
        } else if matches!(builtin.action, Action::Unreachable) {
            self.flow.jump();
        }
        for (index, argument) in arguments.iter_mut().enumerate() {
            *argument = match instance.overload.parameters.get(index) {
                Some(parameter) => self.pass(argument, parameter, &instance)?,
                None => self.pass_variadic(argument)?,
            };
        }
        let result = match (instance.wanted(&instance.overload.result), arguments.first()) {
            (Some(Wanted::Value(ty)), _) => ty,
            (Some(Wanted::Pointer(_, spaces)), Some(Expr { ty: Type::Pointer(pointee), .. })) => {
                self.pointer_to(pointee.ty.qualified(Qualifiers::in_space(spaces[0]).union(pointee.qualifiers)))
            }
            _ => fail!(pos, "'{name}' cannot take these arguments"),
        };
        self.require_arithmetic(result, pos)?;
        let action = match builtin.action {
            Action::Identity => return Ok(arguments[0]),
            Action::Convert { saturates: false, rounding: None } => {
                return Ok(self.veiled(self.convert(arguments[0], result)));
            }
            Action::Constant(bits) => return Ok(self.constant(bits, result, pos)),
            action => self.cx.arena.alloc(action),
        };
        Ok(self.node(ExprKind::Builtin(action, instance.scalar, arguments), result, pos))
    }

    fn pass(&mut self, value: Node<'a>, parameter: &Parameter, instance: &Instance<'a>) -> Result<Node<'a>> {
        match (instance.wanted(parameter), value.ty.pointee()) {
            (Some(Wanted::Value(ty)), _) => {
                let value = self.coerce(value, ty)?;
                let lanes = if matches!(parameter, Parameter::Spread(_)) { instance.lanes } else { 1 };
                Ok(if lanes > 1 { self.convert(value, Type::Arithmetic(ty.element(), lanes)) } else { value })
            }
            // The pointer keeps its address space, which later passes would otherwise have to find again.
            (Some(Wanted::Pointer(Some(ty), _)), Some(pointee)) if pointee.ty != ty => {
                self.coerce(value, self.pointer_to(ty.qualified(pointee.qualifiers)))
            }
            (Some(Wanted::Pointer(None, _)), Some(pointee)) if matches!(parameter, Parameter::Generic) => {
                let qualifiers = Qualifiers::in_space(AddressSpace::Generic).union(pointee.qualifiers);
                Ok(self.convert(value, self.pointer_to(pointee.ty.qualified(qualifiers))))
            }
            _ => Ok(value),
        }
    }

    /// The default argument promotions.
    fn pass_variadic(&mut self, value: Node<'a>) -> Result<Node<'a>> {
        match value.ty {
            Type::Arithmetic(scalar, 1) if scalar.is_float() => {
                let widest = if self.cx.dialect.has_double { Scalar::Double } else { Scalar::Float };
                Ok(self.convert(value, Type::of(widest)))
            }
            Type::Arithmetic(..) | Type::Pointer(_) => Ok(self.promote(value)),
            other => fail!(value.pos, "a value of type '{other}' cannot be printed"),
        }
    }
}
