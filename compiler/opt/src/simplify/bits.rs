//! Rules for masks, shifts and rotations.

use super::{MAX_DEPTH, Simplifier};
use weft_ir::Binary::*;
use weft_ir::*;

impl Simplifier<'_> {
    /// An existing value, as early as can be found, that equals `value` in the bits of `needed`.
    pub fn only_bits(&self, mut value: Value, needed: u64) -> Value {
        let ty = self.ty(value);
        let needed = needed & ty.ones();
        let idle = |operand| self.bounds(operand).bits & needed == 0;
        for _ in 0..MAX_DEPTH {
            value = match self.as_binary(value) {
                Some((And, x, y)) if self.func.as_const(y).is_some_and(|mask| mask & needed == needed) => x,
                Some((Or | Xor, x, y)) if idle(y) => x,
                Some((Or | Xor, x, y)) if idle(x) => y,
                Some((AShr, x, y))
                    if let Some((inner, count)) = self.with_constant(x, Shl)
                        && self.func.as_const(y) == Some(count)
                        && count < ty.lane_bits().into()
                        && needed & !(ty.ones() >> count) == 0 =>
                {
                    inner
                }
                _ => break,
            };
        }
        value
    }

    pub(super) fn bitwise(&mut self, op: Binary, ty: Type, x: Value, y: Value) -> Option<Value> {
        // Conditions that were made numbers.
        if let Some(((first, one), (second, same))) = self.as_flag(x).zip(self.as_flag(y))
            && one == same
            && self.ty(first) == self.ty(second)
        {
            let (both, zero) = (self.binary(op, first, second), self.constant(ty, 0));
            return Some(self.select(both, one, zero));
        }
        let Some(constant) = self.func.as_const(y) else {
            return self.absorbed(op, x, y).or_else(|| self.rotation(op, ty, x, y)).or_else(|| self.rejoined(op, x, y));
        };
        let possible = self.bounds(x).bits;
        match op {
            And if possible & !constant == 0 => Some(x),
            And if self.only_bits(x, constant) != x => Some(self.binary(And, self.only_bits(x, constant), y)),
            And if ty.scalar == Scalar::I64 && constant == u32::MAX.into() => {
                let low = self.convert(Convert::Wrap, Scalar::I32, x);
                Some(self.convert(Convert::ZExt, Scalar::I64, low))
            }
            // Other compilers write `2 * i + 1` as `2 * i | 1`, which hides the stride.
            Or if constant.ilog2() < possible.trailing_zeros() => Some(self.binary(Add, x, y)),
            _ => None,
        }
    }

    /// The condition and `k`, if the value is `condition ? k : 0`.
    fn as_flag(&self, value: Value) -> Option<(Value, Value)> {
        let (condition, yes, no) = self.choice_of_constants(value)?;
        (self.func.as_const(no) == Some(0)).then_some((condition, yes))
    }

    /// The laws that `and`, `or` and `xor` obey when one operand holds the other.
    pub(super) fn absorbed(&self, op: Binary, x: Value, y: Value) -> Option<Value> {
        [(x, y), (y, x)].into_iter().find_map(|(whole, part)| {
            let (inner, a, b) = self.as_binary(whole).filter(|&(_, a, b)| a == part || b == part)?;
            match (op, inner) {
                (And, And) | (Or, Or) => Some(whole),
                (And, Or) | (Or, And) => Some(part),
                (Xor, Xor) => Some(if a == part { b } else { a }),
                _ => None,
            }
        })
    }

    /// `x << n | x >> (width - n)`
    pub(super) fn rotation(&mut self, op: Binary, ty: Type, x: Value, y: Value) -> Option<Value> {
        let halves = |x, y| self.operands_of(x, Shl).zip(self.operands_of(y, LShr));
        let ((value, left), (same, right)) = halves(x, y).or_else(|| halves(y, x))?;
        let whole_turn = |count: u64| count.is_multiple_of(ty.lane_bits().into());
        let complements = |count, rest| {
            let turn = self.operands_of(rest, Sub).filter(|parts| parts.1 == count);
            turn.and_then(|parts| self.func.as_const(parts.0)).is_some_and(whole_turn)
        };
        let rotates = match (self.func.as_const(left), self.func.as_const(right)) {
            (Some(left), Some(right)) => op != And && !whole_turn(left) && whole_turn(left.wrapping_add(right)),
            // For a count of zero the halves coincide, which only `or` forgives.
            _ => op == Or && (complements(left, right) || complements(right, left)),
        };
        (rotates && value == same).then(|| self.binary(Rotl, value, left))
    }

    /// A 64-bit value that was cut in two and is put together again.
    fn rejoined(&self, op: Binary, x: Value, y: Value) -> Option<Value> {
        [(x, y), (y, x)].into_iter().filter(|_| op == Or).find_map(|(low, high)| {
            let whole = self.converted(self.converted(low, Convert::ZExt)?, Convert::Wrap)?;
            (self.with_constant(high, And)? == (whole, u64::MAX << 32)).then_some(whole)
        })
    }

    pub(super) fn shift(&mut self, op: Binary, ty: Type, x: Value, y: Value) -> Option<Value> {
        let width = u64::from(ty.lane_bits());
        if op == AShr && self.bounds(x).is_natural() {
            return Some(self.binary(LShr, x, y));
        }
        let Some(count) = self.func.as_const(y) else {
            let plain = self.only_bits(y, width - 1);
            return (plain != y).then(|| self.binary(op, x, plain));
        };
        if count >= width {
            return Some(self.binary_imm(op, x, count % width));
        }
        let plain = match op {
            Shl => self.only_bits(x, ty.ones() >> count),
            Rotl => x,
            _ => self.only_bits(x, ty.ones() << count),
        };
        if plain != x {
            return Some(self.binary(op, plain, y));
        }
        let earlier = self.as_binary(x).and_then(|(op, inner, by)| Some((op, inner, self.func.as_const(by)?)));
        match (op, earlier) {
            (Shl, Some((Mul, inner, factor))) => Some(self.binary_imm(Mul, inner, factor << count)),
            (Shl, Some((Add, ..))) => self.scaled_sum(Shl, x, count),
            (Shl, Some((LShr | AShr, inner, by))) if by == count => Some(self.binary_imm(And, inner, u64::MAX << by)),
            (LShr, Some((Shl, inner, by))) if by == count => Some(self.binary_imm(And, inner, ty.ones() >> by)),
            (AShr, Some((Shl, inner, by))) if by == count && self.bounds(inner).fits_signed((width - by) as u32) => {
                Some(inner)
            }
            (_, Some((same, inner, by))) if same == op && by < width => Some(match op {
                Shl | LShr if by + count >= width => self.constant(ty, 0),
                AShr => self.binary_imm(op, inner, (by + count).min(width - 1)),
                _ => self.binary_imm(op, inner, by + count),
            }),
            // Other compilers extend the low half of `x` as `x << 32 >> 32`, and scale it by shifting back less.
            (AShr, _) if width == 64 && count <= 32 => {
                let (shifted, offset) = self.with_constant(x, Add).unwrap_or((x, 0));
                let (inner, _) = self.with_constant(shifted, Shl).filter(|&(_, by)| by == 32 && offset as u32 == 0)?;
                let low = self.convert(Convert::Wrap, Scalar::I32, inner);
                let low = self.binary_imm(Add, low, offset >> 32);
                let extended = self.convert(Convert::SExt, Scalar::I64, low);
                Some(self.binary_imm(Shl, extended, 32 - count))
            }
            _ => None,
        }
    }
}
