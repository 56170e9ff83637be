//! Arithmetic in vector registers: on vectors of numbers, and on scalar floats.

use super::Selector;
use crate::inst::{Commutes, Format, Inst, Length};
use crate::opcodes::*;
use weft_ir::analysis::largest;
use weft_ir::{Binary, Convert, Function, Op, Unary, Value};

fn opcode(op: Binary) -> Option<Opcode> {
    use Binary::*;
    Some(match op {
        Add => VPADD,
        Sub => VPSUB,
        Mul => VPMULL,
        And => VPAND,
        Or => VPOR,
        Xor => VPXOR,
        Shl => VPSLLV,
        LShr => VPSRLV,
        AShr => VPSRAV,
        Rotl => VPROLV,
        SMin => VPMINS,
        SMax => VPMAXS,
        UMin => VPMINU,
        UMax => VPMAXU,
        FAdd => VADD,
        FSub => VSUB,
        FMul => VMUL,
        FDiv => VDIV,
        FLesser => VMIN,
        FGreater => VMAX,
        SMulHi | UMulHi | SDiv | UDiv | SRem | URem | FMin | FMax => return None,
    })
}

fn is_sign_extended(func: &Function, value: Value) -> bool {
    match func[value].op {
        Op::Const(bits) => i32::try_from(bits as i64).is_ok(),
        Op::Splat => is_sign_extended(func, func[value].args[0]),
        op => matches!(op, Op::Convert(Convert::SExt) | Op::Widen(Convert::SExt, _)),
    }
}

/// The instruction that multiplies the low halves of 64-bit lanes, if both operands are known to fit in 32 bits.
pub fn half_multiply(func: &Function, x: Value, y: Value) -> Option<Opcode> {
    if largest(func, x).max(largest(func, y)) <= u32::MAX.into() {
        Some(VPMULUDQ)
    } else {
        (is_sign_extended(func, x) && is_sign_extended(func, y)).then_some(VPMULDQ)
    }
}

