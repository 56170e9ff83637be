//! Vectors of `i8` and `i16`, and their masks.
//!
//! What treats a register as a whole is the same for all lanes, and is left to the other modules: bitwise operations,
//! plain loads and stores, and logic on masks.

use super::Selector;
use super::constants::zero;
use super::shuffle::Lanes;
use crate::Wide;
use crate::inst::{Format, Inst, Length, Reg};
use crate::opcodes::narrow::*;
use crate::opcodes::{Opcode, VPAND, VPANDN, VPSHUFB, VSTORE};
use weft_ir::analysis::largest;
use weft_ir::{Binary, Convert, Function, Half, NonWrapping, Op, Scalar, Type, Value, Width};

/// Which of a [`Pair`] a type takes, if it has narrow lanes or is a mask for such.
pub fn narrow_size(target: Wide, ty: Type) -> Option<usize> {
    let register_bytes = if target.avx512 { 64 } else { 32 };
    match ty.scalar {
        Scalar::I8 => Some(0),
        Scalar::I16 => Some(1),
        Scalar::Bool => [register_bytes, register_bytes / 2].iter().position(|&lanes| lanes == ty.lanes),
        _ => None,
    }
}

/// The instruction for an operation on two registers, if there is one.
fn arithmetic(op: Op, size: usize) -> Option<Opcode> {
    let pair = match op {
        Op::Binary(Binary::Add) => VPADD,
        Op::Binary(Binary::Sub) => VPSUB,
        Op::Binary(Binary::SMin) => VPMINS,
        Op::Binary(Binary::SMax) => VPMAXS,
        Op::Binary(Binary::UMin) => VPMINU,
        Op::Binary(Binary::UMax) => VPMAXU,
        Op::NonWrapping(NonWrapping::SAddSat) => VPADDS,
        Op::NonWrapping(NonWrapping::UAddSat) => VPADDUS,
        Op::NonWrapping(NonWrapping::SSubSat) => VPSUBS,
        Op::NonWrapping(NonWrapping::USubSat) => VPSUBUS,
        Op::NonWrapping(NonWrapping::UAverageUp) => VPAVG,
        Op::Binary(Binary::Mul) if size == 1 => return Some(VPMULLW),
        Op::Binary(Binary::SMulHi) if size == 1 => return Some(VPMULHW),
        Op::Binary(Binary::UMulHi) if size == 1 => return Some(VPMULHUW),
        _ => return None,
    };
    Some(pair[size])
}

/// `x`, if the value is the signed number `x` clamped to this range.
fn unclamped(func: &Function, value: Value, (least, greatest): (i128, i128)) -> Option<Value> {
    let limited = |value: Value, op: Binary, limit: i128| match (func[value].op, &func[value].args[..]) {
        (Op::Binary(own), &[x, y]) if own == op && func.as_signed(y).map(i128::from) == Some(limit) => Some(x),
        _ => None,
    };
    let lowered =
        limited(value, Binary::SMin, greatest).or(limited(value, Binary::UMin, greatest).filter(|_| least == 0));
    match lowered {
        Some(raised) => limited(raised, Binary::SMax, least),
        None => limited(limited(value, Binary::SMax, least)?, Binary::SMin, greatest),
    }
}

/// Whether selection handles an instruction on narrow lanes, of those that a target may refuse.
pub fn supports(target: Wide, func: &Function, value: Value) -> bool {
    match func[value].op {
        Op::MaskedLoad(_) | Op::MaskedStore(_) => target.avx512,
        Op::Compare(_) => true,
        Op::Shuffle(_) | Op::Permute => target.byte_permutes,
        op => arithmetic(op, usize::from(func.ty(value).scalar == Scalar::I16)).is_some(),
    }
}

