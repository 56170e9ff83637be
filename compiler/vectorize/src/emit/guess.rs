//! Tests the guesses of a fast tile, with scalars alone.
//!
//! | operation | the guess | the test, for lanes that rise from `first` to `last` |
//! |---|---|---|
//! | `x < n` | all lanes agree | `n` is not in `first + 1..=last` |
//! | `x == n` | it holds for none | `n` is not in `first..=last` |
//! | `x < y`, `x == y`, where both move | all lanes agree | the ends agree on `<`, and for `==` on `<=` too |
//! | `min(x, n)` | it is `x` | `last <= n` |
//! | `min(x, n)`, as a loop's bound | it may be `n` | `n <= first` |
//! | `max(x, -x)` | it is `x` | `-first <= first` |
//! | `x / n` | all lanes agree | `first / n == last / n` |
//! | `x % n` | it keeps the stride | `last % n - first % n == last - first` |
//! | `x & n`, `x ^ n`, in a butterfly | it keeps the stride, or all lanes agree | `n` has only ones, or only zeros, in the bits that vary |
//! | `(long)x` | it keeps the stride | none but the one below |
//!
//! Each of these is monotonic or periodic in `x`, so the two ends speak for the lanes between. **That assumes that the
//! lanes do not wrap around**, which is tested too, as `first <= last`. The cases `memory/indices.cl` and
//! `ranges/wide_offsets.cl` make guesses fail in the middle of a tile.

use super::Emitter;
use crate::analysis::{Stride, coordinate};
use weft_ir::*;

impl Emitter<'_, '_> {
    /// The copies of `inst`, for the code that runs if its guess holds. A comparison must also agree in all rows.
    pub(super) fn guess(&mut self, inst: Value) -> Values {
        let rows = self.func[inst].args.iter().map(|&arg| self.divergence.copies(arg)).max().unwrap_or(1);
        let mut results: Values = (0..rows).map(|row| self.guess_row(inst, row)).collect();
        for &other in &results[self.divergence.copies(inst)..] {
            self.require_equal(results[0], other);
        }
        results.truncate(self.divergence.copies(inst));
        results
    }

    fn guess_row(&mut self, inst: Value, row: usize) -> Value {
        use {Binary::*, Compare::*};
        let Inst { op, ty, ref args, .. } = self.func[inst];
        let firsts: Values = args.iter().map(|&arg| self.get(arg, row)).collect();
        let step_of = |&arg: &Value| self.divergence.stride(arg).step().unwrap_or(0);
        let moving = args.iter().position(|arg| step_of(arg) > 0).or(args.iter().position(|arg| step_of(arg) < 0));
        let Some(moving) = moving else { return self.b.inst(op, ty, &firsts) };
        let keeps_stride = self.divergence.stride(inst) != Stride::UNIFORM;
        if op == Op::Select {
            let chosen = if keeps_stride { moving } else { 3 - moving };
            let expected = self.b.bool(chosen == 1);
            self.require_equal(firsts[0], expected);
            return firsts[chosen];
        }
        let stays = args.get(1 - moving.min(1)).is_some_and(|&other| self.divergence.stride(other) == Stride::UNIFORM);
        if let (Op::Compare(compare @ (Eq | Ne)), true) = (op, stays) {
            self.require_outside(firsts[1 - moving], args[moving], firsts[moving], [0, 0]);
            return self.b.bool(compare == Ne);
        }
        if let Op::Binary(op @ (And | Or | Xor)) = op
            && !self.func[args[1]].op.is_constant()
        {
            // A butterfly, whose lanes rise. The bits in which the lanes differ must not carry, and the span must
            // treat them all alike.
            let span = self.span(args[moving]);
            let low_bits = (span as u64 + 1).next_power_of_two() as i64 - 1;
            let place = self.b.binary_imm(And, firsts[moving], low_bits);
            let room = self.b.int(ty, low_bits - span);
            let fits = self.b.compare(ULe, place, room);
            self.require(fits);
            let others = self.b.binary_imm(And, firsts[1 - moving], low_bits);
            let expected = self.b.int(ty, if op == And && keeps_stride { low_bits } else { 0 });
            self.require_equal(others, expected);
            return self.b.inst(Op::Binary(op), ty, &firsts);
        }
        let signed = matches!(op, Op::Convert(Convert::SExt) | Op::Compare(SLt | SLe | Eq | Ne))
            || matches!(op, Op::Binary(SMin | SMax | SDiv | SRem | AShr));
        let at_most = if signed { SLe } else { ULe };
        let lasts: Values =
            args.iter().zip(&firsts).map(|(&arg, &first)| self.last_lane(arg, first, at_most)).collect();
        match op {
            Op::Binary(op @ (SMin | SMax | UMin | UMax)) => {
                let is_below = matches!(op, SMin | UMin) == keeps_stride;
                let nearest = if is_below == (self.span(args[moving]) > 0) { &lasts } else { &firsts };
                let (own, other) = (nearest[moving], nearest[1 - moving]);
                let (low, high) = if is_below { (own, other) } else { (other, own) };
                let within = self.b.compare(at_most, low, high);
                self.require(within);
                return firsts[if keeps_stride { moving } else { 1 - moving }];
            }
            Op::Convert(_) => {}
            Op::Compare(compare) if stays => {
                // `x < n` and `n <= x` have one answer if `n` is the lowest lane, and the other two if it is the highest.
                let spares_lowest = matches!(compare, SLt | ULt) == (moving == 0);
                let inward = if spares_lowest { [1, 0] } else { [0, 1] };
                self.require_outside(firsts[1 - moving], args[moving], firsts[moving], inward);
            }
            Op::Compare(Eq | Ne) => {
                self.require_ends_agree(Op::Compare(SLt), ty, &firsts, &lasts, 0);
                self.require_ends_agree(Op::Compare(SLe), ty, &firsts, &lasts, 0);
            }
            _ => self.require_ends_agree(op, ty, &firsts, &lasts, self.span(inst)),
        }
        self.b.inst(op, ty, &firsts)
    }

