//! Rules for conditions, comparisons and selections.

use super::{Bounds, Simplifier};
use weft_ir::Binary::*;
use weft_ir::Compare::*;
use weft_ir::*;

/// The comparison that fails just when this one holds, and whether it takes the operands swapped.
pub fn inverse(op: Compare) -> Option<(Compare, bool)> {
    const PAIRS: [(Compare, Compare, bool); 4] =
        [(Eq, Ne, false), (FEq, FNe, false), (SLt, SLe, true), (ULt, ULe, true)];
    let &(one, other, swapped) = PAIRS.iter().find(|pair| pair.0 == op || pair.1 == op)?;
    Some((if op == one { other } else { one }, swapped))
}

impl Simplifier<'_> {
    /// `x`, if the condition is `not x`.
    pub fn negated(&self, condition: Value) -> Option<Value> {
        self.with_constant(condition, Xor).filter(|&(_, bit)| bit == 1).map(|(x, _)| x)
    }

    fn not(&mut self, condition: Value) -> Value {
        self.binary_imm(Xor, condition, 1)
    }

    fn as_comparison(&self, condition: Value) -> Option<(Compare, Value, Value)> {
        let Inst { op: Op::Compare(op), ref args, .. } = self.func[condition] else { return None };
        Some((op, args[0], args[1]))
    }

    fn inverse_comparison(&self, condition: Value) -> Option<(Compare, Value, Value)> {
        let (op, x, y) = self.as_comparison(condition)?;
        inverse(op).map(|(op, swapped)| if swapped { (op, y, x) } else { (op, x, y) })
    }

    fn are_opposite(&self, x: Value, y: Value) -> bool {
        let inverse = self.inverse_comparison(x);
        self.negated(x) == Some(y)
            || self.negated(y) == Some(x)
            || (inverse.is_some() && inverse == self.as_comparison(y))
    }

    pub(super) fn choice_of_constants(&self, value: Value) -> Option<(Value, Value, Value)> {
        let Inst { op: Op::Select, ref args, .. } = self.func[value] else { return None };
        args[1..].iter().all(|&arm| self.func[arm].op.is_constant()).then(|| (args[0], args[1], args[2]))
    }

    pub(super) fn logical(&mut self, op: Binary, ty: Type, x: Value, y: Value) -> Option<Value> {
        if x == y {
            return Some(if op == Xor { self.constant(ty, 0) } else { x });
        }
        if self.are_opposite(x, y) {
            return Some(self.constant(ty, (op != And).into()));
        }
        if op == Xor
            && self.func.as_const(y).is_some()
            && !self.is_shared(x)
            && let Some((inverse, a, b)) = self.inverse_comparison(x)
        {
            return Some(self.compare(inverse, a, b));
        }
        // De Morgan's law, which undoes the negations that `all` of a vector is made of.
        if op == Or
            && !ty.is_vector()
            && let Some((a, b)) = self.negated(x).zip(self.negated(y))
        {
            let both = self.binary(And, a, b);
            return Some(self.not(both));
        }
        // The mask of a join: `m & c | m & !c`.
        if op == Or
            && let Some(((a, b), (c, d))) = self.operands_of(x, And).zip(self.operands_of(y, And))
            && let Some(&[mask, ..]) = [[a, b, c, d], [a, b, d, c], [b, a, c, d], [b, a, d, c]]
                .iter()
                .find(|&&[mask, one, same, other]| mask == same && self.are_opposite(one, other))
        {
            return Some(mask);
        }
        self.absorbed(op, x, y)
    }

    pub(super) fn comparison(&mut self, op: Compare, x: Value, y: Value) -> Option<Value> {
        let ty = self.ty(x);
        for (choice, other) in [(x, y), (y, x)] {
            if self.func[other].op.is_constant()
                && let Some((condition, yes, no)) = self.choice_of_constants(choice)
            {
                let [yes, no] = [yes, no].map(|arm| if choice == x { (arm, y) } else { (x, arm) });
                let [yes, no] = [yes, no].map(|(x, y)| self.compare(op, x, y));
                return Some(self.select(condition, yes, no));
            }
        }
        if op.is_float() {
            return self.in_single(Op::Compare(op), ty.mask(), &[x, y]);
        }
        // No slot lies near either end of the address space, and an offset may be negative.
        if let Some([x, y]) = self.offsets_in_slot([x, y]) {
            return Some(self.compare(
                match op {
                    ULt => SLt,
                    ULe => SLe,
                    _ => op,
                },
                x,
                y,
            ));
        }
        let (left, right) = (self.bounds(x), self.bounds(y));
        if let Some(holds) = (x == y).then_some(matches!(op, Eq | SLe | ULe)).or(Bounds::decide(op, ty, left, right)) {
            return Some(self.constant(ty.mask(), holds.into()));
        }
        if self.extended(x).or(self.extended(y)).is_some() {
            let both = left.union(right);
            let unsigned = if let SLt | SLe = op { if op == SLt { ULt } else { ULe } } else { op };
            if let Some(op) = both.fits_signed(32).then_some(op).or((both.bits >> 32 == 0).then_some(unsigned)) {
                let [x, y] = [x, y].map(|wide| self.convert(Convert::Wrap, Scalar::I32, wide));
                return Some(self.compare(op, x, y));
            }
        }
        // C promotes both sides of `if (x < least) least = x`, which hides that it is a minimum.
        if let (SLt | SLe, Some(x), Some(y)) = (op, self.converted(x, Convert::SExt), self.converted(y, Convert::SExt))
            && self.ty(x) == self.ty(y)
        {
            return Some(self.compare(op, x, y));
        }
        if !matches!(op, Eq | Ne) {
            return self.unscaled(op, x, y).or_else(|| self.as_signed_less(op, x, y));
        }
        // `(a < b) != (c < d)`
        if let Some(((one, yes, no), other)) = self.choice_of_constants(x).zip(self.choice_of_constants(y))
            && (yes, no) == (other.1, other.2)
            && [one, other.0].iter().all(|&condition| self.ty(condition) == ty.mask())
            && matches!((self.func.as_const(yes), self.func.as_const(no)), (Some(yes), Some(no)) if yes != no)
        {
            let differ = self.binary(Xor, one, other.0);
            return Some(if op == Ne { differ } else { self.not(differ) });
        }
        let constant = self.func.as_const(y)?;
        match self.as_binary(x)? {
            (Sub | Xor, a, b) if constant == 0 => Some(self.compare(op, a, b)),
            (SRem, a, b) if constant == 0 && self.func.as_const(b).is_some_and(u64::is_power_of_two) => {
                let unsigned = self.binary(URem, a, b);
                Some(self.compare(op, unsigned, y))
            }
            (inner @ (Add | Xor), a, b) if self.func[b].op.is_constant() && !self.is_shared(x) => {
                let moved = self.binary(if inner == Add { Sub } else { Xor }, y, b);
                Some(self.compare(op, a, moved))
            }
            _ => None,
        }
    }

    /// `id * 8 < 256` as `id < 32`, which shows what work-items pass it.
    fn unscaled(&mut self, op: Compare, product: Value, limit: Value) -> Option<Value> {
        let (ty, limit) = (self.ty(product), self.func.as_signed(limit).filter(|&limit| limit > 0)?);
        let shifted = self.with_constant(product, Shl).filter(|&(_, count)| count < 31);
        let (x, factor) = self.with_constant(product, Mul).or(shifted.map(|(x, count)| (x, 1 << count)))?;
        let (least, most) = Bounds::unwrapped(Mul, ty, self.bounds(x), Bounds::exactly(ty, factor))?;
        let is_plain =
            matches!(op, SLt | ULt) && ty.signed(factor) > 0 && least >= 0 && most >> (ty.lane_bits() - 1) == 0;
        let bound = is_plain.then(|| self.constant(ty, (limit as u64).div_ceil(factor)))?;
        Some(self.compare(op, x, bound))
    }

    /// What `value` is, or chooses, where the condition is known.
    pub fn given(&mut self, condition: Value, holds: bool, value: Value) -> Value {
        match &self.func[value] {
            _ if value == condition => self.constant(self.ty(value), holds.into()),
            Inst { op: Op::Select, args, .. } if args[0] == condition => args[2 - usize::from(holds)],
            _ => value,
        }
    }

    pub(super) fn selection(&mut self, ty: Type, condition: Value, x: Value, y: Value) -> Option<Value> {
        if let Some(plain) = self.negated(condition) {
            return Some(self.select(plain, y, x));
        }
        let arms = (self.given(condition, true, x), self.given(condition, false, y));
        if arms != (x, y) {
            return Some(self.select(condition, arms.0, arms.1));
        }
        if ty == self.ty(condition) {
            let (op, negate, other) = match (self.func.as_const(x), self.func.as_const(y)) {
                (Some(1), _) => (Or, false, y),
                (_, Some(0)) => (And, false, x),
                (Some(_), _) => (And, true, y),
                (_, Some(_)) => (Or, true, x),
                _ => return None,
            };
            let condition = if negate { self.not(condition) } else { condition };
            return Some(self.binary(op, condition, other));
        }
        // Two tests that lead to one value.
        for (side, inner, shared) in [(1, y, x), (2, x, y)] {
            if let Inst { op: Op::Select, ref args, .. } = self.func[inner]
                && args[side] == shared
                && self.ty(args[0]) == self.ty(condition)
                && !self.is_shared(inner)
            {
                let (second, other) = (args[0], args[3 - side]);
                return Some(if side == 1 {
                    let either = self.binary(Or, condition, second);
                    self.select(either, shared, other)
                } else {
                    let both = self.binary(And, condition, second);
                    self.select(both, other, shared)
                });
            }
        }
        if let Some(address) = self.choice_of_addresses(condition, [x, y]) {
            return Some(address);
        }
        let (op, a, b) = self.as_comparison(condition)?;
        if let Some(clamped) = self.clamping(op, [a, b], [x, y]) {
            return Some(clamped);
        }
        let takes_first = [(b, a), (a, b)].iter().position(|&arms| arms == (x, y))? == 1;
        let extremes = match op {
            Eq => return Some(y),
            Ne => return Some(x),
            SLt | SLe => [SMax, SMin],
            ULt | ULe => [UMax, UMin],
            FLt if !self.func.flushes_denormals => [FGreater, FLesser],
            FEq | FNe | FLt | FLe => return None,
        };
        Some(self.binary(extremes[usize::from(takes_first)], x, y))
    }

    /// `v < low ? low : min(v, high)` is `max(min(v, high), low)` if `low <= high`, and likewise the other way round.
    fn clamping(&mut self, op: Compare, [a, b]: [Value; 2], [x, y]: [Value; 2]) -> Option<Value> {
        if !matches!(op, SLt | SLe) {
            return None;
        }
        // The limit, what is chosen instead, and whether the limit is chosen when the tested value is below it.
        let readings = [(b, x, y, true), (a, x, y, false), (b, y, x, false), (a, y, x, true)];
        readings.into_iter().find_map(|(limit, chosen, other, is_floor)| {
            let tested = if limit == a { b } else { a };
            let (same, far_limit) = self.operands_of(other, if is_floor { SMin } else { SMax })?;
            let [low, high] = if is_floor { [limit, far_limit] } else { [far_limit, limit] };
            let is_ordered = Bounds::decide(SLe, self.ty(a), self.bounds(low), self.bounds(high)) == Some(true);
            let is_clamp = chosen == limit && same == tested && is_ordered;
            is_clamp.then(|| self.binary(if is_floor { SMax } else { SMin }, other, limit))
        })
    }
}