impl Selector<'_> {
    pub fn narrow_size(&self, value: Value) -> Option<usize> {
        narrow_size(self.target, self.func.ty(value))
    }

    /// The instruction for `value`, if narrow lanes make a difference to it.
    pub fn on_narrow_lanes(&mut self, value: Value) -> Option<Inst> {
        let func = self.func;
        let weft_ir::Inst { op, ty, ref args, .. } = func[value];
        let yields_another_size =
            matches!(op, Op::Widen(..) | Op::MaskBits | Op::DotPairs | Op::DotQuads | Op::SumDistances);
        let source = if yields_another_size { func.ty(args[0]) } else { func.data_type(value) };
        let size = narrow_size(self.target, source)?;
        let (format, avx512) = (self.format(source), self.target.avx512);
        let count = |y: Value| func.as_const(y).map(|count| count as i32 & 15);
        Some(match (op, &args[..]) {
            (Op::MaskBits, &[mask]) => self.narrow_mask_bits(mask, size),
            (Op::Widen(_, Half::High), &[x]) if ty.is_bool() && avx512 => {
                KSHIFTRQ.unary(Format::BITS32, self.reg(x)).immediate(ty.lanes.into())
            }
            (Op::Widen(op, half), &[x]) => {
                (if op == Convert::ZExt { VPMOVZX } else { VPMOVSX })[size].unary(format, self.half(x, half))
            }
            (Op::Narrow(_), &[low, high]) if ty.is_bool() && avx512 => {
                KUNPCK[size].binary(format.with_length(Length::Ymm), self.reg(high), self.reg(low))
            }
            (Op::Narrow(_), &[low, high]) if ty.is_bool() => {
                let (low, high) = (self.reg(low), self.reg(high));
                self.pack_in_order(VPACKSS[size], low, high)
            }
            (Op::Narrow(_), &[low, high]) if let [Some(low), Some(high)] = [low, high].map(|x| self.narrowed(x)) => {
                self.pack_quarters([low[0], low[1], high[0], high[1]])
            }
            (Op::Narrow(_), &[low, high]) => self.pack_halves(low, high, size),
            _ if ty.is_bool() => return None,
            (Op::DotPairs, &[x, y]) => self.commuted(VPMADDWD, format, x, y),
            // Adding to a sum in the same instruction would make a loop wait for each product.
            (Op::DotQuads, &[x, y]) => {
                let zeros = self.vector(zero());
                self.ordered(VPDPBUSD, format, x, y).tied(zeros)
            }
            (Op::SumDistances, &[x, y]) => self.commuted(VPSADBW, format, x, y),
            (Op::Binary(Binary::AShr), &[x, y]) if let Some(address) = self.raised_bytes(x, y) => {
                VPMOVSX[0].unary(format, self.address(address))
            }
            (Op::Binary(Binary::Shl), &[x, y]) if count(y) == Some(1) => {
                VPADD[size].binary(format, self.reg(x), self.reg(x))
            }
            (Op::Binary(Binary::Shl), &[x, y]) => VPSLLW.unary(format, self.reg(x)).immediate(count(y)?),
            (Op::Binary(Binary::LShr), &[x, y]) => VPSRLW.unary(format, self.reg(x)).immediate(count(y)?),
            (Op::Binary(Binary::AShr), &[x, y]) => VPSRAW.unary(format, self.reg(x)).immediate(count(y)?),
            (Op::Binary(Binary::Sub) | Op::NonWrapping(NonWrapping::SSubSat | NonWrapping::USubSat), &[x, y]) => {
                self.ordered(arithmetic(op, size)?, format, x, y)
            }
            (Op::Binary(_) | Op::NonWrapping(_), &[x, y]) => self.commuted(arithmetic(op, size)?, format, x, y),
            (Op::PickBytes, &[table, indices]) => self.ordered(VPSHUFB, format, table, indices),
            (Op::Permute, &[table, indices]) => self.ordered(VPERM[size], format, indices, table),
            (Op::Shuffle(pattern), &[x, y]) => {
                let indices = self.table(ty.lane_bytes(), func[pattern].iter().copied());
                match x == y {
                    true => VPERM[size].binary(format, indices, self.reg(x)),
                    false => self.ordered(VPERMI2[size], format, x, y).tied(indices),
                }
            }
            (Op::Select, &[condition, x, y]) => self.narrow_blend(condition, x, y, size),
            _ => self.narrow_access(value, size)?,
        })
    }

    fn narrow_access(&mut self, value: Value, size: usize) -> Option<Inst> {
        let weft_ir::Inst { op, ref args, .. } = self.func[value];
        let (format, converts) = (self.format(self.func.data_type(value)), op.access()?.width != Width::Full);
        Some(match (op, &args[..]) {
            (Op::Load(_), &[address]) if converts => VPMOVZX[0].unary(format, self.address(address)),
            (Op::MaskedLoad(_), &[address, mask]) => {
                let opcode = if converts { VPMOVZX[0] } else { VMOVDQU[size] };
                opcode.unary(format, self.address(address)).zero_masked(self.reg(mask))
            }
            (Op::Store(_), &[address, stored]) if converts && self.target.avx512 => {
                VPMOVWB.binary(format, self.reg(stored), self.address(address))
            }
            (Op::Store(_), &[address, stored]) if converts => {
                let packed = self.pack_halves(stored, stored, 0);
                VSTORE.binary(format.with_length(Length::Xmm), self.vector(packed), self.address(address))
            }
            (Op::MaskedStore(_), &[address, mask, stored]) => {
                let opcode = if converts { VPMOVWB } else { VMOVDQU_STORE[size] };
                opcode.binary(format, self.reg(stored), self.address(address)).masked(self.reg(mask))
            }
            _ => return None,
        })
    }

    fn narrow_blend(&mut self, condition: Value, x: Value, y: Value, size: usize) -> Inst {
        let format = self.format(self.func.ty(x));
        let (mask, x, y) =
            if self.is_negated(condition) { (self.negation(condition), y, x) } else { (self.reg(condition), x, y) };
        match [x, y].map(|arm| self.func.as_const(arm) == Some(0)) {
            _ if self.target.avx512 => self.ordered(VPBLENDM[size], format, y, x).masked(mask),
            [_, true] => VPAND.binary(format, mask, self.reg_or_memory(x)),
            [true, _] => VPANDN.binary(format, mask, self.reg_or_memory(y)),
            _ => self.ordered(VPBLENDVB, format, y, x).masked(mask),
        }
    }

    fn narrow_mask_bits(&mut self, mask: Value, size: usize) -> Inst {
        let (mask, format) = (self.reg(mask), Format::BITS32);
        if self.target.avx512 {
            return KMOV_TO_GENERAL[size].unary(format, mask);
        } else if size == 0 {
            return VPMOVMSKB.unary(format.with_length(Length::Ymm), mask);
        }
        let (format, upper) = (format.with_length(Length::Xmm), self.vector(self.upper_half(mask)));
        VPMOVMSKB.unary(format, self.vector(VPACKSS[0].binary(format, mask, upper)))
    }

    /// The address of the bytes, if shifting `raised` right by `count` extends the signs of bytes that are loaded as shorts.
    fn raised_bytes(&self, raised: Value, count: Value) -> Option<Value> {
        let (loaded, raised_by) = self.foldable_binary(raised, Binary::Shl)?;
        let is_extension = raised_by == count && self.func.as_const(count) == Some(8);
        self.movable_load_of(loaded, Width::Byte).filter(|_| is_extension && self.is_foldable(loaded))
    }

    /// The lower halves of the lanes of two vectors. Packing saturates, so it takes the place of a clamp to their range.
    fn pack_halves(&mut self, low: Value, high: Value, size: usize) -> Inst {
        for (opcode, signed) in [(VPACKUS[size], false), (VPACKSS[size], true)] {
            let range = [Type::I8, Type::I16][size].range(signed);
            if let [Some(low), Some(high)] = [low, high].map(|half| unclamped(self.func, half, range)) {
                let (low, high) = (self.reg(low), self.reg(high));
                return self.pack_in_order(opcode, low, high);
            }
        }
        let bits = 8 << size;
        let first = self.low_bits(low, bits);
        let second = if high == low { first } else { self.low_bits(high, bits) };
        self.pack_in_order(VPACKUS[size], first, second)
    }

    /// The two vectors of words that `value` is the shorts of, if nothing else needs those.
    fn narrowed(&self, value: Value) -> Option<[Value; 2]> {
        let weft_ir::Inst { op, ty, ref args, .. } = self.func[value];
        (matches!(op, Op::Narrow(_)) && ty.scalar == Scalar::I16 && self.is_foldable(value)).then(|| [args[0], args[1]])
    }

    /// The low bytes of four vectors of words. Both rounds of packing share one shuffle.
    fn pack_quarters(&mut self, quarters: [Value; 4]) -> Inst {
        let without_clamp = |signed: bool| {
            let [a, b, c, d] = quarters.map(|quarter| unclamped(self.func, quarter, Type::I8.range(signed)));
            Some((signed, [a?, b?, c?, d?]))
        };
        let (to_bytes, words) = match without_clamp(false).or_else(|| without_clamp(true)) {
            Some((signed, sources)) => (if signed { VPACKSS[0] } else { VPACKUS[0] }, sources.map(|x| self.reg(x))),
            None => (VPACKUS[0], quarters.map(|quarter| self.low_bits(quarter, 8))),
        };
        let format = Format::BITS32.with_length(self.length());
        let [low, high] = [0, 2].map(|first| self.vector(VPACKSS[1].binary(format, words[first], words[first + 1])));
        let packed = self.vector(to_bytes.binary(format, low, high));
        let groups = self.length().bytes() as u8 / 16;
        let lanes: Lanes = (0..4).flat_map(|quarter| (0..groups).map(move |group| 4 * group + quarter)).collect();
        self.rearrange(&lanes, packed, packed)
    }

    /// A vector with only so many low bits of each lane, so that packing it does not saturate.
    fn low_bits(&mut self, value: Value, bits: u32) -> Reg {
        let (ty, whole) = (self.func.ty(value), self.reg(value));
        if largest(self.func, value) >> bits == 0 {
            return whole;
        }
        let format = self.format(ty);
        let low = self.splat_constant(format, if ty.scalar == Scalar::I16 { 0x00FF_00FF } else { (1 << bits) - 1 });
        self.vector(VPAND.binary(format, whole, low))
    }

    /// Packing takes 64 bits from each register in turn, so a shuffle follows it.
    fn pack_in_order(&mut self, opcode: Opcode, low: Reg, high: Reg) -> Inst {
        let packed = self.vector(opcode.binary(Format::BITS32.with_length(self.length()), low, high));
        let groups = self.length().bytes() as u8 / 16;
        let words_of = |side: u8| (0..groups).flat_map(move |group| [0, 1].map(|word| 4 * group + 2 * side + word));
        self.rearrange(&words_of(0).chain(words_of(1)).collect::<Lanes>(), packed, packed)
    }
}
