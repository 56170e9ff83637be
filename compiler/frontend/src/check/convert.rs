//! Reading places, and implicit and explicit conversions.

use super::{Checker, Node};
use crate::AddressSpace;
use crate::constant::fold;
use crate::diagnostics::{Result, fail};
use crate::source::Pos;
use crate::tree::{Expr, ExprKind, Part};
use crate::types::{Qualified, Scalar, Type};
use crate::warnings::Warning;

/// Whether `expr` is a null pointer constant.
pub fn is_null(expr: &Expr) -> bool {
    let is_void_pointer = |pointee: &Qualified| {
        pointee.ty == Type::Void && matches!(pointee.qualifiers.space(), AddressSpace::Private | AddressSpace::Generic)
    };
    expr.constant() == Some(0) && (expr.ty.is_integer() || expr.ty.pointee().is_some_and(is_void_pointer))
}

impl<'a> Checker<'a, '_> {
    /// Reads a place, or takes the address of an array's first element.
    pub fn value(&mut self, expr: Node<'a>) -> Result<Node<'a>> {
        let Some(qualifiers) = expr.place else { return Ok(expr) };
        let &Expr { ty, pos, .. } = expr;
        if let Type::Array(array) = ty {
            return Ok(self.node(ExprKind::Address(expr), self.pointer_to(array.element.qualified(qualifiers)), pos));
        }
        self.require_arithmetic(ty, pos)?;
        // Other work-items may be writing the other lanes of a vector that is not private.
        let reads_one_lane = qualifiers.space() != AddressSpace::Private && !ty.is_vector();
        let kind = match expr.kind {
            ExprKind::Dereference(pointer) if ty == Type::Void => ExprKind::Convert(pointer),
            _ if !ty.is_complete() => fail!(pos, "a value cannot have the incomplete type '{ty}'"),
            ExprKind::Variable(variable) if let Some(bits) = variable.folded() => {
                let value = self.constant(bits, ty, pos);
                return Ok(if variable.is_veiled.get() { self.veiled(value) } else { value });
            }
            ExprKind::Variable(variable) => {
                self.read(variable, pos);
                ExprKind::Load(expr)
            }
            ExprKind::Swizzle(vector, lanes) if !reads_one_lane => ExprKind::Swizzle(self.value(vector)?, lanes),
            ExprKind::Lane(vector, index) if !reads_one_lane => ExprKind::Lane(self.value(vector)?, index),
            _ => {
                self.check_access(expr);
                ExprKind::Load(expr)
            }
        };
        Ok(self.node(kind, ty, pos))
    }

    /// A value that is tested against zero.
    pub fn condition(&mut self, expr: Node<'a>) -> Result<Node<'a>> {
        let expr = self.value(expr)?;
        match expr.ty {
            Type::Arithmetic(_, 1) | Type::Pointer(_) => Ok(expr),
            other => fail!(expr.pos, "a condition must be a scalar, but the type is '{other}'"),
        }
    }

    /// Converts a value as the caller has found to be allowed. A scalar spreads over a vector.
    pub fn convert(&self, value: Node<'a>, to: Type<'a>) -> Node<'a> {
        let kind = match value.kind {
            _ if value.ty == to => return value,
            _ if to.is_vector() && !value.ty.is_vector() => ExprKind::Splat(self.spread_lane(value, to.element())),
            ExprKind::Constant(bits) if to != Type::Void => {
                let converted = self.constant(fold::convert(value.ty.element(), to.element(), bits), to, value.pos);
                let overflows = fold::overflows(value.ty.element(), to.element(), bits);
                return if overflows { self.veiled(converted) } else { converted };
            }
            _ => ExprKind::Convert(value),
        };
        self.node(kind, to, value.pos)
    }

    /// In a vector of integers, `true` is -1.
    fn spread_lane(&self, value: Node<'a>, scalar: Scalar) -> Node<'a> {
        let lane = self.convert(value, Type::of(scalar));
        if value.ty == Type::BOOL && !scalar.is_float() { self.negated(lane) } else { lane }
    }

    pub(super) fn negated(&self, value: Node<'a>) -> Node<'a> {
        let kind = match value.kind {
            ExprKind::Constant(bits) => ExprKind::Constant(fold::negate(value.ty.element(), bits)),
            _ => ExprKind::Negate(value),
        };
        self.node(kind, value.ty, value.pos)
    }

    /// Converts as an assignment does.
    pub fn coerce(&mut self, expr: Node<'a>, to: Type<'a>) -> Result<Node<'a>> {
        let value = self.value(expr)?;
        let (from, pos) = (value.ty, value.pos);
        match (from, to) {
            _ if from == to => return Ok(value),
            (Type::Arithmetic(_, 1), Type::Arithmetic(..)) => {
                self.require_arithmetic(to, pos)?;
                if let Some(bits) = value.constant() {
                    self.check_conversion(value, bits, to);
                }
            }
            (Type::Pointer(_), Type::BOOL) => {}
            (_, Type::Pointer(_) | Type::Event | Type::ReserveId | Type::Queue | Type::DeviceEvent)
                if is_null(value) => {}
            (Type::Pointer(source), Type::Pointer(target))
                if target.qualifiers.space().encloses(source.qualifiers.space()) =>
            {
                let (had, has) = (source.qualifiers, target.qualifiers);
                if !(source.ty == Type::Void || target.ty == Type::Void || source.ty.is_compatible(target.ty)) {
                    let only_sign =
                        source.ty.is_integer() && target.ty.is_integer() && source.ty.size() == target.ty.size();
                    let warning = if only_sign { Warning::PointerSign } else { Warning::IncompatiblePointer };
                    self.cx.warn(warning, pos, format_args!("'{from}' is converted to the incompatible type '{to}'"));
                } else if (had.is_const && !has.is_read_only()) || (had.is_volatile && !has.is_volatile) {
                    let message = format_args!("converting '{from}' to '{to}' discards a qualifier");
                    self.cx.warn(Warning::DiscardedQualifier, pos, message);
                }
            }
            (Type::Pointer(_), Type::Pointer(_)) => {
                fail!(pos, "converting '{from}' to '{to}' would change the address space")
            }
            (Type::Pointer(_), integer) | (integer, Type::Pointer(_)) if integer.is_integer() => {
                self.cx.warn(
                    Warning::IntegerConversion,
                    pos,
                    format_args!("'{from}' is converted to '{to}' without a cast"),
                );
            }
            (_, Type::Sampler) if from.is_integer() => {
                return self.evaluator.scalar(value).map(|bits| self.constant(bits, to, pos));
            }
            _ => fail!(pos, "cannot convert '{from}' to '{to}'"),
        }
        Ok(self.convert(value, to))
    }

    pub fn cast(&mut self, expr: Node<'a>, to: Type<'a>, pos: Pos) -> Result<Node<'a>> {
        if to == Type::Void {
            self.touch(expr);
        }
        self.float_literal = None;
        let value = self.value(expr)?;
        let is_plain = match (value.ty, to) {
            (_, Type::Void) => true,
            (from @ Type::Arithmetic(_, 1), Type::Arithmetic(..)) if from != to => {
                self.require_arithmetic(to, value.pos)?;
                true
            }
            (from, Type::Record(record)) if record.is_union && from != to => {
                if !record.fields().iter().any(|field| field.ty.ty.is_compatible(from)) {
                    fail!(pos, "'{to}' has no member of type '{from}'");
                }
                let union = self.temporary(self.cx.arena.alloc([Part { offset: 0, value }]), to.unqualified(), pos);
                return self.value(union);
            }
            (Type::Pointer(source), Type::Pointer(target)) => {
                let (from, to) = (source.qualifiers.space(), target.qualifiers.space());
                from.encloses(to) || to.encloses(from)
            }
            (Type::Pointer(_), integer) | (integer, Type::Pointer(_)) => integer.is_integer(),
            (from, _) if from.is_vector() && to.is_vector() && from != to => {
                fail!(pos, "cannot cast '{from}' to '{to}'; use convert_{to} or as_{to}")
            }
            _ => false,
        };
        if is_plain { Ok(self.convert(value, to)) } else { self.coerce(value, to) }
    }

    /// `as_float` and its like.
    pub fn reinterpret(&mut self, expr: Node<'a>, to: Type<'a>, pos: Pos) -> Result<Node<'a>> {
        let mut value = self.value(expr)?;
        if value.ty.pointee().is_some() {
            value = self.convert(value, Type::ULONG);
        }
        let from = value.ty;
        let is_number = |ty| matches!(ty, Type::Arithmetic(..)) && ty != Type::BOOL;
        if !is_number(from) || !is_number(to) || from.size() != to.size() {
            fail!(pos, "cannot reinterpret '{from}' as '{to}'; they must be numbers of one size");
        }
        self.require_arithmetic(to, pos)?;
        Ok(match value.kind {
            ExprKind::Constant(bits) if !to.is_vector() => {
                self.veiled(self.constant(fold::wrap(to.element(), bits), to, pos))
            }
            _ => self.node(ExprKind::Reinterpret(value), to, pos),
        })
    }

    /// `(float4)(a, b.xy, c)`, or the same operands in braces.
    pub fn vector(&mut self, operands: &[Node<'a>], ty: Type<'a>, pos: Pos) -> Result<Node<'a>> {
        self.require_arithmetic(ty, pos)?;
        let pieces = self.cx.arena.alloc_slice_copy(operands);
        let mut lanes = 0;
        for piece in pieces.iter_mut() {
            let value = self.value(piece)?;
            *piece = self.coerce(value, Type::Arithmetic(ty.element(), value.ty.lanes()))?;
            lanes += usize::from(value.ty.lanes());
        }
        if lanes != usize::from(ty.lanes()) {
            fail!(pos, "'{ty}' has {} components, but {lanes} are given", ty.lanes());
        }
        Ok(if let [whole] = pieces { whole } else { self.node(ExprKind::Vector(pieces), ty, pos) })
    }
}
