//! Unary, binary, conditional and assignment operators.

use super::convert::is_null;
use super::{Checker, Node};
use crate::constant::fold;
use crate::diagnostics::{Result, fail};
use crate::source::Pos;
use crate::token::{Infix, Kind};
use crate::tree::{BinaryOp, Comparison, Expr, ExprKind, LogicalOp};
use crate::types::{Qualifiers, Scalar, Type};

fn invalid_operands<T>(left: Node, right: Node, pos: Pos) -> Result<T> {
    fail!(pos, "this operator cannot take '{}' and '{}'", left.ty, right.ty)
}

/// The type that the usual arithmetic conversions give to two values.
fn common_type<'a>(left: Node<'a>, right: Node<'a>, pos: Pos) -> Result<Type<'a>> {
    match (left.ty, right.ty) {
        (Type::Arithmetic(a, 1), Type::Arithmetic(b, 1)) => Ok(Type::of(a.common(b))),
        (Type::Arithmetic(scalar, 1), vector) | (vector, Type::Arithmetic(scalar, 1))
            if vector.is_vector() && (vector.element().is_float() || !scalar.is_float()) =>
        {
            Ok(vector)
        }
        (a, b) if a.is_vector() && a == b => Ok(a),
        _ => invalid_operands(left, right, pos),
    }
}

/// Whether a value is known to be true or false.
pub fn known_truth(value: Node) -> Option<bool> {
    value.constant().map(|bits| fold::is_nonzero(value.ty.element(), bits))
}

