//! Integers as sums of multiples of other values, such as `4 * row + column + 1`.
//!
//! [`Linear`] says which single operations are such sums, so that an analysis which follows strides or offsets through
//! the code needs no list of its own. [`Affine`] takes a whole expression apart. Both hold modulo the type's range;
//! what an extension makes of a sum that has wrapped is the caller's concern.

use crate::{Binary, Convert, Function, Inst, Op, Scalar, Value};
use smallvec::{SmallVec, smallvec};

/// One operation, as a constant plus a multiple of each operand that is not a constant.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Linear {
    /// Operands with their factors.
    pub terms: SmallVec<[(Value, i64); 2]>,
    pub constant: i64,
}

impl Linear {
    /// Takes `add`, `ptr_add`, `sub`, the complement, and `mul` and `shl` by a constant.
    pub fn of(func: &Function, value: Value) -> Option<Self> {
        let Inst { op, ty, ref args, .. } = func[value];
        let &[x, y] = &args[..] else { return None };
        let multiple = |factor: i64, constant: i64| Some(Self { terms: smallvec![(x, factor)], constant });
        let sum = |sign: i64| match (func.as_signed(x), func.as_signed(y)) {
            (_, Some(constant)) => multiple(1, constant.wrapping_mul(sign)),
            (Some(constant), None) => Some(Self { terms: smallvec![(y, sign)], constant }),
            (None, None) => Some(Self { terms: smallvec![(x, 1), (y, sign)], constant: 0 }),
        };
        match op {
            Op::PtrAdd | Op::Binary(Binary::Add) => sum(1),
            Op::Binary(Binary::Sub) => sum(-1),
            Op::Binary(Binary::Mul) => multiple(func.as_signed(y)?, 0),
            Op::Binary(Binary::Shl) => multiple(1 << (func.as_const(y)? % u64::from(ty.lane_bits())), 0),
            Op::Binary(Binary::Xor) if ty.is_int() && func.as_signed(y) == Some(-1) => multiple(-1, -1),
            _ => None,
        }
    }

    /// For estimates: also takes an extension or a truncation, as if it changed nothing.
    pub fn ignoring_sizes(func: &Function, value: Value) -> Option<Self> {
        match without_resizing(func, value) {
            inner if inner != value => Some(Self { terms: smallvec![(inner, 1)], constant: 0 }),
            _ => Self::of(func, value),
        }
    }
}

/// An expression, as a constant plus multiples of values that were not taken apart any further.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Affine {
    /// Distinct values with their factors, none of which is zero, in the order in which they were met.
    pub terms: SmallVec<[(Value, i64); 3]>,
    pub constant: i64,
}

impl Affine {
    /// Follows linear operations to this depth.
    pub fn of(func: &Function, value: Value, depth: u32) -> Self {
        Self::expanding(func, value, depth, &|value| Linear::of(func, value))
    }

    /// The same, with the caller's own rule for what a value is made of.
    pub fn expanding(func: &Function, value: Value, depth: u32, parts: &impl Fn(Value) -> Option<Linear>) -> Self {
        let mut sum = Self::default();
        sum.add(func, value, 1, depth, parts);
        sum
    }

    /// Adds `factor * value`.
    pub fn add(
        &mut self,
        func: &Function,
        value: Value,
        factor: i64,
        depth: u32,
        parts: &impl Fn(Value) -> Option<Linear>,
    ) {
        if let Some(constant) = func.as_signed(value) {
            self.constant = self.constant.wrapping_add(constant.wrapping_mul(factor));
        } else if let Some(linear) = (depth > 0).then(|| parts(value)).flatten() {
            self.constant = self.constant.wrapping_add(linear.constant.wrapping_mul(factor));
            for (operand, by) in linear.terms {
                self.add(func, operand, factor.wrapping_mul(by), depth - 1, parts);
            }
        } else {
            match self.terms.iter_mut().find(|(known, _)| *known == value) {
                Some((_, total)) => *total = total.wrapping_add(factor),
                None => self.terms.push((value, factor)),
            }
            self.terms.retain(|(_, total)| *total != 0);
        }
    }

    pub fn factor_of(&self, value: Value) -> i64 {
        self.terms.iter().find(|(known, _)| *known == value).map_or(0, |&(_, factor)| factor)
    }
}

/// What a value was before any conversions between 32 and 64 bits.
pub fn without_resizing(func: &Function, mut value: Value) -> Value {
    while let Op::Convert(Convert::SExt | Convert::ZExt | Convert::Wrap) = func[value].op
        && [value, func[value].args[0]].iter().any(|&end| func.ty(end).scalar == Scalar::I64)
    {
        value = func[value].args[0];
    }
    value
}
