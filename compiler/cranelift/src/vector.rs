//! Instructions on 128-bit vectors, in the shapes that Cranelift lowers to few machine instructions.

use crate::machine::Machine;
use crate::translate::{MEMORY, Translator, binary_opcode, clif_type};
use cranelift_codegen::ir::types::{F32X4, F64X2, I8X16, I16X8, I32, I32X4, I64, I64X2};
use cranelift_codegen::ir::{self as clif, InstBuilder, Opcode};
use weft_ir::*;

pub fn supports(machine: &Machine, func: &Function, inst: Value) -> bool {
    use Binary::*;
    let Inst { op, ty, ref args, .. } = func[inst];
    let words = ty.lanes == 4;
    match op {
        Op::Unary(Unary::Floor | Unary::Ceil | Unary::Trunc | Unary::Nearest) => machine.has_rounding,
        Op::Unary(_) => ty.is_float(),
        Op::Binary(Shl | LShr | AShr) => matches!(func[args[1]].op, Op::Const(_) | Op::Splat),
        Op::Binary(SMulHi | UMulHi) => words,
        Op::Binary(SMin | SMax | UMin | UMax) => ty.lane_bits() < 64,
        Op::Binary(Mul) => ty.scalar != Scalar::I8,
        Op::NonWrapping(op) => non_wrapping_opcode(op).is_some(),
        Op::Binary(Rotl) => machine.has_byte_shuffle && func.as_const(args[1]).is_some_and(|count| count % 8 == 0),
        Op::Binary(op) => !matches!(op, SDiv | UDiv | SRem | URem | FMin | FMax),
        Op::Fma => machine.has_fma,
        // The legalizer's forms show their negation, which a later select or branch absorbs.
        Op::Compare(op) => op.is_float() || matches!(op, Compare::Eq | Compare::SLt) || !machine.is_x86,
        Op::Select => func.ty(args[0]).is_vector(),
        Op::Convert(Convert::Bitcast | Convert::SToF) => true,
        Op::Convert(Convert::UToF | Convert::FToSOrMin) => words || !machine.is_x86,
        Op::Load(_) | Op::Splat | Op::Extract(_) | Op::Insert(_) | Op::Any | Op::MaskBits => true,
        Op::Store(access) => access.width == Width::Full || machine.has_byte_shuffle,
        Op::Shuffle(_) => machine.has_byte_shuffle || args[0] == args[1],
        Op::Permute => machine.has_byte_shuffle && !ty.is_narrow(),
        Op::Convert(Convert::FToS | Convert::FToU) => !machine.is_x86,
        Op::Widen(Convert::FToS | Convert::FToU, _) => false,
        Op::Widen(op, _) => !matches!(op, Convert::UToF | Convert::FToSOrMin | Convert::FToUOrMax),
        Op::Narrow(Convert::FToSOrMin) => machine.is_x86,
        Op::Narrow(op) => matches!(op, Convert::Bitcast | Convert::Wrap | Convert::FRound),
        _ => false,
    }
}

fn non_wrapping_opcode(op: NonWrapping) -> Option<Opcode> {
    Some(match op {
        NonWrapping::SAddSat => Opcode::SaddSat,
        NonWrapping::UAddSat => Opcode::UaddSat,
        NonWrapping::SSubSat => Opcode::SsubSat,
        NonWrapping::USubSat => Opcode::UsubSat,
        NonWrapping::UAverageUp => Opcode::AvgRound,
        NonWrapping::SAverage | NonWrapping::UAverage | NonWrapping::SAverageUp => return None,
    })
}