impl<'a> Checker<'a, '_> {
    /// `+`, `-`, `~` or `!`.
    pub fn unary(&mut self, operator: Kind, operand: Node<'a>, pos: Pos) -> Result<Node<'a>> {
        let value = self.value(operand)?;
        let value = match (operator, value.ty) {
            (Kind::Not, Type::Arithmetic(..) | Type::Pointer(_)) => {
                let known = known_truth(value).map(|holds| ExprKind::Constant((!holds).into()));
                return Ok(self.node(known.unwrap_or(ExprKind::Not(value)), value.ty.mask(), pos));
            }
            (_, Type::Arithmetic(scalar, _)) if operator != Kind::Tilde || !scalar.is_float() => self.promote(value),
            (_, other) => fail!(pos, "this operator cannot take '{other}'"),
        };
        match operator {
            Kind::Minus if self.is_float_literal(value) => Ok(*self.float_literal.insert(self.negated(value))),
            Kind::Minus => Ok(self.negated(value)),
            Kind::Tilde => self.binary(BinaryOp::Xor, value, self.constant(u64::MAX, Type::INT, pos), pos),
            _ => Ok(value),
        }
    }

    pub fn promote(&self, value: Node<'a>) -> Node<'a> {
        value.ty.scalar().map_or(value, |scalar| self.convert(value, Type::of(scalar.promoted())))
    }

    pub fn infix(&mut self, infix: Infix, left: Node<'a>, right: Node<'a>, pos: Pos) -> Result<Node<'a>> {
        let (left, right) = (self.value(left)?, self.value(right)?);
        match infix {
            Infix::Binary(op) => self.binary(op, left, right, pos),
            Infix::Compare(comparison) => self.compare(comparison, left, right, pos),
            Infix::Logical(op) => self.logical(op, left, right, pos),
        }
    }

    fn binary(&mut self, op: BinaryOp, left: Node<'a>, right: Node<'a>, pos: Pos) -> Result<Node<'a>> {
        use BinaryOp::{Add, Divide, Multiply, ShiftLeft, ShiftRight, Subtract};
        let ty = match (op, left.ty, right.ty) {
            (Add, Type::Pointer(_), _) => return self.offset(left, right, false, pos),
            (Add, _, Type::Pointer(_)) => return self.offset(right, left, false, pos),
            (Subtract, Type::Pointer(_), Type::Pointer(_)) => return self.difference(left, right, pos),
            (Subtract, Type::Pointer(_), _) => return self.offset(left, right, true, pos),
            (ShiftLeft | ShiftRight, Type::Arithmetic(_, lanes), Type::Arithmetic(count, count_lanes))
                if !count.is_float() && (count_lanes == 1 || count_lanes == lanes) =>
            {
                self.promote(left).ty
            }
            (ShiftLeft | ShiftRight, ..) => return invalid_operands(left, right, pos),
            _ => common_type(left, right, pos)?,
        };
        if ty.element().is_float() && !matches!(op, Add | Subtract | Multiply | Divide) {
            return invalid_operands(left, right, pos);
        }
        self.check_operand(op, ty, right, pos);
        let (left, right) = (self.convert(left, ty), self.convert(right, ty));
        let folded = left.constant().zip(right.constant()).and_then(|(a, b)| fold::binary(op, ty.element(), a, b));
        let kind = folded.map(ExprKind::Constant).or_else(|| self.contract(op, left, right));
        let result = self.node(kind.unwrap_or(ExprKind::Binary(op, left, right)), ty, pos);
        Ok(if folded.is_some_and(|bits| fold::is_nan(ty.element(), bits)) { self.veiled(result) } else { result })
    }

    /// Fuses an addition or subtraction with a multiplication that is its operand. Nothing later fuses anything.
    fn contract(&self, op: BinaryOp, left: Node<'a>, right: Node<'a>) -> Option<ExprKind<'a>> {
        if !self.contracts || !left.ty.element().is_float() || !matches!(op, BinaryOp::Add | BinaryOp::Subtract) {
            return None;
        }
        let factors = |value: Node<'a>| match value.kind {
            ExprKind::Binary(BinaryOp::Multiply, a, b) => Some((a, b)),
            ExprKind::Negate(&Expr { kind: ExprKind::Binary(BinaryOp::Multiply, a, b), .. }) => {
                Some((self.negated(a), b))
            }
            _ => None,
        };
        let signed = |value| if op == BinaryOp::Subtract { self.negated(value) } else { value };
        let operands = match factors(left) {
            Some((a, b)) => [a, b, signed(right)],
            None => factors(right).map(|(a, b)| [signed(a), b, left])?,
        };
        Some(ExprKind::MultiplyAdd(self.cx.arena.alloc(operands)))
    }

    /// The size of what a pointer points to, for arithmetic on it.
    fn stride(&self, pointer: Node<'a>, pos: Pos) -> Result<u64> {
        match pointer.ty.pointee() {
            Some(pointee) if pointee.ty.is_complete() || pointee.ty == Type::Void => Ok(pointee.ty.size()),
            _ => fail!(pos, "there is no arithmetic on '{}', which points to an incomplete type", pointer.ty),
        }
    }

    pub(super) fn offset(&self, pointer: Node<'a>, count: Node<'a>, is_back: bool, pos: Pos) -> Result<Node<'a>> {
        if !count.ty.is_integer() {
            return invalid_operands(pointer, count, pos);
        }
        self.stride(pointer, pos)?;
        // Checked code must see that a huge constant was unsigned.
        let is_huge = count.ty == Type::ULONG && count.constant().is_some_and(|bits| bits > i64::MAX as u64);
        let count = self.convert(if is_huge { self.veiled(count) } else { count }, Type::LONG);
        let count = if is_back { self.negated(count) } else { count };
        Ok(self.node(ExprKind::Offset(pointer, count), pointer.ty, pos))
    }

    fn difference(&mut self, left: Node<'a>, right: Node<'a>, pos: Pos) -> Result<Node<'a>> {
        let stride = self.stride(left, pos)?;
        if stride != self.stride(right, pos)? {
            return invalid_operands(left, right, pos);
        }
        let ty = self.common_pointer(left, right, pos)?;
        let [left, right] = [left, right].map(|pointer| self.convert(self.convert(pointer, ty), Type::LONG));
        let bytes = self.binary(BinaryOp::Subtract, left, right, pos)?;
        if stride.is_power_of_two() {
            self.binary(BinaryOp::ShiftRight, bytes, self.constant(stride.ilog2().into(), Type::LONG, pos), pos)
        } else {
            self.binary(BinaryOp::Divide, bytes, self.constant(stride, Type::LONG, pos), pos)
        }
    }

    /// The type in which two values meet if one at least is a pointer.
    fn common_pointer(&self, left: Node<'a>, right: Node<'a>, pos: Pos) -> Result<Type<'a>> {
        match (left.ty, right.ty) {
            (Type::Pointer(_), other) if is_null(right) || other.is_integer() => Ok(left.ty),
            (other, Type::Pointer(_)) if is_null(left) || other.is_integer() => Ok(right.ty),
            (Type::Pointer(a), Type::Pointer(b)) => {
                let (outer, inner) = if a.qualifiers.space().encloses(b.qualifiers.space()) { (a, b) } else { (b, a) };
                if !outer.qualifiers.space().encloses(inner.qualifiers.space()) {
                    fail!(pos, "'{}' and '{}' point to different address spaces", left.ty, right.ty);
                }
                let ty = if a.ty.is_compatible(b.ty) { a.ty } else { Type::Void };
                let align = Some(a.align().min(b.align()));
                Ok(self.pointer_to(ty.qualified(Qualifiers { align, ..outer.qualifiers.union(inner.qualifiers) })))
            }
            _ => invalid_operands(left, right, pos),
        }
    }

    fn compare(&mut self, comparison: Comparison, left: Node<'a>, right: Node<'a>, pos: Pos) -> Result<Node<'a>> {
        let handle = [left.ty, right.ty].into_iter().find(|ty| matches!(ty, Type::Queue | Type::DeviceEvent));
        let [left, right] = if let (Some(ty), Comparison::Equal | Comparison::NotEqual) = (handle, comparison) {
            [self.handle_bits(left, ty)?, self.handle_bits(right, ty)?]
        } else if left.ty.pointee().or(right.ty.pointee()).is_some() {
            let ty = self.common_pointer(left, right, pos)?;
            [left, right].map(|pointer| self.convert(self.convert(pointer, ty), Type::ULONG))
        } else {
            let ty = common_type(left, right, pos)?;
            [left, right].map(|number| self.convert(number, ty))
        };
        let kind = match left.constant().zip(right.constant()) {
            Some((a, b)) => ExprKind::Constant(fold::compare(comparison, left.ty.element(), a, b).into()),
            None => ExprKind::Compare(comparison, left, right),
        };
        Ok(self.node(kind, left.ty.mask(), pos))
    }

    fn logical(&mut self, op: LogicalOp, left: Node<'a>, right: Node<'a>, pos: Pos) -> Result<Node<'a>> {
        if left.ty.is_vector() || right.ty.is_vector() {
            let ty = common_type(left, right, pos)?;
            return Ok(self.node(
                ExprKind::Logical(op, self.convert(left, ty), self.convert(right, ty)),
                ty.mask(),
                pos,
            ));
        }
        let (left, right) = (self.condition(left)?, self.condition(right)?);
        let deciding = op == LogicalOp::Or;
        let known =
            known_truth(left).and_then(|first| if first == deciding { Some(first) } else { known_truth(right) });
        let kind = known.map_or(ExprKind::Logical(op, left, right), |holds| ExprKind::Constant(holds.into()));
        Ok(self.node(kind, Type::INT, pos))
    }

    pub fn conditional(&mut self, operands: [Node<'a>; 3], pos: Pos) -> Result<Node<'a>> {
        let (test, then, otherwise) = (self.value(operands[0])?, self.value(operands[1])?, self.value(operands[2])?);
        let mut test = if test.ty.is_vector() { test } else { self.condition(test)? };
        let ty = match (then.ty, otherwise.ty) {
            // Scalars that a vector chooses between are not promoted.
            (Type::Arithmetic(a, 1), Type::Arithmetic(b, 1)) if test.ty.is_vector() => {
                Type::Arithmetic(a.max(b).max(Scalar::Char), test.ty.lanes())
            }
            (Type::Arithmetic(..), Type::Arithmetic(..)) => common_type(then, otherwise, pos)?,
            (Type::Block(_), _) | (_, Type::Block(_)) => fail!(pos, "a block cannot be an operand of '?:'"),
            (Type::Void, _) | (_, Type::Void) => Type::Void,
            (a, b) if a == b => a,
            _ => self.common_pointer(then, otherwise, pos)?,
        };
        if test.ty.is_vector() {
            if test.ty.element().is_float() || test.ty.lanes() != ty.lanes() {
                fail!(pos, "a condition of type '{}' cannot choose between values of type '{ty}'", test.ty);
            }
            test = self.convert(test, test.ty.mask());
        }
        let (then, otherwise) = (self.convert(then, ty), self.convert(otherwise, ty));
        Ok(match known_truth(test) {
            Some(holds) if holds => then,
            Some(_) => otherwise,
            None => self.node(ExprKind::Conditional(self.cx.arena.alloc([test, then, otherwise])), ty, pos),
        })
    }

    pub fn comma(&mut self, left: Node<'a>, right: Node<'a>, pos: Pos) -> Result<Node<'a>> {
        let (left, right) = (self.value(left)?, self.value(right)?);
        Ok(self.node(ExprKind::Comma(left, right), right.ty, pos))
    }

    pub fn assign(&mut self, place: Node<'a>, value: Node<'a>, pos: Pos) -> Result<Node<'a>> {
        self.require_assignable(place, pos)?;
        let value = self.coerce(value, place.ty)?;
        self.keep_assigned_in_memory(place);
        Ok(self.node(ExprKind::Assign(place, value), place.ty, pos))
    }

    /// A compound assignment, an increment or a decrement.
    pub fn update(
        &mut self,
        op: BinaryOp,
        place: Node<'a>,
        by: Node<'a>,
        yields_old: bool,
        pos: Pos,
    ) -> Result<Node<'a>> {
        if let ExprKind::Variable(variable) = place.kind {
            self.read(variable, place.pos);
            // A variable that is only ever updated has no value in any iteration, so this does not count as a write.
            variable.needs_memory.set(true);
        } else {
            self.keep_assigned_in_memory(place);
        }
        self.require_assignable(place, pos)?;
        let (current, by) = (self.node(ExprKind::Current, place.ty, pos), self.value(by)?);
        let value = self.binary(op, current, by, pos)?;
        let value = self.coerce(value, place.ty)?;
        Ok(self.node(ExprKind::Update { place, value, yields_old }, place.ty, pos))
    }

    fn keep_assigned_in_memory(&mut self, place: Node<'a>) {
        match place.kind {
            ExprKind::Swizzle(vector, _) | ExprKind::Lane(vector, _) => self.keep_in_memory(vector),
            _ => self.keep_in_memory(place),
        }
    }

    fn require_assignable(&mut self, place: Node<'a>, pos: Pos) -> Result<()> {
        if let Type::Block(_) = place.ty {
            fail!(pos, "a block variable cannot be assigned to");
        }
        let Some(qualifiers) = place.place else { fail!(pos, "this expression cannot be assigned to") };
        if qualifiers.is_read_only() {
            fail!(pos, "cannot assign to something that is const or in the constant address space");
        }
        match (place.kind, place.ty) {
            (_, ty) if ty.is_handle() || matches!(ty, Type::Array(_) | Type::Void | Type::Atomic(_)) => {
                fail!(pos, "cannot assign to something of type '{}'", place.ty)
            }
            (ExprKind::Swizzle(_, lanes), _) if (1..lanes.len()).any(|at| lanes[..at].contains(&lanes[at])) => {
                fail!(pos, "cannot assign to a vector's component twice at once")
            }
            _ => self.check_access(place),
        }
        self.require_arithmetic(place.ty, pos)
    }
}
