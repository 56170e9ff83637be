//! Masks: comparing vectors, and combining the results.
//!
//! AVX2 compares integers only for "equal" and "greater". `x != y` is then `x == y` and an inversion, but most users
//! can absorb that: `and` becomes `andn`, and a select exchanges its values. A mask is called *negated* here if its
//! complement is the cheaper to compute.

use super::Selector;
use crate::inst::{Format, Inst, Length, Reg};
use crate::opcodes::*;
use weft_ir::{Binary, Compare, Half, Op, Value};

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
        let (format, avx512) = (self.format(inst.ty), self.target.avx512);
        if let Some(compare) = self.as_compare(value) {
            return Some(compare);
        }
        Some(match (inst.op, &inst.args[..]) {
            (Op::Compare(op), &[x, y]) => {
                let inverse = self.compare(op, x, y, true);
                VPXOR.binary(format, self.vector(inverse), self.splat_constant(format, u64::MAX))
            }
            (Op::Binary(Binary::And), &[x, y]) => self.mask_and(format, x, y),
            (Op::Binary(Binary::Or), &[x, y]) => self.mask_logic([VPOR, KOR], format, x, y),
            (Op::Binary(Binary::Xor), &[x, y]) if avx512 && self.func.as_const(y) == Some(1) => {
                KNOT.unary(Format::BITS32, self.reg(x))
            }
            (Op::Binary(Binary::Xor), &[x, y]) => self.mask_logic([VPXOR, KXOR], format, x, y),
            (Op::Splat, &[x]) => self.splat_condition(x),
            (Op::Widen(_, Half::High), &[x]) if avx512 => {
                let x = self.reg(x);
                self.upper_mask(x)
            }
            (Op::Widen(_, half), &[x]) => VPMOVSXDQ.unary(format.with_32_bit_lanes(), self.half(x, half)),
            (Op::Narrow(_), &[low, high]) if avx512 => {
                KUNPCKBW.binary(format.with_length(Length::Ymm), self.reg(high), self.reg(low))
            }
            (Op::Narrow(_), &[low, high]) => self.wrap(low, high),
            _ => return None,
        })
    }

    /// The upper half of a mask of 32-bit lanes.
    pub fn upper_mask(&mut self, mask: Reg) -> Inst {
        if self.target.avx512 { KSHIFTRW.unary(Format::BITS32, mask).immediate(8) } else { self.upper_half(mask) }
    }

    pub fn mask_bits(&mut self, mask: Value) -> Inst {
        let format = self.format(self.func.ty(mask));
        let (opcode, length) =
            if self.target.avx512 { (KMOV_TO_GENERAL, Length::Scalar) } else { (VMOVMSK, Length::Ymm) };
        opcode.unary(format.with_length(length), self.reg(mask))
    }

    /// A mask with a scalar condition in every lane.
    pub fn splat_condition(&mut self, condition: Value) -> Inst {
        let negated = NEG.nullary(Format::BITS32).tied(self.reg(condition));
        let bits = self.general(negated);
        if self.target.avx512 {
            return KMOV_FROM_GENERAL.unary(Format::BITS32, bits);
        }
        VBROADCAST.unary(
            Format::BITS32.with_length(self.machine.length),
            self.vector(VMOV_FROM_GENERAL.unary(Format::BITS32, bits)),
        )
    }

    fn mask_logic(&mut self, [vector, mask]: [Opcode; 2], format: Format, x: Value, y: Value) -> Inst {
        match self.target.avx512 {
            true => mask.binary(Format::BITS32.with_length(Length::Ymm), self.reg(x), self.reg(y)),
            false => self.commuted(vector, format, x, y),
        }
    }

    fn mask_and(&mut self, format: Format, x: Value, y: Value) -> Inst {
        if self.target.avx512 {
            for (mask, other) in [(x, y), (y, x)] {
                if self.is_foldable(other)
                    && let Some(compare) = self.as_compare(other)
                {
                    return compare.masked(self.reg(mask));
                }
            }
        }
        match self.negation_first(x, y) {
            Some((x, y)) if self.target.avx512 => {
                KANDN.binary(Format::BITS32.with_length(Length::Ymm), self.negation(x), self.reg(y))
            }
            Some((x, y)) => VPANDN.binary(format, self.negation(x), self.reg_or_memory(y)),
            None => self.mask_logic([VPAND, KAND], format, x, y),
        }
    }

    /// Whether this is AVX2, and it can compute only the inverse of this comparison.
    fn has_only_inverse(&self, op: Compare, x: Value) -> bool {
        let unsigned = if self.func.ty(x).lane_bits() == 64 { Compare::ULe } else { Compare::ULt };
        !self.target.avx512 && [Compare::Ne, Compare::SLe, unsigned].contains(&op)
    }

    /// One instruction for `value`, if that is a comparison or the complement of one, and the CPU has it.
    fn as_compare(&mut self, value: Value) -> Option<Inst> {
        let inner = self.complement(value).filter(|&inner| self.is_foldable(inner));
        let inst = &self.func[inner.unwrap_or(value)];
        let Op::Compare(op) = inst.op else { return None };
        let exists = self.target.avx512 || op.is_float() || self.has_only_inverse(op, inst.args[0]) == inner.is_some();
        exists.then(|| self.compare(op, inst.args[0], inst.args[1], inner.is_some()))
    }

    /// Whether the complement of `mask` is cheaper to compute than it is.
    pub fn is_negated(&self, mask: Value) -> bool {
        match self.func[mask].op {
            Op::Compare(op) => self.is_foldable(mask) && self.has_only_inverse(op, self.func[mask].args[0]),
            _ => self.complement(mask).is_some(),
        }
    }

    /// If either mask is negated, the two with that one first.
    pub fn negation_first(&self, x: Value, y: Value) -> Option<(Value, Value)> {
        [(x, y), (y, x)].into_iter().find(|pair| self.is_negated(pair.0))
    }

    /// The complement of a negated mask, in a register.
    pub fn negation(&mut self, mask: Value) -> Reg {
        let inst = &self.func[mask];
        let Op::Compare(op) = inst.op else { return self.reg(inst.args[0]) };
        let inverse = self.compare(op, inst.args[0], inst.args[1], true);
        self.vector(inverse)
    }

    /// Compares vectors, or scalar floats. For integers on AVX2, `inverted` must be set exactly if the CPU has only the
    /// inverse.
    pub fn compare(&mut self, op: Compare, x: Value, y: Value, inverted: bool) -> Inst {
        let format = self.format(self.func.ty(x));
        let opcode = match (op, self.target.avx512) {
            (_, true) if op.is_float() => VCMP_TO_MASK,
            (_, false) if op.is_float() => VCMP,
            (_, false) => return self.compare_integers(op, format, x, y),
            (Compare::ULt | Compare::ULe, _) if let Some(size) = self.narrow_size(x) => narrow::VPCMPU[size],
            _ if let Some(size) = self.narrow_size(x) => narrow::VPCMP[size],
            (Compare::Eq | Compare::Ne, _) if self.func.as_const(y) == Some(0) => {
                let opcode = if (op == Compare::Ne) != inverted { VPTESTM } else { VPTESTNM };
                return match self.foldable_binary(x, Binary::And) {
                    Some((x, y)) => self.commuted(opcode, format, x, y),
                    None => opcode.binary(format, self.reg(x), self.reg(x)),
                };
            }
            (Compare::ULt | Compare::ULe, _) => VPCMPU,
            _ => VPCMP,
        };
        let swap = self.prefers_memory(x, y);
        let inst = if swap { self.ordered(opcode, format, y, x) } else { self.ordered(opcode, format, x, y) };
        inst.immediate(predicates(op)[usize::from(swap)] ^ if inverted { 4 } else { 0 })
    }

    /// The comparison or its inverse, whichever AVX2 has.
    fn compare_integers(&mut self, op: Compare, format: Format, x: Value, y: Value) -> Inst {
        let [equal, greater, minimum, maximum] = match self.narrow_size(x) {
            Some(size) => [narrow::VPCMPEQ, narrow::VPCMPGT, narrow::VPMINU, narrow::VPMAXU].map(|pair| pair[size]),
            None => [VPCMPEQ[usize::from(format.is_64_bit)], VPCMPGT[usize::from(format.is_64_bit)], VPMINU, VPMAXU],
        };
        // Both `x < y` and the inverse of `y <= x` are `high > low`.
        let (high, low) = if matches!(op, Compare::SLt | Compare::ULt) { (y, x) } else { (x, y) };
        match op {
            Compare::Eq | Compare::Ne => self.commuted(equal, format, x, y),
            Compare::SLt | Compare::SLe => self.ordered(greater, format, high, low),
            _ if format.is_64_bit => {
                let sign = self.splat_constant(format, 1 << 63);
                let [high, low] = [high, low].map(|value| VPXOR.binary(format, self.reg(value), sign));
                greater.binary(format, self.vector(high), self.vector(low))
            }
            // There is no unsigned comparison, but `high <= low` if `min(high, low) == high`, or likewise with `max`.
            _ => {
                let (opcode, kept, other) =
                    if self.is_in_memory(high) { (maximum, low, high) } else { (minimum, high, low) };
                let extreme = self.ordered(opcode, format, kept, other);
                equal.binary(format, self.vector(extreme), self.reg(kept))
            }
        }
    }
}
