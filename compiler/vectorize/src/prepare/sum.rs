//! An address as a root plus a linear sum, whose value matters only modulo 2³².

use smallvec::SmallVec;
use weft_ir::*;

/// How far an expression is followed, which bounds the work per access.
const DEPTH: u32 = 6;

/// Larger constants stay out of an access's displacement, so that its index is as small as the true offset.
pub const MAX_DISPLACEMENT: u64 = 1 << 24;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Terms(SmallVec<[(Value, i64); 3]>);

#[derive(Clone, Debug)]
pub struct Sum {
    pub root: Value,
    pub terms: Terms,
    pub constant: i64,
}

impl Sum {
    /// The root is a `ptr_add` itself if the chain of them is long.
    pub fn of(func: &Function, address: Value) -> Self {
        let mut sum = Self { root: address, terms: Terms::default(), constant: 0 };
        for _ in 0..2 * DEPTH {
            if func[sum.root].op != Op::PtrAdd {
                break;
            }
            sum.add(func, func[sum.root].args[1], 1, DEPTH);
            sum.root = func[sum.root].args[0];
        }
        sum
    }

    fn add(&mut self, func: &Function, value: Value, factor: i64, depth: u32) {
        let Inst { op, ty, ref args, .. } = func[value];
        let constant = args.get(1).and_then(|&arg| func.as_signed(arg));
        if let Some(total) = func.as_signed(value).and_then(|constant| self.displaced(constant, factor)) {
            self.constant = total;
            return;
        }
        // Within 32 bits only constants are taken out: a factor found there might hide a wrap.
        match (op, constant) {
            _ if depth == 0 => self.terms.0.push((value, factor)),
            (Op::Convert(Convert::SExt | Convert::ZExt), _) => self.add(func, args[0], factor, depth - 1),
            (Op::Binary(Binary::Add), _) if ty == Type::I64 || constant.is_some() => {
                args.iter().for_each(|&arg| self.add(func, arg, factor, depth - 1));
            }
            (Op::Binary(Binary::Mul), Some(by)) if ty == Type::I64 => {
                self.add(func, args[0], factor.wrapping_mul(by), depth - 1);
            }
            (Op::Binary(Binary::Shl), Some(by)) if ty == Type::I64 => {
                self.add(func, args[0], factor.wrapping_shl(by as u32), depth - 1);
            }
            _ => self.terms.0.push((value, factor)),
        }
    }

    fn displaced(&self, constant: i64, factor: i64) -> Option<i64> {
        let total = constant.checked_mul(factor)?.checked_add(self.constant)?;
        (total.unsigned_abs() < MAX_DISPLACEMENT).then_some(total)
    }

    /// Whether the offset from the root is always a multiple of `bytes`, a power of two.
    pub fn is_multiple_of(&self, bytes: u32) -> bool {
        self.terms.scale() >= bytes && self.constant % i64::from(bytes) == 0
    }
}

impl Terms {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The largest of 1, 2, 4 and 8 that divides every factor.
    pub fn scale(&self) -> u32 {
        1 << self.0.iter().fold(8, |bits, (_, factor)| bits | factor).trailing_zeros()
    }

    /// Their sum over `scale`, as an `i32`.
    pub fn emit(&self, b: &mut Builder<'_>, scale: u32) -> Value {
        self.0.iter().fold(b.int(Type::I32, 0), |sum, &(value, factor)| {
            let (value, factor) = (low_bits(b, value, 2), factor >> scale.ilog2());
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
