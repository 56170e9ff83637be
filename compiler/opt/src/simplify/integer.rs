//! Rules for integer arithmetic.

use super::Simplifier;
use weft_ir::Binary::*;
use weft_ir::*;

impl Simplifier<'_> {
    pub(super) fn integer(&mut self, op: Binary, ty: Type, x: Value, y: Value) -> Option<Value> {
        match op {
            And | Or | SMin | SMax | UMin | UMax if x == y => return Some(x),
            Sub | Xor if x == y => return Some(self.constant(ty, 0)),
            _ => {}
        }
        if let Add | Mul | And | Or | Xor | SMin | SMax | UMin | UMax = op
            && self.func[y].op.is_constant()
            && let Some((inner, first)) = self.operands_of(x, op)
            && self.func[first].op.is_constant()
        {
            let both = self.binary(op, first, y);
            return Some(self.binary(op, inner, both));
        }
        match op {
            Add => self.sum(ty, x, y),
            Sub => self.difference(ty, x, y),
            Mul => self.product(x, self.func.as_const(y)?),
            SDiv | UDiv | SRem | URem => self.division(op, ty, x, y),
            And | Or | Xor => self.bitwise(op, ty, x, y),
            Shl | LShr | AShr | Rotl => self.shift(op, ty, x, y),
            SMin | SMax | UMin | UMax => {
                let order = if matches!(op, SMin | SMax) { Compare::SLe } else { Compare::ULe };
                let ordered = |x, y| super::Bounds::decide(order, ty, self.bounds(x), self.bounds(y)) == Some(true);
                let (low, high) = [(x, y), (y, x)].into_iter().find(|&(x, y)| ordered(x, y))?;
                Some(if matches!(op, SMin | UMin) { low } else { high })
            }
            _ => None,
        }
    }

    /// The parts of `x + c`, if nothing else needs the sum. One from another block may have left a loop for good.
    fn lone_offset(&self, value: Value) -> Option<(Value, u64)> {
        self.with_constant(value, Add)
            .filter(|_| !self.is_shared(value) && self.facts[value.index()].block == self.block)
    }

    fn negative_of(&self, value: Value) -> Option<Value> {
        self.operands_of(value, Sub).filter(|&(zero, _)| self.func.as_const(zero) == Some(0)).map(|(_, x)| x)
    }

    fn offset_binary(&mut self, op: Binary, x: Value, y: Value, offset: u64) -> Value {
        let rest = self.binary(op, x, y);
        self.binary_imm(Add, rest, offset)
    }

    fn sum(&mut self, ty: Type, x: Value, y: Value) -> Option<Value> {
        for (x, y) in [(x, y), (y, x)] {
            if let Some((minuend, subtrahend)) = self.operands_of(x, Sub) {
                if subtrahend == y {
                    return Some(minuend);
                } else if self.func.as_const(minuend) == Some(0) {
                    return Some(self.binary(Sub, y, subtrahend));
                } else if self.func[minuend].op.is_constant() && self.func[y].op.is_constant() {
                    let both = self.binary(Add, minuend, y);
                    return Some(self.binary(Sub, both, subtrahend));
                }
            }
            if let Some((inner, offset)) = self.lone_offset(x) {
                return Some(self.offset_binary(Add, inner, y, offset));
            }
        }
        self.rotation(Add, ty, x, y)
    }

    fn difference(&mut self, ty: Type, x: Value, y: Value) -> Option<Value> {
        if let Some(constant) = self.func.as_const(y) {
            return Some(self.binary_imm(Add, x, constant.wrapping_neg()));
        }
        if let Op::PtrAdd | Op::Binary(Add) = self.func[x].op
            && let Some(position) = self.func[x].args.iter().position(|&term| term == y)
        {
            return Some(self.func[x].args[1 - position]);
        }
        if let Some([x, y]) = self.offsets_in_slot([x, y]) {
            return Some(self.binary(Sub, x, y));
        }
        if let Some(positive) = self.negative_of(y) {
            return Some(self.binary(Add, x, positive));
        }
        if let Some((minuend, subtrahend)) = self.operands_of(y, Sub)
            && minuend == x
        {
            return Some(subtrahend);
        }
        let parts = |value| self.with_constant(value, Add).unwrap_or((value, 0));
        let ((x_base, x_offset), (y_base, y_offset)) = (parts(x), parts(y));
        if x_base == y_base {
            return Some(self.constant(ty, x_offset.wrapping_sub(y_offset)));
        }
        if let Some((inner, offset)) = self.lone_offset(x) {
            return Some(self.offset_binary(Sub, inner, y, offset));
        }
        if let Some((inner, offset)) = self.lone_offset(y) {
            return Some(self.offset_binary(Sub, x, inner, offset.wrapping_neg()));
        }
        // `x - x / k * k`
        let (quotient, factor) = self.with_constant(y, Mul)?;
        let divides = |&(op, _): &(Binary, Binary)| self.with_constant(quotient, op) == Some((x, factor));
        let (_, remainder) = [(UDiv, URem), (SDiv, SRem)].into_iter().find(divides).filter(|_| factor != 0)?;
        Some(self.binary_imm(remainder, x, factor))
    }

    fn product(&mut self, x: Value, factor: u64) -> Option<Value> {
        if factor == self.ty(x).ones() {
            let zero = self.constant(self.ty(x), 0);
            return Some(self.binary(Sub, zero, x));
        }
        if let Some((inner, count)) = self.with_constant(x, Shl) {
            return Some(self.binary_imm(Mul, inner, factor << (count % u64::from(self.ty(x).lane_bits()))));
        }
        self.scaled_sum(Mul, x, factor)
    }

    /// `(x + c) * k` as `x * k + c * k`, and likewise for a left shift.
    pub(super) fn scaled_sum(&mut self, op: Binary, sum: Value, by: u64) -> Option<Value> {
        let (inner, offset) = self.lone_offset(sum)?;
        let scaled = self.binary_imm(op, inner, by);
        Some(self.binary_imm(Add, scaled, if op == Mul { offset.wrapping_mul(by) } else { offset << by }))
    }

    fn division(&mut self, op: Binary, ty: Type, x: Value, y: Value) -> Option<Value> {
        let (dividend, divisor) = (self.bounds(x), self.bounds(y));
        // Even if the one bit is the sign, the quotient is zero either way.
        let natural = dividend.is_natural() && (divisor.is_natural() || self.is_one_bit(y));
        match op {
            SDiv | SRem if natural => Some(self.binary(if op == SDiv { UDiv } else { URem }, x, y)),
            URem if dividend.unsigned(ty).1 < divisor.unsigned(ty).0 => Some(x),
            // A 64-bit division is several times slower, and has no vector form.
            _ if ty.scalar != Scalar::I64 || self.func.as_const(y).is_some_and(u64::is_power_of_two) => None,
            UDiv | URem if dividend.is_natural() && dividend.max < u32::MAX.into() => {
                // A larger divisor gives the same as any other that exceeds the dividend.
                let exceeds = divisor.fits_signed(32) && dividend.fits_signed(32);
                let y = if exceeds { y } else { self.binary_imm(UMin, y, u32::MAX.into()) };
                Some(self.in_32_bits(op, Convert::ZExt, x, y))
            }
            UDiv | URem if (dividend.bits | divisor.bits) >> 32 == 0 => Some(self.in_32_bits(op, Convert::ZExt, x, y)),
            SDiv | SRem
                if dividend.union(divisor).fits_signed(32)
                    && (dividend.min > i32::MIN.into() || divisor.is_natural()) =>
            {
                Some(self.in_32_bits(op, Convert::SExt, x, y))
            }
            _ => None,
        }
    }

    fn in_32_bits(&mut self, op: Binary, extension: Convert, x: Value, y: Value) -> Value {
        let [x, y] = [x, y].map(|value| self.convert(Convert::Wrap, Scalar::I32, value));
        let narrow = self.binary(op, x, y);
        self.convert(extension, Scalar::I64, narrow)
    }
}
