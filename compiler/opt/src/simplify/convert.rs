//! Rules for conversions. They favour 32-bit arithmetic, which fills a vector with twice the lanes.

use super::{Bounds, Simplifier};
use weft_ir::Binary::*;
use weft_ir::Convert::*;
use weft_ir::*;

impl Simplifier<'_> {
    pub(super) fn conversion(&mut self, op: Convert, ty: Type, x: Value) -> Option<Value> {
        if let Some((condition, yes, no)) = self.choice_of_constants(x) {
            let [yes, no] = [yes, no].map(|constant| self.convert(op, ty.scalar, constant));
            return Some(self.select(condition, yes, no));
        }
        let bounds = self.bounds(x);
        match op {
            SExt | ZExt | Wrap if ty.is_narrow() || self.ty(x).is_narrow() => self.narrow_resizing(op, ty, x),
            Wrap => self.low_half(x),
            ZExt | UToF if bounds.is_natural() => {
                Some(self.convert(if op == ZExt { SExt } else { SToF }, ty.scalar, x))
            }
            SExt => self.converted(x, Wrap).filter(|&wide| self.bounds(wide).fits_signed(32)),
            ZExt => self.converted(x, Wrap).filter(|&wide| self.bounds(wide).bits >> 32 == 0),
            SToF if self.ty(x).scalar == Scalar::I64 && (bounds.fits_signed(32) || bounds.bits >> 32 == 0) => {
                let narrow = self.convert(Wrap, Scalar::I32, x);
                Some(self.convert(if bounds.fits_signed(32) { SToF } else { UToF }, ty.scalar, narrow))
            }
            Bitcast => self.converted(x, Bitcast).map(|inner| self.convert(Bitcast, ty.scalar, inner)),
            FRound if !self.func.flushes_denormals => match self.func[x] {
                Inst { op: Op::Convert(FExtend), ref args, .. } => Some(args[0]),
                // Rounding these twice is harmless, as a double has over twice the digits.
                Inst { op: op @ (Op::Unary(_) | Op::Binary(_)), ref args, .. } if !self.is_shared(x) => {
                    self.in_single(op, ty, &args.clone())
                }
                _ => None,
            },
            FromHalf => {
                let plain = self.only_bits(x, 0xffff);
                (plain != x).then(|| self.convert(FromHalf, ty.scalar, plain))
            }
            _ => None,
        }
    }

    /// C does its arithmetic on `int`. These rules undo that where the result is narrow again.
    fn narrow_resizing(&mut self, op: Convert, ty: Type, x: Value) -> Option<Value> {
        let before_extension = |value: Value| {
            let inner = self.converted(value, ZExt).or(self.converted(value, SExt));
            inner.filter(|&inner| self.ty(inner) == ty)
        };
        if op != Wrap {
            let (least, greatest) = self.ty(x).range(op == SExt);
            let fits = |bounds: Bounds| i128::from(bounds.min) >= least && i128::from(bounds.max) <= greatest;
            return self.converted(x, Wrap).filter(|&wide| self.ty(wide) == ty && fits(self.bounds(wide)));
        }
        if let Some(narrow) = before_extension(x) {
            return Some(narrow);
        }
        let (op, left, right) =
            self.as_binary(x).filter(|parts| matches!(parts.0, Add | Sub | Mul | And | Or | Xor))?;
        let is_narrow = |value: Value| self.func[value].op.is_constant() || before_extension(value).is_some();
        (is_narrow(left) && is_narrow(right) && !self.is_shared(x)).then(|| {
            let [left, right] = [left, right].map(|operand| self.convert(Wrap, ty.scalar, operand));
            self.binary(op, left, right)
        })
    }

    fn low_half(&mut self, wide: Value) -> Option<Value> {
        let plain = self.only_bits(wide, u32::MAX.into());
        if plain != wide {
            return Some(self.convert(Wrap, Scalar::I32, plain));
        }
        if let Some((_, narrow)) = self.extended(wide) {
            return Some(narrow);
        }
        let (op, x, y) = self.as_binary(wide)?;
        let small_count = self.func.as_const(y).is_some_and(|count| count < 32);
        let narrows = match op {
            Add | Sub | Mul | And | Or | Xor => true,
            Shl => small_count,
            LShr => small_count && self.bounds(x).bits >> 32 == 0,
            _ => false,
        };
        let is_narrow = |value: Value| self.func[value].op.is_constant() || self.extended(value).is_some();
        (narrows && (!self.is_shared(wide) || (is_narrow(x) && is_narrow(y)))).then(|| {
            let [x, y] = [x, y].map(|operand| self.convert(Wrap, Scalar::I32, operand));
            self.binary(op, x, y)
        })
    }
}
