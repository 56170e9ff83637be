//! Masks: comparing vectors, combining the results, and selecting lanes by them.

use super::Selector;
use crate::inst::{Class, Inst, Length, Operand, Reg, Shape};
use crate::opcodes::*;
use weft_ir::{Binary, Compare, Half, Op, Type, Value};

/// The immediates of `vcmp` and `vpcmp`, for the operands in their order and swapped. Bit 2 inverts either.
fn predicates(op: Compare) -> [i32; 2] {
    match op {
        Compare::Eq | Compare::FEq => [0, 0],
        Compare::Ne | Compare::FNe => [4, 4],
        Compare::SLt | Compare::ULt => [1, 6],
        Compare::SLe | Compare::ULe => [2, 5],
        Compare::FLt => [1, 14],
        Compare::FLe => [2, 13],
    }
}

impl Selector<'_> {
    pub fn mask(&mut self, value: Value) -> Option<Inst> {
        let inst = &self.func[value];
        let (shape, avx512) = (self.shape(inst.ty), self.target.avx512);
        if let Some(compare) = self.as_compare(value) {
            return Some(compare);
        }
        Some(match (inst.op, &inst.args[..]) {
            (Op::Compare(op), &[x, y]) => {
                let inverse = self.compare(op, x, y, true);
                VPXOR.binary(shape, self.vector(inverse), self.repeated(shape, u64::MAX))
            }
            (Op::Binary(Binary::And), &[x, y]) => self.mask_and(shape, x, y),
            (Op::Binary(Binary::Or), &[x, y]) => self.mask_logic([VPOR, KOR], shape, x, y),
            (Op::Binary(Binary::Xor), &[x, y]) if avx512 && self.func.as_const(y) == Some(1) => {
                KNOT.unary(Shape::NARROW, self.reg(x))
            }
            (Op::Binary(Binary::Xor), &[x, y]) => self.mask_logic([VPXOR, KXOR], shape, x, y),
            (Op::Splat, &[x]) => self.spread(x),
            (Op::Widen(_, Half::High), &[x]) if avx512 => {
                let x = self.reg(x);
                self.upper_mask(x)
            }
            (Op::Widen(_, half), &[x]) => VPMOVSXDQ.unary(shape.narrow(), self.half(x, half)),
            (Op::Narrow(_), &[low, high]) if avx512 => {
                KUNPCKBW.binary(shape.of(Length::Y), self.reg(high), self.reg(low))
            }
            (Op::Narrow(_), &[low, high]) => self.wrap(low, high),
            _ => return None,
        })
    }

    /// The upper half of a mask of 32-bit lanes.
    pub fn upper_mask(&mut self, mask: Reg) -> Inst {
        if self.target.avx512 { KSHIFTRW.unary(Shape::NARROW, mask).immediate(8) } else { self.upper_half(mask) }
    }

    pub fn mask_bits(&mut self, mask: Value) -> Inst {
        let shape = self.shape(self.func.ty(mask));
        let (opcode, length) =
            if self.target.avx512 { (KMOV_TO_GENERAL, Length::Scalar) } else { (VMOVMSK, Length::Y) };
        opcode.unary(shape.of(length), self.reg(mask))
    }

    /// A mask of any lane count whose lanes all equal a scalar condition.
    fn spread(&mut self, condition: Value) -> Inst {
        let negated = NEG.nullary(Shape::NARROW).tied(self.reg(condition));
        let bits = self.general(negated);
        if self.target.avx512 {
            return KMOV_FROM_GENERAL.unary(Shape::NARROW, bits);
        }
        VBROADCAST
            .unary(Shape::NARROW.of(self.machine.length), self.vector(VMOV_FROM_GENERAL.unary(Shape::NARROW, bits)))
    }

    fn mask_logic(&mut self, [vector, mask]: [Opcode; 2], shape: Shape, x: Value, y: Value) -> Inst {
        match self.target.avx512 {
            true => mask.binary(Shape::NARROW.of(Length::Y), self.reg(x), self.reg(y)),
            false => self.commuted(vector, shape, x, y),
        }
    }

    fn mask_and(&mut self, shape: Shape, x: Value, y: Value) -> Inst {
        if self.target.avx512 {
            for (mask, other) in [(x, y), (y, x)] {
                if self.is_inner(other)
                    && let Some(compare) = self.as_compare(other)
                {
                    return compare.masked(self.reg(mask));
                }
            }
        }
        match self.negation_first(x, y) {
            Some((x, y)) if self.target.avx512 => {
                KANDN.binary(Shape::NARROW.of(Length::Y), self.negation(x), self.reg(y))
            }
            Some((x, y)) => VPANDN.binary(shape, self.negation(x), self.whole(y)),
            None => self.mask_logic([VPAND, KAND], shape, x, y),
        }
    }

    /// Whether AVX2 has only the inverse of this comparison.
    fn lacks(&self, op: Compare, x: Value) -> bool {
        let unsigned = if self.func.ty(x).lane_bits() == 64 { Compare::ULe } else { Compare::ULt };
        !self.target.avx512 && [Compare::Ne, Compare::SLe, unsigned].contains(&op)
    }

    /// The one comparison that yields `value`, which is a comparison or its complement.
    fn as_compare(&mut self, value: Value) -> Option<Inst> {
        let inner = self.complement(value).filter(|&inner| self.is_inner(inner));
        let inst = &self.func[inner.unwrap_or(value)];
        let Op::Compare(op) = inst.op else { return None };
        let exists = self.target.avx512 || op.is_float() || self.lacks(op, inst.args[0]) == inner.is_some();
        exists.then(|| self.compare(op, inst.args[0], inst.args[1], inner.is_some()))
    }

    /// Whether the complement of `mask` is cheaper than it is.
    pub fn is_negated(&self, mask: Value) -> bool {
        match self.func[mask].op {
            Op::Compare(op) => self.is_inner(mask) && self.lacks(op, self.func[mask].args[0]),
            _ => self.complement(mask).is_some(),
        }
    }

    /// The two masks with one that is negated first, if either is.
    pub fn negation_first(&self, x: Value, y: Value) -> Option<(Value, Value)> {
        [(x, y), (y, x)].into_iter().find(|pair| self.is_negated(pair.0))
    }

    /// The complement of a mask that is negated.
    pub fn negation(&mut self, mask: Value) -> Reg {
        let inst = &self.func[mask];
        let Op::Compare(op) = inst.op else { return self.reg(inst.args[0]) };
        let inverse = self.compare(op, inst.args[0], inst.args[1], true);
        self.vector(inverse)
    }

    /// Compares vectors, or scalar floats. With AVX2, an integer comparison is inverted exactly if it is lacking.
    pub fn compare(&mut self, op: Compare, x: Value, y: Value, inverted: bool) -> Inst {
        let shape = self.shape(self.func.ty(x));
        let opcode = match (op, self.target.avx512) {
            (_, true) if op.is_float() => VCMP_TO_MASK,
            (_, false) if op.is_float() => VCMP,
            (_, false) => return self.compare_integers(op, shape, x, y),
            (Compare::Eq | Compare::Ne, _) if self.func.as_const(y) == Some(0) => {
                let opcode = if (op == Compare::Ne) != inverted { VPTESTM } else { VPTESTNM };
                return match self.inner_binary(x, Binary::And) {
                    Some((x, y)) => self.commuted(opcode, shape, x, y),
                    None => opcode.binary(shape, self.reg(x), self.reg(x)),
                };
            }
            (Compare::ULt | Compare::ULe, _) => VPCMPU,
            _ => VPCMP,
        };
        let swap = self.prefers_memory(x, y);
        let inst = if swap { self.ordered(opcode, shape, y, x) } else { self.ordered(opcode, shape, x, y) };
        inst.immediate(predicates(op)[usize::from(swap)] ^ if inverted { 4 } else { 0 })
    }

    /// With AVX2's "equal" and "greater": the comparison, or the inverse of one that is lacking.
    fn compare_integers(&mut self, op: Compare, shape: Shape, x: Value, y: Value) -> Inst {
        let (equal, greater) = (VPCMPEQ[usize::from(shape.wide)], VPCMPGT[usize::from(shape.wide)]);
        // Both `x < y` and the inverse of `y <= x` are `high > low`.
        let (high, low) = if matches!(op, Compare::SLt | Compare::ULt) { (y, x) } else { (x, y) };
        match op {
            Compare::Eq | Compare::Ne => self.commuted(equal, shape, x, y),
            Compare::SLt | Compare::SLe => self.ordered(greater, shape, high, low),
            _ if shape.wide => {
                let sign = self.repeated(shape, 1 << 63);
                let [high, low] = [high, low].map(|value| VPXOR.binary(shape, self.reg(value), sign));
                greater.binary(shape, self.vector(high), self.vector(low))
            }
            // `high <= low`, by whether an extreme equals the operand that is not a constant.
            _ => {
                let (opcode, kept, other) =
                    if self.is_in_memory(high) { (VPMAXU, low, high) } else { (VPMINU, high, low) };
                let extreme = self.ordered(opcode, shape, kept, other);
                equal.binary(shape, self.vector(extreme), self.reg(kept))
            }
        }
    }

    /// A `Select` of floats or vectors.
    pub fn blend(&mut self, condition: Value, x: Value, y: Value) -> Option<Inst> {
        let ty = self.func.ty(x);
        let (shape, is_zero) = (self.shape(ty), |this: &Self, value| this.func.as_const(value) == Some(0));
        if self.func.ty(condition) == Type::BOOL {
            let (mask, length) =
                (self.scalar_mask(condition, ty), if ty.is_vector() { shape.length } else { Length::X });
            let (x, y) = (self.reg(x), self.reg(y));
            return Some(self.blend_by(mask, shape.of(length), x.into(), y));
        }
        if !self.target.avx512
            && let Some((count, one)) = self.inner_binary(x, Binary::Add)
            && (count, self.func.as_const(one)) == (y, Some(1))
        {
            return Some(VPSUB.binary(shape, self.reg(y), self.reg(condition)));
        }
        let swap = self.is_negated(condition) && !self.is_maskable(x, y);
        let (mask, x, y) = if swap { (self.negation(condition), y, x) } else { (self.reg(condition), x, y) };
        Some(if self.is_maskable(x, y) {
            let inst = self.lanewise(self.peel(x), Some(y))?;
            match inst.tied {
                Some(_) => inst.masked(mask),
                None if is_zero(self, y) => inst.zero_masked(mask),
                None => inst.tied(self.reg(y)).masked(mask),
            }
        } else if self.target.avx512 && is_zero(self, y) {
            VLOAD.unary(shape, self.whole(x)).zero_masked(mask)
        } else if !self.target.avx512 && is_zero(self, y) {
            VPAND.binary(shape, mask, self.whole(x))
        } else if !self.target.avx512 && is_zero(self, x) {
            VPANDN.binary(shape, mask, self.whole(y))
        } else {
            let (x, y) = (self.operand(x), self.reg(y));
            self.blend_by(mask, shape, x, y)
        })
    }

    pub fn blend_by(&self, mask: Reg, shape: Shape, if_set: Operand, if_clear: Reg) -> Inst {
        (if mask.class() == Class::Mask { VPBLENDM } else { VBLENDV }).binary(shape, if_clear, if_set).masked(mask)
    }

    /// A scalar condition as a mask for values of type `ty`.
    fn scalar_mask(&mut self, condition: Value, ty: Type) -> Reg {
        let inst = &self.func[condition];
        let mask = match inst.op {
            Op::Compare(op) if !ty.is_vector() && self.func.ty(inst.args[0]) == ty && self.is_local(condition) => {
                self.compare(op, inst.args[0], inst.args[1], false)
            }
            _ if self.target.avx512 && !ty.is_vector() => KMOV_FROM_GENERAL.unary(Shape::NARROW, self.reg(condition)),
            _ => self.spread(condition),
        };
        self.temporary(self.mask_class(), mask)
    }
}
