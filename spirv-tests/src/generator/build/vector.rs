//! Builds what code that is tuned for a CPU is full of: operations across a vector's lanes, and narrow arithmetic.

use super::*;
use crate::number::Scalar::*;

/// The lengths of vector that `shuffle` and `as_type` take.
const WHOLE_WIDTHS: [usize; 4] = [2, 4, 8, 16];

impl Builder {
    /// Which of `from` lanes each of `count` takes: a half, every other one, a rotation, a reversal, or any.
    pub(super) fn swizzle_lanes(&mut self, from: usize, count: usize) -> Vec<usize> {
        let (pattern, shift) = (self.below(8), self.below(from));
        let source = |lane: usize| match pattern {
            0 => lane,
            1 => lane + from / 2,
            2 => 2 * lane + shift % 2,
            3 => lane + shift,
            4 => from - 1 - lane % from,
            _ => self.below(from),
        };
        (0..count).map(source).map(|lane| lane % from).collect()
    }

    pub(super) fn vector_operation(&mut self, ty: Type, depth: usize) -> Expr {
        let (scalar, lanes) = (ty.scalar(), ty.lanes());
        let is_whole = WHOLE_WIDTHS.contains(&lanes);
        match self.below(7) {
            0 if is_whole => {
                let from = Type::Number(scalar, self.pick(&[lanes, lanes, 4, 8, 16]));
                let mut operands: Vec<_> = (0..1 + self.below(2)).map(|_| self.value(from, depth)).collect();
                let mask = ty.with(scalar.integer(false));
                let fixed = (0..lanes).map(|_| Expr::number(mask.scalar(), self.below(40) as u64)).collect();
                let fixed = Expr { kind: ExprKind::Compose, ty: mask, operands: fixed };
                operands.push(if self.chance(60) { fixed } else { self.value(mask, depth) });
                Expr { kind: ExprKind::Shuffle, ty, operands }
            }
            1 if is_whole => {
                let half = Type::Number(scalar, lanes / 2);
                Expr::new(ExprKind::Compose, ty, [self.value(half, depth), self.value(half, depth)])
            }
            2 if is_whole && !scalar.is_real() => {
                let other = self.pick(&[UChar, UShort, UInt, ULong]);
                let other_lanes = lanes * scalar.size() / other.size();
                let from = if WHOLE_WIDTHS.contains(&other_lanes) { Type::Number(other, other_lanes) } else { ty };
                let real = self.scalars.iter().copied().find(|real| real.is_real() && real.size() == scalar.size());
                let from = real.filter(|_| self.chance(50)).map_or(from, |real| ty.with(real));
                Expr::new(ExprKind::Reinterpret, ty, [self.value(from, depth)])
            }
            3 => {
                let from =
                    Type::Number(scalar, self.pick(&[lanes, lanes, (2 * lanes).next_power_of_two().min(MAX_LANES)]));
                let chosen = self.swizzle_lanes(from.lanes(), lanes);
                Expr::new(ExprKind::Swizzle(chosen), ty, [self.value(from, depth)])
            }
            4 | 5 => {
                let mask = ty.with(scalar.integer(true));
                let mask = if self.chance(75) { self.comparison(ty, depth) } else { self.value(mask, depth) };
                Expr::new(ExprKind::Apply(Op::Select), ty, [self.value(ty, depth), self.value(ty, depth), mask])
            }
            _ => {
                let operands = (0..lanes).map(|_| self.value(scalar.into(), 0)).collect();
                Expr { kind: ExprKind::Compose, ty, operands }
            }
        }
    }

    /// `(a * m + b * n + half) >> shift` in a wider type, as filters on pixels and samples do.
    pub(super) fn widened_sum(&mut self, ty: Type, depth: usize) -> Expr {
        let is_byte = ty.scalar().size() == 1;
        let wide = ty.with(if is_byte && self.chance(60) { Short } else { Int });
        let [left, right] =
            [(); 2].map(|()| self.value(ty, depth).cast(wide).by(Op::Mul, self.pick(&[1, 1, 2, 3, 29, 60])));
        let shift = self.pick(&[0, 1, 1, 2, 7]);
        let sum = left.op(self.pick(&[Op::Add, Op::Add, Op::Sub]), right);
        let scaled = sum.by(Op::Add, (1 << shift) / 2).by(Op::Shr, shift);
        let (lowest, highest) = ty.scalar().range();
        match self.below(3) {
            0 => scaled.cast(ty),
            1 => scaled.by(Op::Max, lowest).by(Op::Min, highest).cast(ty),
            _ => Expr::new(ExprKind::Saturate, ty, [scaled]),
        }
    }
}
