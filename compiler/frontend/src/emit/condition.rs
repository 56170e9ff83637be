//! Truth: comparisons, logical operators and conditional expressions.

use super::Emitter;
use crate::constant::fold;
use crate::diagnostics::Result;
use crate::limits::Recursive;
use crate::tree::{BinaryOp, Comparison, Expr, ExprKind, LogicalOp, Storage};
use crate::types::Type;
use spirv::Op;
use weft_spirv::Id;

/// How many operations are worth doing needlessly to save a branch.
const SPECULATION_BUDGET: u32 = 8;

fn comparison_op(comparison: Comparison) -> [Op; 3] {
    match comparison {
        Comparison::Equal => [Op::FOrdEqual, Op::IEqual, Op::IEqual],
        Comparison::NotEqual => [Op::FUnordNotEqual, Op::INotEqual, Op::INotEqual],
        Comparison::Less => [Op::FOrdLessThan, Op::SLessThan, Op::ULessThan],
        Comparison::LessEqual => [Op::FOrdLessThanEqual, Op::SLessThanEqual, Op::ULessThanEqual],
        Comparison::Greater => [Op::FOrdGreaterThan, Op::SGreaterThan, Op::UGreaterThan],
        Comparison::GreaterEqual => [Op::FOrdGreaterThanEqual, Op::SGreaterThanEqual, Op::UGreaterThanEqual],
    }
}

/// Whether `expr` is cheap, and harmless to evaluate where the source would not.
fn can_speculate(expr: &Expr) -> bool {
    fn fits(expr: &Expr, budget: &mut u32) -> bool {
        let operands: &[&Expr] = match expr.kind {
            ExprKind::Constant(_) => return true,
            ExprKind::Load(&Expr { kind: ExprKind::Variable(variable), ty, .. }) => {
                let is_volatile = variable.ty.get().qualifiers.is_volatile;
                return variable.storage == Storage::Automatic && !is_volatile && !ty.is_aggregate();
            }
            ExprKind::Binary(BinaryOp::Divide | BinaryOp::Remainder, ..) => return false,
            ExprKind::Convert(a) | ExprKind::Negate(a) | ExprKind::Not(a) | ExprKind::Reinterpret(a) => &[a],
            ExprKind::Swizzle(a, _) => &[a],
            ExprKind::Binary(_, a, b) | ExprKind::Compare(_, a, b) | ExprKind::Logical(_, a, b) => &[a, b],
            ExprKind::MultiplyAdd(all) | ExprKind::Conditional(all) => all,
            _ => return false,
        };
        budget.checked_sub(1).is_some_and(|left| {
            *budget = left;
            operands.iter().all(|operand| fits(operand, budget))
        })
    }
    fits(expr, &mut { SPECULATION_BUDGET })
}

fn needs_branch(right: &Expr) -> bool {
    !right.ty.is_vector() && !can_speculate(right)
}

