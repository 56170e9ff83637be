//! OpenCL C's scalar types, and numbers to and from their bits.
//!
//! The bits of a value are held in a `u64`, zero-extended.

use half::f16;
use serde::{Deserialize, Serialize};

/// A number with room for any scalar's value.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    Integer(i128),
    Real(f64),
}

impl Number {
    pub fn real(self) -> f64 {
        match self {
            Self::Integer(value) => value as f64,
            Self::Real(value) => value,
        }
    }

    /// Rounds toward zero.
    pub fn integer(self) -> i128 {
        match self {
            Self::Integer(value) => value,
            Self::Real(value) => value as i128,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Scalar {
    Char,
    UChar,
    Short,
    UShort,
    Int,
    UInt,
    Long,
    ULong,
    Half,
    Float,
    Double,
}

use Scalar::*;

/// Names and sizes, in the order of the enumeration.
const SCALARS: [(Scalar, &str, usize); 11] = [
    (Char, "char", 1),
    (UChar, "uchar", 1),
    (Short, "short", 2),
    (UShort, "ushort", 2),
    (Int, "int", 4),
    (UInt, "uint", 4),
    (Long, "long", 8),
    (ULong, "ulong", 8),
    (Half, "half", 2),
    (Float, "float", 4),
    (Double, "double", 8),
];

impl Scalar {
    pub fn named(name: &str) -> Option<Self> {
        SCALARS.iter().find(|row| row.1 == name).map(|row| row.0)
    }

    pub fn name(self) -> &'static str {
        SCALARS[self as usize].1
    }

    pub fn size(self) -> usize {
        SCALARS[self as usize].2
    }

    pub fn width(self) -> u32 {
        self.size() as u32 * 8
    }

    pub fn is_real(self) -> bool {
        matches!(self, Half | Float | Double)
    }

    pub fn is_signed(self) -> bool {
        matches!(self, Char | Short | Int | Long)
    }

    /// The integer type of the same size.
    pub fn integer(self, signed: bool) -> Self {
        SCALARS[self.size().ilog2() as usize * 2 + usize::from(!signed)].0
    }

    /// The lowest and highest values of an integer type.
    pub fn range(self) -> (i128, i128) {
        let count = 1 << self.width();
        if self.is_signed() { (-count / 2, count / 2 - 1) } else { (0, count - 1) }
    }

    /// Integers wrap, and reals round to nearest.
    pub fn encode(self, number: Number) -> u64 {
        match (self, number) {
            (Half, _) => f16::from_f64(number.real()).to_bits().into(),
            (Float, Number::Integer(value)) => (value as f32).to_bits().into(),
            (Float, Number::Real(value)) => (value as f32).to_bits().into(),
            (Double, _) => number.real().to_bits(),
            _ => number.integer() as u64 & u64::MAX >> (64 - self.width()),
        }
    }

    pub fn decode(self, bits: u64) -> Number {
        let unused = 64 - self.width();
        match self {
            Half => Number::Real(f16::from_bits(bits as u16).into()),
            Float => Number::Real(f32::from_bits(bits as u32).into()),
            Double => Number::Real(f64::from_bits(bits)),
            _ if self.is_signed() => Number::Integer(((bits << unused) as i64 >> unused).into()),
            _ => Number::Integer(bits.into()),
        }
    }

    /// The bits of the value that `bytes` starts with.
    pub fn read(self, bytes: &[u8]) -> u64 {
        bytes[..self.size()].iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte))
    }

    pub fn read_all(self, bytes: &[u8]) -> impl Iterator<Item = u64> {
        bytes.chunks(self.size()).map(move |element| self.read(element))
    }

    pub fn bytes(self, bits: u64) -> impl Iterator<Item = u8> {
        bits.to_le_bytes().into_iter().take(self.size())
    }

    /// Text that a formula reads back as the same bits, NaN payloads aside.
    pub fn show(self, bits: u64) -> String {
        match self.decode(bits) {
            Number::Integer(value) => value.to_string(),
            Number::Real(value) => {
                let short = format!("{:?}", value as f32);
                let is_exact = short.parse().is_ok_and(|read| self.encode(Number::Real(read)) == bits);
                if is_exact { short } else { format!("{value:?}") }
            }
        }
    }
}