    /// The difference between the last lane and the first.
    pub(super) fn span(&self, value: Value) -> i64 {
        self.divergence.stride(value).step().unwrap_or(0) * i64::from(self.tile.width - 1)
    }

    /// The last lane of `value`. Also requires that the lanes do not wrap, which small coordinates never do.
    fn last_lane(&mut self, value: Value, first: Value, at_most: Compare) -> Value {
        let span = self.span(value);
        let last = self.b.binary_imm(Binary::Add, first, span);
        if span != 0 && !(self.context.small_coordinates && coordinate(self.func, value).is_some()) {
            let ordered =
                if span > 0 { self.b.compare(at_most, first, last) } else { self.b.compare(at_most, last, first) };
            self.require(ordered);
        }
        last
    }

    /// Requires that `limit` is not between the lowest lane of `value` and its highest, once each of those has been moved
    /// `inward`.
    fn require_outside(&mut self, limit: Value, value: Value, first: Value, inward: [i64; 2]) {
        let span = self.span(value);
        let lowest = self.b.binary_imm(Binary::Add, first, span.min(0) + inward[0]);
        let distance = self.b.binary(Binary::Sub, limit, lowest);
        let length = self.b.int(self.b.ty(limit), span.abs() + 1 - inward[0] - inward[1]);
        let is_outside = self.b.compare(Compare::ULe, length, distance);
        self.require(is_outside);
    }

    /// Requires that `op` gives the last lane `span` more than the first.
    fn require_ends_agree(&mut self, op: Op, ty: Type, firsts: &[Value], lasts: &[Value], span: i64) {
        let (first, last) = (self.b.inst(op, ty, firsts), self.b.inst(op, ty, lasts));
        let expected = if span == 0 { first } else { self.b.binary_imm(Binary::Add, first, span) };
        self.require_equal(last, expected);
    }

    fn require_equal(&mut self, x: Value, y: Value) {
        let equal = if self.b.ty(x).is_bool() {
            let differ = self.b.binary(Binary::Xor, x, y);
            self.b.not(differ)
        } else {
            self.b.compare(Compare::Eq, x, y)
        };
        self.require(equal);
    }

    /// Gives up unless `condition` holds.
    fn require(&mut self, condition: Value) {
        if let Some(give_up) = self.give_up.filter(|_| self.b.func.as_const(condition) != Some(1)) {
            let next = self.b.func.add_block();
            self.b.branch(condition, next, give_up);
            self.b.block = next;
        }
    }
}