impl<'a> Emitter<'a, '_> {
    pub(super) fn compare(&mut self, comparison: Comparison, ty: Type, left: Id, right: Id) -> Id {
        let truth = self.truth_type(ty.lanes());
        self.raw(ty.element().choose(comparison_op(comparison)), truth, &[left, right])
    }

    /// Compares each lane of `value` with zero.
    pub(super) fn compare_with_zero(&mut self, comparison: Comparison, ty: Type<'a>, value: Id) -> Id {
        if ty.pointee().is_some() {
            let address = self.instruction(Op::ConvertPtrToU, Type::ULONG, &[value]);
            return self.compare_with_zero(comparison, Type::ULONG, address);
        }
        let zero = self.constant(ty, 0);
        self.compare(comparison, ty, value, zero)
    }

    /// The integer that OpenCL C has for a Boolean: 1 in a scalar and -1 in a vector.
    pub(super) fn integer_of_truth(&mut self, truth: Id, ty: Type<'a>) -> Id {
        let (yes, no) = (self.constant(ty, if ty.is_vector() { u64::MAX } else { 1 }), self.constant(ty, 0));
        self.instruction(Op::Select, ty, &[truth, yes, no])
    }

    fn truth_constant(&mut self, holds: bool) -> Id {
        let ty = self.truth_type(1);
        self.module.constant(if holds { Op::ConstantTrue } else { Op::ConstantFalse }, ty, &[])
    }

    /// The Boolean, or vector of them, that says where `expr` is not zero.
    pub(super) fn truth(&mut self, expr: &Expr<'a>) -> Result<Id> {
        self.nested(expr.pos, |this| {
            let ty = this.truth_type(expr.ty.lanes());
            Ok(match expr.kind {
                ExprKind::Constant(bits) => this.truth_constant(fold::is_nonzero(expr.ty.element(), bits)),
                ExprKind::Compare(comparison, left, right) => {
                    let (a, b) = (this.value(left)?, this.value(right)?);
                    this.compare(comparison, left.ty, a, b)
                }
                ExprKind::Not(operand) => {
                    let truth = this.truth(operand)?;
                    this.raw(Op::LogicalNot, ty, &[truth])
                }
                ExprKind::Logical(op, left, right) if needs_branch(right) => this.short_circuit(op, left, right)?,
                ExprKind::Logical(op, left, right) => {
                    let operands = [this.truth(left)?, this.truth(right)?];
                    this.raw(if op == LogicalOp::And { Op::LogicalAnd } else { Op::LogicalOr }, ty, &operands)
                }
                ExprKind::Convert(operand) if expr.ty == Type::BOOL || operand.ty == Type::BOOL => {
                    this.truth(operand)?
                }
                _ => {
                    let value = this.value(expr)?;
                    this.compare_with_zero(Comparison::NotEqual, expr.ty, value)
                }
            })
        })
    }

    fn short_circuit(&mut self, op: LogicalOp, left: &Expr<'a>, right: &Expr<'a>) -> Result<Id> {
        let (first, from, second, end) = (self.truth(left)?, self.block(), self.module.id(), self.module.id());
        match op {
            LogicalOp::And => self.fork(first, second, end),
            LogicalOp::Or => self.fork(first, end, second),
        }
        self.begin(second);
        let operands = [self.truth_constant(op == LogicalOp::Or), from, self.truth(right)?, self.block()];
        self.begin(end);
        let ty = self.truth_type(1);
        Ok(self.raw(Op::Phi, ty, &operands))
    }

    /// Ends the block, going to `then` if `condition` is not zero and to `otherwise` if it is.
    pub(super) fn branch(&mut self, condition: &Expr<'a>, then: Id, otherwise: Id) -> Result<()> {
        self.nested(condition.pos, |this| {
            match condition.kind {
                ExprKind::Constant(bits) => {
                    this.jump(if fold::is_nonzero(condition.ty.element(), bits) { then } else { otherwise });
                }
                ExprKind::Not(operand) => this.branch(operand, otherwise, then)?,
                ExprKind::Logical(op, left, right) if needs_branch(right) => {
                    let second = this.module.id();
                    match op {
                        LogicalOp::And => this.branch(left, second, otherwise)?,
                        LogicalOp::Or => this.branch(left, then, second)?,
                    }
                    this.begin(second);
                    this.branch(right, then, otherwise)?;
                }
                _ => {
                    let truth = this.truth(condition)?;
                    this.fork(truth, then, otherwise);
                }
            }
            Ok(())
        })
    }

    pub(super) fn conditional(&mut self, &[test, then, otherwise]: &[&Expr<'a>; 3], ty: Type<'a>) -> Result<Id> {
        if test.ty.is_vector() || (ty.scalar().is_some() && can_speculate(then) && can_speculate(otherwise)) {
            let truth = if test.ty.is_vector() { self.sign_bits(test)? } else { self.truth(test)? };
            let operands = [truth, self.value(then)?, self.value(otherwise)?];
            return Ok(self.instruction(Op::Select, ty, &operands));
        }
        let [first, second, end] = [(); 3].map(|()| self.module.id());
        self.branch(test, first, second)?;
        let mut operands = [[0; 2]; 2];
        for (incoming, (label, arm)) in operands.iter_mut().zip([(first, then), (second, otherwise)]) {
            self.begin(label);
            *incoming = [self.value(arm)?, self.block()];
            self.jump(end);
        }
        self.begin(end);
        Ok(if ty == Type::Void { 0 } else { self.instruction(Op::Phi, ty, operands.as_flattened()) })
    }

    /// The Booleans that say where a signed integer is negative.
    pub(super) fn sign_bits(&mut self, expr: &Expr<'a>) -> Result<Id> {
        if expr.ty.is_vector() && matches!(expr.kind, ExprKind::Compare(..) | ExprKind::Logical(..) | ExprKind::Not(_))
        {
            return self.truth(expr);
        }
        let value = self.value(expr)?;
        Ok(self.compare_with_zero(Comparison::Less, expr.ty, value))
    }
}