impl Selector<'_> {
    /// Whether `select(mask, value, kept)` can be one instruction: that for `value`, under an AVX-512 mask.
    pub fn is_maskable(&self, value: Value, kept: Value) -> bool {
        let value = self.without_bitcasts(value);
        let fits = match self.func[value].op {
            Op::Binary(op) => opcode(op).is_some(),
            Op::Fma => self.func[value].args.contains(&kept),
            Op::Permute => true,
            op => matches!(op, Op::Unary(_)),
        };
        fits && self.target.avx512 && self.is_foldable(value)
    }

    /// `kept` is given if the caller will mask the instruction, and is what the lanes that are masked off must hold. If
    /// the instruction overwrites an operand, it is then that one.
    pub fn lanewise(&mut self, value: Value, kept: Option<Value>) -> Option<Inst> {
        let inst = &self.func[value];
        let format = self.format(inst.ty);
        match (inst.op, &inst.args[..]) {
            (Op::Unary(op), &[x]) => self.lanewise_unary(op, format, x),
            (Op::Fma, &[x, y, z]) => Some(self.fma(format, [x, y, z], kept)),
            (Op::Permute, &[table, indices]) => Some(self.permute(table, indices)),
            (Op::PtrAdd, &[x, y]) => self.lanewise_binary(Binary::Add, format, x, y),
            (Op::Binary(op), &[x, y]) => {
                let ternary = if kept.is_none() { self.ternary_logic(format, value) } else { None };
                ternary.or_else(|| self.lanewise_binary(op, format, x, y))
            }
            _ => None,
        }
    }

    /// A unary operation. The scalar form copies its upper lanes from one more operand. Naming `x` there too avoids a
    /// false dependency on another register.
    pub fn vector_unary(&mut self, opcode: Opcode, format: Format, x: Value) -> Inst {
        if format.length != Length::Scalar {
            return opcode.unary(format, self.reg_memory_or_broadcast(x));
        }
        let x = self.reg(x);
        opcode.binary(format, x, x)
    }

    fn lanewise_unary(&mut self, op: Unary, format: Format, x: Value) -> Option<Inst> {
        const NO_INEXACT: i32 = 8;
        let sign = 1 << (self.func.ty(x).lane_bits() - 1);
        let packed = if format.length == Length::Scalar { format.with_length(Length::Xmm) } else { format };
        Some(match op {
            Unary::FNeg => VXORP.binary(packed, self.reg(x), self.splat_constant(packed, sign)),
            Unary::FAbs => VANDP.binary(packed, self.reg(x), self.splat_constant(packed, sign - 1)),
            Unary::Sqrt => self.vector_unary(VSQRT, format, x),
            Unary::Nearest => self.vector_unary(VROUND, format, x).immediate(NO_INEXACT),
            Unary::Floor => self.vector_unary(VROUND, format, x).immediate(NO_INEXACT | 1),
            Unary::Ceil => self.vector_unary(VROUND, format, x).immediate(NO_INEXACT | 2),
            Unary::Trunc => self.vector_unary(VROUND, format, x).immediate(NO_INEXACT | 3),
            Unary::Clz => self.vector_unary(VPLZCNT, format, x),
            Unary::Popcount => self.vector_unary(VPOPCNT, format, x),
            Unary::Ctz => return None,
        })
    }

    fn lanewise_binary(&mut self, op: Binary, format: Format, x: Value, y: Value) -> Option<Inst> {
        use Binary::*;
        let bits = u64::from(self.func.ty(x).lane_bits());
        let count = self.func.as_const(y).map(|count| (count % bits) as i32);
        Some(match (op, count) {
            (Shl, Some(1)) => VPADD.binary(format, self.reg(x), self.reg(x)),
            (Shl, Some(count)) => VPSLL.unary(format, self.reg(x)).immediate(count),
            (LShr, Some(count)) => VPSRL.unary(format, self.reg(x)).immediate(count),
            (AShr, Some(count)) => VPSRA.unary(format, self.reg(x)).immediate(count),
            (Rotl, Some(count)) if self.target.avx512 => {
                VPROL.unary(format, self.reg_memory_or_broadcast(x)).immediate(count)
            }
            (Rotl, Some(count)) => {
                let (size, by) = (bits / 8, count as u64 / 8);
                let bytes = self.table(1, (0..32).map(|byte| byte / size * size + (byte + size - by) % size));
                VPSHUFB.binary(format, self.reg(x), bytes)
            }
            // Unlike the scalar shifts, these do not wrap their counts.
            (Shl | LShr | AShr, None) if largest(self.func, y) >= bits => {
                let count = VPAND.binary(format, self.reg(y), self.splat_constant(format, bits - 1));
                opcode(op)?.binary(format, self.reg(x), self.vector(count))
            }
            (Mul, _)
                if format.is_64_bit
                    && let Some(opcode) = half_multiply(self.func, x, y) =>
            {
                let [x, y] = [x, y].map(|value| match self.foldable_binary(value, And) {
                    Some((whole, low)) if self.func.as_const(low) == Some(u32::MAX.into()) => whole,
                    _ => value,
                });
                self.commuted(opcode, format, x, y)
            }
            (SMulHi, _) => self.multiply_high(VPMULDQ, format, x, y),
            (UMulHi, _) => self.multiply_high(VPMULUDQ, format, x, y),
            (And, _) if let Some(x) = self.complement(x) => self.ordered(VPANDN, format, x, y),
            (And, _) if let Some(y) = self.complement(y) => self.ordered(VPANDN, format, y, x),
            _ if op.is_commutative() => self.commuted(opcode(op)?, format, x, y),
            _ => self.ordered(opcode(op)?, format, x, y),
        })
    }

    /// The high halves of products of 32-bit lanes, by multiplying the even lanes and then the odd ones.
    fn multiply_high(&mut self, opcode: Opcode, format: Format, x: Value, y: Value) -> Inst {
        const ODD_LANES: i32 = 0xF5;
        let [x, y] = [x, y].map(|value| match self.reg(value) {
            even if matches!(self.func[value].op, Op::Const(_) | Op::Splat) => [even; 2],
            even => [even, self.vector(VPSHUFD.unary(format, even).immediate(ODD_LANES))],
        });
        let [even, odd] = [0, 1].map(|part| self.vector(opcode.binary(format.with_64_bit_lanes(), x[part], y[part])));
        let lanes = format.length.bytes() as u8 / 4;
        self.rearrange(&(0..lanes).map(|lane| (lane | 1) + lane % 2 * lanes).collect(), even, odd)
    }

    fn fma(&mut self, format: Format, operands: [Value; 3], kept: Option<Value>) -> Inst {
        let [(x, negate_x), (y, negate_y), (z, negate_z)] = operands.map(|value| match self.func[value].op {
            Op::Unary(Unary::FNeg) if Some(value) != kept && self.is_in_this_block(value) => {
                (self.func[value].args[0], true)
            }
            _ => (value, false),
        });
        // An FMA overwrites one operand, as a rule the addend. It overwrites a factor if that is `kept`, or so that
        // the addend can be in memory. The allocator may choose again.
        let (x, y) = if Some(y) == kept || (Some(x) != kept && self.prefers_memory(x, y)) { (y, x) } else { (x, y) };
        let (order, tied, first, second) = match kept.map_or(self.is_in_memory(z), |kept| kept != z) {
            false => (Fma::Order231, z, x, y),
            true if self.prefers_memory(y, z) => (Fma::Order132, x, z, y),
            true => (Fma::Order213, x, y, z),
        };
        let opcode = order.opcode(negate_x != negate_y, negate_z);
        self.ordered(opcode, format, first, second).tied(self.reg(tied)).commuting(Commutes::MovingAddend)
    }
}