impl Translator<'_> {
    pub fn vector(&mut self, inst: &Inst) -> Result<Option<clif::Value>, String> {
        let ty = clif_type(inst.ty);
        Ok(Some(match inst.op {
            Op::Binary(op) => self.vector_binary(op, inst)?,
            Op::NonWrapping(op) if let Some(opcode) = non_wrapping_opcode(op) => {
                let [x, y] = self.operands(inst);
                self.binary(opcode, x, y)
            }
            Op::Select => self.blend(inst),
            Op::Reinterpret => {
                let [x] = self.operands(inst);
                self.bitcast(ty, x)
            }
            Op::PickBytes => self.pick_bytes(inst),
            Op::Convert(Convert::FToSOrMin) if self.machine.is_x86 => {
                let [x] = self.operands(inst);
                self.x86_truncate(x)
            }
            Op::Load(access) => {
                let [address] = self.operands(inst);
                self.vector_load(access.width, ty, address)
            }
            Op::Store(access) => {
                let [address, value] = self.operands(inst);
                let value = self.pack(access.width, value);
                self.ins().store(MEMORY, value, address, 0);
                return Ok(None);
            }
            Op::Splat => {
                let [x] = self.operands(inst);
                let lane = if inst.ty.is_bool() { self.ins().bmask(ty.lane_type(), x) } else { x };
                self.ins().splat(ty, lane)
            }
            Op::Extract(lane) => {
                let [x] = self.operands(inst);
                self.ins().extractlane(x, lane as u8)
            }
            Op::Insert(lane) => {
                let [x, item] = self.operands(inst);
                self.ins().insertlane(x, item, lane as u8)
            }
            Op::Shuffle(pattern) => {
                let (func, [x, y]) = (self.func, self.operands(inst));
                self.shuffle(ty, x, y, &func[pattern])
            }
            Op::Permute => self.permute(inst),
            Op::Any => {
                let [mask] = self.operands(inst);
                self.ins().vany_true(mask)
            }
            Op::MaskBits => {
                let [mask] = self.operands(inst);
                self.ins().vhigh_bits(I64, mask)
            }
            Op::Widen(op, half) => {
                let [x] = self.operands(inst);
                self.widen(op, half, x)
            }
            Op::Narrow(op) => {
                let halves = self.operands(inst);
                self.narrow(op, ty, halves)
            }
            _ => self.arithmetic(inst)?,
        }))
    }

    fn vector_binary(&mut self, op: Binary, inst: &Inst) -> Result<clif::Value, String> {
        let (func, right) = (self.func, inst.args[1]);
        Ok(match (op, binary_opcode(op)) {
            (Binary::Shl | Binary::LShr | Binary::AShr, Some(opcode)) => {
                let [x] = self.operands(inst);
                let count = match func.as_const(right) {
                    Some(count) => self.constant(Type::I32, |_| count % u64::from(inst.ty.lane_bits())),
                    None if func[right].op == Op::Splat => self.value(func[right].args[0]),
                    // A splat that has since become something else, such as a block's parameter.
                    None => {
                        let counts = self.value(right);
                        self.ins().extractlane(counts, 0)
                    }
                };
                self.binary(opcode, x, count)
            }
            (Binary::Rotl, _) if let Some(count) = func.as_const(right) => {
                let ([x], size) = (self.operands(inst), inst.ty.lane_bytes() as usize);
                let source = |byte: usize| byte - byte % size + byte.wrapping_sub(count as usize / 8) % size;
                let bytes = self.shuffle_bytes(x, x, source);
                self.bitcast(clif_type(inst.ty), bytes)
            }
            // As `bnot`, it becomes part of an `and` that uses it.
            (Binary::Xor, _) if func.as_const(right) == Some(inst.ty.ones()) => {
                let [x] = self.operands(inst);
                self.ins().bnot(x)
            }
            (Binary::SMulHi | Binary::UMulHi, _) => {
                let factors: [_; 2] = self.operands(inst);
                let extension = if op == Binary::SMulHi { Convert::SExt } else { Convert::ZExt };
                let [low, high] = [Half::Low, Half::High].map(|half| {
                    let [x, y] = factors.map(|factor| self.widen(extension, half, factor));
                    self.ins().imul(x, y)
                });
                self.shuffle(I32X4, low, high, &[1, 3, 5, 7])
            }
            _ => self.arithmetic(inst)?,
        })
    }

    fn blend(&mut self, inst: &Inst) -> clif::Value {
        let (func, ty) = (self.func, clif_type(inst.ty));
        let (mask, [if_true, if_false]) = self.condition(inst.args[0], [inst.args[1], inst.args[2]]);
        let is_zero = |value| func.as_const(value) == Some(0);
        // x86 has no such blend of 16-bit lanes.
        let use_blend = self.machine.has_blend && !is_zero(if_true) && !is_zero(if_false) && ty != I16X8;
        let working = if use_blend { self.type_of(mask) } else { ty };
        let mask = self.bitcast(working, mask);
        let [x, y] = [if_true, if_false].map(|value| {
            let value = self.value(value);
            self.bitcast(working, value)
        });
        let blended = if use_blend {
            self.ins().blendv(mask, x, y)
        } else if is_zero(if_false) {
            self.ins().band(x, mask)
        } else if is_zero(if_true) {
            self.ins().band_not(y, mask)
        } else {
            self.ins().bitselect(mask, x, y)
        };
        self.bitcast(ty, blended)
    }

    /// Floats to 32-bit integers, which are in the low half for doubles.
    pub fn x86_truncate(&mut self, x: clif::Value) -> clif::Value {
        if self.type_of(x) == F32X4 {
            return self.ins().x86_cvtt2dq(I32X4, x);
        }
        let (longs, zero) = (self.ins().x86_cvtt2dq(I64X2, x), self.constant(Type::I64.by(2), |_| 0));
        self.ins().snarrow(longs, zero)
    }

    fn vector_load(&mut self, width: Width, ty: clif::Type, address: clif::Value) -> clif::Value {
        match width {
            // Cranelift would make an unaligned load an operand of `cmpps`, but it does not look through a cast.
            Width::Full if self.machine.aligns_operands => {
                let bytes = self.ins().load(I8X16, MEMORY, address, 0);
                self.bitcast(ty, bytes)
            }
            Width::Full => self.ins().load(ty, MEMORY, address, 0),
            Width::Byte if ty == I16X8 => self.ins().uload8x8(MEMORY, address, 0),
            Width::Short => self.ins().uload16x4(MEMORY, address, 0),
            Width::Byte => {
                let word = self.ins().load(I32, MEMORY, address, 0);
                let words = self.ins().scalar_to_vector(I32X4, word);
                let bytes = self.bitcast(I8X16, words);
                let shorts = self.ins().uwiden_low(bytes);
                self.ins().uwiden_low(shorts)
            }
        }
    }

    /// The bytes that a store of this width writes, as one value.
    fn pack(&mut self, width: Width, value: clif::Value) -> clif::Value {
        let size = match width {
            Width::Full => return value,
            Width::Byte => 1,
            Width::Short => 2,
        };
        let count = self.type_of(value).lane_count() as usize;
        let bytes = self.shuffle_bytes(value, value, |byte| (byte / size * (16 / count) + byte % size) % 16);
        let lanes = self.bitcast(if size * count == 4 { I32X4 } else { I64X2 }, bytes);
        self.ins().extractlane(lanes, 0)
    }

    fn shuffle_bytes(&mut self, x: clif::Value, y: clif::Value, source: impl Fn(usize) -> usize) -> clif::Value {
        let bytes: [u8; 16] = std::array::from_fn(|byte| source(byte) as u8);
        let pattern = self.dfg().immediates.push(bytes[..].into());
        let first = self.bitcast(I8X16, x);
        let second = if x == y { first } else { self.bitcast(I8X16, y) };
        self.ins().shuffle(first, second, pattern)
    }

    fn shuffle(&mut self, ty: clif::Type, x: clif::Value, y: clif::Value, lanes: &[u64]) -> clif::Value {
        let (size, range) = (16 / lanes.len(), if x == y { 16 } else { 32 });
        let bytes = self.shuffle_bytes(x, y, |byte| (lanes[byte / size] as usize * size + byte % size) % range);
        self.bitcast(ty, bytes)
    }

    /// Turns each lane's number into the numbers of its bytes, and looks those up.
    fn permute(&mut self, inst: &Inst) -> clif::Value {
        let [table, indices] = self.operands(inst);
        let (ty, size) = (inst.ty.as_int(), inst.ty.lane_bytes() as usize);
        let highest = self.constant(ty, |_| u64::from(ty.lanes) - 1);
        let shift = self.constant(Type::I32, |_| size.ilog2().into());
        let lanes = self.ins().band(indices, highest);
        let firsts = self.ins().ishl(lanes, shift);
        let firsts = self.shuffle_bytes(firsts, firsts, |byte| byte - byte % size);
        let steps = self.constant(ty, |_| 0x0706_0504_0302_0100);
        let steps = self.bitcast(I8X16, steps);
        let (table, bytes) = (self.bitcast(I8X16, table), self.ins().bor(firsts, steps));
        let found = self.binary(if self.machine.is_x86 { Opcode::X86Pshufb } else { Opcode::Swizzle }, table, bytes);
        self.bitcast(clif_type(inst.ty), found)
    }

    fn pick_bytes(&mut self, inst: &Inst) -> clif::Value {
        let [table, indices] = self.operands(inst);
        if self.machine.is_x86 {
            return self.binary(Opcode::X86Pshufb, table, indices);
        }
        // A swizzle gives zero for any index out of range, so only the sign may be left to put one there.
        let significant = self.constant(inst.ty, |_| 0x8f);
        let indices = self.ins().band(indices, significant);
        self.ins().swizzle(table, indices)
    }

    fn widen(&mut self, op: Convert, half: Half, x: clif::Value) -> clif::Value {
        match (op, half) {
            (Convert::Bitcast, _) if self.type_of(x) != I32X4 => self.widen(Convert::SExt, half, x),
            (Convert::Bitcast, Half::Low) => self.shuffle(I64X2, x, x, &[0, 0, 1, 1]),
            (Convert::Bitcast, Half::High) => self.shuffle(I64X2, x, x, &[2, 2, 3, 3]),
            (Convert::ZExt, Half::Low) => self.ins().uwiden_low(x),
            (Convert::ZExt, Half::High) => self.ins().uwiden_high(x),
            (Convert::SExt, Half::Low) => self.ins().swiden_low(x),
            (Convert::SExt, Half::High) => self.ins().swiden_high(x),
            (Convert::FExtend, Half::Low) => self.ins().fvpromote_low(x),
            (_, Half::Low) => {
                let longs = self.ins().swiden_low(x);
                self.ins().fcvt_from_sint(F64X2, longs)
            }
            (_, Half::High) => {
                let lowered = self.shuffle(self.type_of(x), x, x, &[2, 3, 2, 3]);
                self.widen(op, Half::Low, lowered)
            }
        }
    }

    fn narrow(&mut self, op: Convert, ty: clif::Type, halves: [clif::Value; 2]) -> clif::Value {
        let ([low, high], lanes) = match op {
            Convert::Bitcast if ty.lane_bits() < 32 => return self.ins().snarrow(halves[0], halves[1]),
            _ if ty.lane_bits() < 32 => {
                let even: Vec<u64> = (0..ty.lane_count()).map(|lane| u64::from(2 * lane)).collect();
                return self.shuffle(ty, halves[0], halves[1], &even);
            }
            Convert::FRound => (halves.map(|half| self.ins().fvdemote(half)), [0, 1, 4, 5]),
            Convert::FToSOrMin => (halves.map(|half| self.x86_truncate(half)), [0, 1, 4, 5]),
            _ => (halves, [0, 2, 4, 6]),
        };
        self.shuffle(ty, low, high, &lanes)
    }
}
