//! Takes an address apart for [indexed form](super::index): a root pointer, a sum of terms, and a small constant.
//!
//! `p + 4 * (long)(i + 1) + 64 * j` has the root `p`, the terms `4 * i + 64 * j` and the constant 4. The terms matter
//! only modulo 2³², so extensions are looked through. Their common factor becomes the scale: 4, of `i + 16 * j`.

use weft_ir::analysis::{Affine, Linear};
use weft_ir::*;

/// How deep an offset is followed, and how many are added to the root. They bound the work per access.
const MAX_DEPTH: u32 = 6;
const MAX_ADDITIONS: u32 = 12;
/// How deep a 64-bit term is recomputed in 32 bits.
const MAX_NARROWED_DEPTH: u32 = 2;

/// A larger constant stays among the terms, so that the index is as small as the true offset.
pub const MAX_DISPLACEMENT: u64 = 1 << 24;
pub const MAX_SCALE: u64 = 8;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Terms(Affine);

#[derive(Clone, Debug)]
pub struct Offset {
    /// A `ptr_add` itself if the chain of them is long.
    pub root: Value,
    pub terms: Terms,
    pub constant: i64,
}

impl Offset {
    pub fn of(func: &Function, address: Value) -> Self {
        let mut root = address;
        let mut sum = Affine::default();
        for _ in 0..MAX_ADDITIONS {
            let (Op::PtrAdd, &[pointer, bytes]) = (func[root].op, &func[root].args[..]) else { break };
            sum.add(func, bytes, 1, MAX_DEPTH, &|value| parts(func, value));
            root = pointer;
        }
        let is_small = sum.constant.unsigned_abs() < MAX_DISPLACEMENT;
        let constant = if is_small { std::mem::take(&mut sum.constant) } else { 0 };
        Self { root, terms: Terms(sum), constant }
    }

    /// Whether the offset from the root is always a multiple of `bytes`, a power of two.
    pub fn is_multiple_of(&self, bytes: u32) -> bool {
        self.terms.scale() >= bytes && self.constant % i64::from(bytes) == 0
    }
}

fn parts(func: &Function, value: Value) -> Option<Linear> {
    let Inst { op, ty, ref args, .. } = func[value];
    match op {
        Op::Convert(Convert::SExt | Convert::ZExt) => Some(Linear { terms: [(args[0], 1)][..].into(), constant: 0 }),
        Op::Binary(Binary::Add | Binary::Mul | Binary::Shl) if ty == Type::I64 => Linear::of(func, value),
        // Within 32 bits only constants are taken out. A factor that became the scale would undo a wrap.
        Op::Binary(Binary::Add) if func.as_const(args[1]).is_some() => Linear::of(func, value),
        _ => None,
    }
}

impl Terms {
    pub fn is_empty(&self) -> bool {
        self.0 == Affine::default()
    }

    /// The largest of 1, 2, 4 and 8 that divides every term.
    pub fn scale(&self) -> u32 {
        let all_bits = self.0.terms.iter().fold(self.0.constant | MAX_SCALE as i64, |bits, (_, factor)| bits | factor);
        1 << all_bits.trailing_zeros()
    }

    /// The magnitude of each term's factor, and of the constant.
    pub fn factors(&self) -> impl Iterator<Item = u64> {
        self.0.terms.iter().map(|&(_, factor)| factor).chain([self.0.constant]).map(i64::unsigned_abs)
    }

    /// Their sum divided by `scale`, which must divide each of them, as an `i32`.
    pub fn emit(&self, b: &mut Builder<'_>, scale: u32) -> Value {
        let start = b.int(Type::I32, self.0.constant / i64::from(scale));
        self.0.terms.iter().fold(start, |sum, &(value, factor)| {
            let value = low_bits(b, value, MAX_NARROWED_DEPTH);
            let factor = factor / i64::from(scale);
            let term = match factor.count_ones() {
                1 if factor.trailing_zeros() < 32 => b.binary_imm(Binary::Shl, value, factor.trailing_zeros().into()),
                _ => b.binary_imm(Binary::Mul, value, factor),
            };
            b.binary(Binary::Add, sum, term)
        })
    }
}

/// The low 32 bits of `value`, computed in 32 bits where that is as short.
fn low_bits(b: &mut Builder<'_>, value: Value, depth: u32) -> Value {
    let Inst { op, ty, args, .. } = b.func[value].clone();
    match op {
        _ if ty == Type::I32 => value,
        Op::Convert(Convert::SExt | Convert::ZExt) => args[0],
        Op::Binary(op @ (Binary::Add | Binary::Sub | Binary::Mul)) if depth > 0 => {
            let (x, y) = (low_bits(b, args[0], depth - 1), low_bits(b, args[1], depth - 1));
            b.binary(op, x, y)
        }
        _ => b.convert(Convert::Wrap, Scalar::I32, value),
    }
}
