//! Arithmetic in vector registers: on vectors of numbers, and on scalar floats.

use super::Selector;
use crate::inst::{Commutes, Inst, Length, Shape};
use crate::opcodes::*;
use smallvec::SmallVec;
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

/// The instruction that multiplies two vectors of `i64` by their low halves, if those are all that they have.
pub fn half_multiply(func: &Function, x: Value, y: Value) -> Option<Opcode> {
    if largest(func, x).max(largest(func, y)) <= u32::MAX.into() {
        Some(VPMULUDQ)
    } else {
        (is_sign_extended(func, x) && is_sign_extended(func, y)).then_some(VPMULDQ)
    }
}

/// A tree of `and`, `or` and `xor` with up to three leaves.
#[derive(Default)]
struct Ternary {
    nodes: SmallVec<[Value; 8]>,
    leaves: SmallVec<[Value; 4]>,
}

impl Selector<'_> {
    /// Whether `select(mask, value, kept)` can be the instruction for `value`, masked.
    pub fn is_maskable(&self, value: Value, kept: Value) -> bool {
        let value = self.peel(value);
        let fits = match self.func[value].op {
            Op::Binary(op) => opcode(op).is_some(),
            Op::Fma => self.func[value].args.contains(&kept),
            Op::Permute => true,
            op => matches!(op, Op::Unary(_)),
        };
        fits && self.target.avx512 && self.is_inner(value)
    }

    /// If the instruction overwrites an operand, and some value must be `kept` in its masked lanes, it is that one.
    pub fn lanewise(&mut self, value: Value, kept: Option<Value>) -> Option<Inst> {
        let inst = &self.func[value];
        let shape = self.shape(inst.ty);
        match (inst.op, &inst.args[..]) {
            (Op::Unary(op), &[x]) => self.lanewise_unary(op, shape, x),
            (Op::Fma, &[x, y, z]) => Some(self.fma(shape, [x, y, z], kept)),
            (Op::Permute, &[table, indices]) => Some(self.permute(table, indices)),
            (Op::PtrAdd, &[x, y]) => self.lanewise_binary(Binary::Add, shape, x, y),
            (Op::Binary(op), &[x, y]) => {
                let ternary = if kept.is_none() { self.ternary_logic(shape, value) } else { None };
                ternary.or_else(|| self.lanewise_binary(op, shape, x, y))
            }
            _ => None,
        }
    }

    /// A scalar instruction copies the upper lanes of its first operand. Naming `x` there avoids waiting for another.
    pub fn of_one(&mut self, opcode: Opcode, shape: Shape, x: Value) -> Inst {
        if shape.length != Length::Scalar {
            return opcode.unary(shape, self.operand(x));
        }
        let x = self.reg(x);
        opcode.binary(shape, x, x)
    }

    fn lanewise_unary(&mut self, op: Unary, shape: Shape, x: Value) -> Option<Inst> {
        const NO_INEXACT: i32 = 8;
        let sign = 1 << (self.func.ty(x).lane_bits() - 1);
        let packed = if shape.length == Length::Scalar { shape.of(Length::X) } else { shape };
        Some(match op {
            Unary::FNeg => VXORP.binary(packed, self.reg(x), self.repeated(packed, sign)),
            Unary::FAbs => VANDP.binary(packed, self.reg(x), self.repeated(packed, sign - 1)),
            Unary::Sqrt => self.of_one(VSQRT, shape, x),
            Unary::Nearest => self.of_one(VROUND, shape, x).immediate(NO_INEXACT),
            Unary::Floor => self.of_one(VROUND, shape, x).immediate(NO_INEXACT | 1),
            Unary::Ceil => self.of_one(VROUND, shape, x).immediate(NO_INEXACT | 2),
            Unary::Trunc => self.of_one(VROUND, shape, x).immediate(NO_INEXACT | 3),
            Unary::Clz => self.of_one(VPLZCNT, shape, x),
            Unary::Popcount => self.of_one(VPOPCNT, shape, x),
            Unary::Ctz => return None,
        })
    }

    fn lanewise_binary(&mut self, op: Binary, shape: Shape, x: Value, y: Value) -> Option<Inst> {
        use Binary::*;
        let bits = u64::from(self.func.ty(x).lane_bits());
        let count = self.func.as_const(y).map(|count| (count % bits) as i32);
        Some(match (op, count) {
            (Shl, Some(1)) => VPADD.binary(shape, self.reg(x), self.reg(x)),
            (Shl, Some(count)) => VPSLL.unary(shape, self.reg(x)).immediate(count),
            (LShr, Some(count)) => VPSRL.unary(shape, self.reg(x)).immediate(count),
            (AShr, Some(count)) => VPSRA.unary(shape, self.reg(x)).immediate(count),
            (Rotl, Some(count)) if self.target.avx512 => VPROL.unary(shape, self.operand(x)).immediate(count),
            (Rotl, Some(count)) => {
                let (size, by) = (bits / 8, count as u64 / 8);
                let bytes = self.table(1, (0..32).map(|byte| byte / size * size + (byte + size - by) % size));
                VPSHUFB.binary(shape, self.reg(x), bytes)
            }
            // Unlike the scalar shifts, these do not wrap their counts.
            (Shl | LShr | AShr, None) if largest(self.func, y) >= bits => {
                let count = VPAND.binary(shape, self.reg(y), self.repeated(shape, bits - 1));
                opcode(op)?.binary(shape, self.reg(x), self.vector(count))
            }
            (Mul, _)
                if shape.wide
                    && let Some(opcode) = half_multiply(self.func, x, y) =>
            {
                let [x, y] = [x, y].map(|value| match self.inner_binary(value, And) {
                    Some((whole, low)) if self.func.as_const(low) == Some(u32::MAX.into()) => whole,
                    _ => value,
                });
                self.commuted(opcode, shape, x, y)
            }
            (SMulHi, _) => self.multiply_high(VPMULDQ, shape, x, y),
            (UMulHi, _) => self.multiply_high(VPMULUDQ, shape, x, y),
            (And, _) if let Some(x) = self.complement(x) => self.ordered(VPANDN, shape, x, y),
            (And, _) if let Some(y) = self.complement(y) => self.ordered(VPANDN, shape, y, x),
            _ if op.is_commutative() => self.commuted(opcode(op)?, shape, x, y),
            _ => self.ordered(opcode(op)?, shape, x, y),
        })
    }

    /// The high halves of products of 32-bit lanes, by multiplying the even lanes and then the odd ones.
    fn multiply_high(&mut self, opcode: Opcode, shape: Shape, x: Value, y: Value) -> Inst {
        const ODD_LANES: i32 = 0xF5;
        let [x, y] = [x, y].map(|value| match self.reg(value) {
            even if matches!(self.func[value].op, Op::Const(_) | Op::Splat) => [even; 2],
            even => [even, self.vector(VPSHUFD.unary(shape, even).immediate(ODD_LANES))],
        });
        let [even, odd] = [0, 1].map(|part| self.vector(opcode.binary(shape.widened(), x[part], y[part])));
        let lanes = shape.length.bytes() as u8 / 4;
        self.rearrange(&(0..lanes).map(|lane| (lane | 1) + lane % 2 * lanes).collect(), even, odd)
    }

    fn fma(&mut self, shape: Shape, operands: [Value; 3], kept: Option<Value>) -> Inst {
        let [(x, negate_x), (y, negate_y), (z, negate_z)] = operands.map(|value| match self.func[value].op {
            Op::Unary(Unary::FNeg) if Some(value) != kept && self.is_local(value) => (self.func[value].args[0], true),
            _ => (value, false),
        });
        // A factor is overwritten only if it must be kept, or so that the addend can be in memory. Allocation may
        // choose again.
        let (x, y) = if Some(y) == kept || (Some(x) != kept && self.prefers_memory(x, y)) { (y, x) } else { (x, y) };
        let (order, tied, first, second) = match kept.map_or(self.is_in_memory(z), |kept| kept != z) {
            false => (Fma::Order231, z, x, y),
            true if self.prefers_memory(y, z) => (Fma::Order132, x, z, y),
            true => (Fma::Order213, x, y, z),
        };
        let opcode = order.opcode(negate_x != negate_y, negate_z);
        self.ordered(opcode, shape, first, second).tied(self.reg(tied)).commuting(Commutes::MovingAddend)
    }

    /// One `vpternlog` for two or more bitwise operations, of which `root` is the last.
    fn ternary_logic(&mut self, shape: Shape, root: Value) -> Option<Inst> {
        if !self.target.avx512 {
            return None;
        }
        // A fourth leaf may vanish into the others, as in a majority.
        let mut tree =
            [4, 3].into_iter().filter_map(|room| self.tree(root, room)).find(|tree| tree.leaves.len() <= 3)?;
        let is_and = self.func[root].op == Op::Binary(Binary::And);
        let is_and_not = is_and && tree.nodes.len() == 2 && self.complement(tree.nodes[1]).is_some();
        if tree.nodes.len() < 2 || tree.leaves.len() < 2 || is_and_not {
            return None;
        }
        tree.leaves.sort_by_key(|&leaf| self.is_in_memory(leaf));
        let table = self.truth_table(&tree, root);
        let (tied, last) = (self.reg(tree.leaves[0]), self.operand(tree.leaves[tree.leaves.len() - 1]));
        let middle = if tree.leaves.len() == 3 { self.reg(tree.leaves[1]) } else { tied };
        Some(
            VPTERNLOG
                .binary(shape, middle, last)
                .tied(tied)
                .immediate(table.into())
                .commuting(Commutes::PermutingTable),
        )
    }

    fn tree(&self, root: Value, room: usize) -> Option<Ternary> {
        let (mut tree, mut next) = (Ternary::default(), 0);
        if !self.grow(&mut tree, root, room) {
            return None;
        }
        while let Some(&leaf) = tree.leaves.get(next) {
            let is_free = self.is_inner(leaf) || self.complement(leaf).is_some();
            next = if is_free && self.grow(&mut tree, leaf, room) { 0 } else { next + 1 };
        }
        Some(tree)
    }

    /// Makes `value` a node of the tree, if it is bitwise and there is room for its operands.
    fn grow(&self, tree: &mut Ternary, value: Value, room: usize) -> bool {
        let inst = &self.func[value];
        if !matches!(inst.op, Op::Binary(Binary::And | Binary::Or | Binary::Xor)) || tree.nodes.len() == 8 {
            return false;
        }
        let mut leaves: SmallVec<_> = tree.leaves.iter().copied().filter(|&leaf| leaf != value).collect();
        for arg in inst.args.iter().map(|&arg| self.peel(arg)) {
            if !leaves.contains(&arg) && !tree.nodes.contains(&arg) && self.func.as_const(arg) != Some(inst.ty.ones()) {
                leaves.push(arg);
            }
        }
        let fits = leaves.len() <= room;
        if fits {
            tree.leaves = leaves;
            tree.nodes.push(value);
        }
        fits
    }

    fn truth_table(&self, tree: &Ternary, value: Value) -> u8 {
        let (value, columns) = (self.peel(value), [0xF0, if tree.leaves.len() == 3 { 0xCC } else { 0xAA }, 0xAA]);
        let side = |index: usize| self.truth_table(tree, self.func[value].args[index]);
        match (tree.leaves.iter().position(|&leaf| leaf == value), self.func[value].op) {
            (Some(leaf), _) => columns[leaf],
            (None, Op::Binary(Binary::And)) => side(0) & side(1),
            (None, Op::Binary(Binary::Or)) => side(0) | side(1),
            (None, Op::Binary(Binary::Xor)) => side(0) ^ side(1),
            (None, _) => 0xFF,
        }
    }
}
