//! What each instruction computes. Where the manual leaves a result open, this gives one that a test will notice.

use super::Arithmetic;
use half::f16;

const UNSPECIFIED: u64 = 0xbad;
/// The only NaN that arithmetic on singles gives.
const CANONICAL_NAN: u64 = 0x7fff_ffff;

/// A type such as `s32`.
#[derive(Clone, Copy)]
struct Type {
    letter: u8,
    bits: u32,
}

impl Type {
    fn new(name: &str) -> Self {
        Self { letter: name.as_bytes()[0], bits: name[1..].parse().unwrap_or(1) }
    }

    fn wrap(self, number: i128) -> u64 {
        number as u64 & u64::MAX >> (64 - self.bits)
    }

    fn integer(self, bits: u64) -> i128 {
        let unused = 64 - self.bits;
        if self.letter == b's' { ((bits << unused) as i64 >> unused).into() } else { (bits << unused >> unused).into() }
    }

    fn float(self, bits: u64) -> f64 {
        match self.bits {
            16 => f16::from_bits(bits as u16).into(),
            32 => f32::from_bits(bits as u32).into(),
            _ => f64::from_bits(bits),
        }
    }

    /// A double has the digits to round the result of any one operation on singles a second time.
    fn round(self, number: f64) -> u64 {
        match self.bits {
            16 => f16::from_f32(number as f32).to_bits().into(),
            32 if number.is_nan() => CANONICAL_NAN,
            32 => (number as f32).to_bits().into(),
            _ => number.to_bits(),
        }
    }
}

/// `parts` are those of the mnemonic.
pub fn decode(parts: &[&str]) -> Arithmetic {
    let (ty, operation) = (Type::new(parts[parts.len() - 1]), &parts[..parts.len() - 1]);
    match *operation {
        ["mov"] => Box::new(move |[x, ..]| ty.wrap(x.into())),
        ["selp"] => Box::new(move |[x, y, holds]| ty.wrap(if holds != 0 { x } else { y }.into())),
        ["setp", test] => comparison(test, ty),
        ["cvt", ref rounding @ .., to] => conversion(rounding.first().copied(), Type::new(to), ty),
        ["fma", "rn"] if ty.bits == 32 => Box::new(move |operands| {
            let [x, y, z] = operands.map(|bits| f32::from_bits(bits as u32));
            ty.round(x.mul_add(y, z).into())
        }),
        _ if ty.letter == b'f' => on_floats(operation, ty),
        ["mul", "wide"] => Box::new(move |[x, y, _]| (ty.integer(x) * ty.integer(y)) as u64),
        ["shl"] => Box::new(move |[x, count, _]| ty.wrap(ty.integer(x) << ty.bits.min(count as u32))),
        ["shr"] => Box::new(move |[x, count, _]| ty.wrap(ty.integer(x) >> ty.bits.min(count as u32))),
        _ => on_integers(operation, ty),
    }
}

fn on_integers(operation: &[&str], ty: Type) -> Arithmetic {
    let function: fn([i128; 3], u32) -> i128 = match *operation {
        ["add"] => |[x, y, _], _| x + y,
        ["sub"] => |[x, y, _], _| x - y,
        ["mul", "lo"] => |[x, y, _], _| x.wrapping_mul(y),
        ["mul", "hi"] => |[x, y, _], bits| x.wrapping_mul(y) >> bits,
        ["div"] => |[x, y, _], _| x.checked_div(y).unwrap_or(UNSPECIFIED.into()),
        ["rem"] => |[x, y, _], _| x.checked_rem(y).unwrap_or(UNSPECIFIED.into()),
        ["and"] => |[x, y, _], _| x & y,
        ["or"] => |[x, y, _], _| x | y,
        ["xor"] => |[x, y, _], _| x ^ y,
        ["min"] => |[x, y, _], _| x.min(y),
        ["max"] => |[x, y, _], _| x.max(y),
        ["shf", "l", "wrap"] => |[low, high, count], _| (high << 32 | low) << (count & 31) >> 32,
        ["popc"] => |[x, ..], _| x.count_ones().into(),
        ["clz"] => |[x, ..], bits| (x.leading_zeros() + bits - 128).into(),
        ["brev"] => |[x, ..], bits| x.reverse_bits() >> (128 - bits),
        _ => panic!("{operation:?} is not known on integers"),
    };
    Box::new(move |operands| ty.wrap(function(operands.map(|bits| ty.integer(bits)), ty.bits)))
}

fn on_floats(operation: &[&str], ty: Type) -> Arithmetic {
    let function: fn([f64; 3]) -> f64 = match *operation {
        ["add", "rn"] => |[x, y, _]| x + y,
        ["sub", "rn"] => |[x, y, _]| x - y,
        ["mul", "rn"] => |[x, y, _]| x * y,
        ["div", "rn"] => |[x, y, _]| x / y,
        ["fma", "rn"] => |[x, y, z]| x.mul_add(y, z),
        ["min"] => |[x, y, _]| if x == y && x.is_sign_negative() || x < y || y.is_nan() { x } else { y },
        ["max"] => |[x, y, _]| if x == y && x.is_sign_positive() || x > y || y.is_nan() { x } else { y },
        ["neg"] => |[x, ..]| -x,
        ["abs"] => |[x, ..]| x.abs(),
        [name, "approx", "ftz"] => {
            let exact = on_floats(&[name, "approx"], ty);
            return Box::new(move |[x, y, z]| exact([if (x as u32) << 1 < 1 << 24 { x & 1 << 31 } else { x }, y, z]));
        }
        ["sqrt", _] => |[x, ..]| x.sqrt(),
        ["rcp", "approx"] => |[x, ..]| x.recip(),
        ["rsqrt", "approx"] => |[x, ..]| x.sqrt().recip(),
        ["ex2", "approx"] => |[x, ..]| x.exp2(),
        ["lg2", "approx"] => |[x, ..]| x.log2(),
        ["sin", "approx"] => |[x, ..]| x.sin(),
        ["cos", "approx"] => |[x, ..]| x.cos(),
        _ => panic!("{operation:?} is not known on floats"),
    };
    Box::new(move |operands| ty.round(function(operands.map(|bits| ty.float(bits)))))
}

fn comparison(test: &str, ty: Type) -> Arithmetic {
    use std::cmp::Ordering::{self, *};
    let holds: fn(Option<Ordering>) -> bool = match test {
        "eq" => |order| order == Some(Equal),
        "ne" => |order| matches!(order, Some(Less | Greater)),
        "neu" => |order| order != Some(Equal),
        "lt" => |order| order == Some(Less),
        "le" => |order| matches!(order, Some(Less | Equal)),
        _ => panic!("{test} is not a known comparison"),
    };
    match ty.letter {
        b'f' => Box::new(move |[x, y, _]| holds(ty.float(x).partial_cmp(&ty.float(y))).into()),
        _ => Box::new(move |[x, y, _]| holds(ty.integer(x).partial_cmp(&ty.integer(y))).into()),
    }
}

fn conversion(rounding: Option<&str>, to: Type, from: Type) -> Arithmetic {
    let to_whole: fn(f64) -> f64 = match rounding {
        Some("rzi") => f64::trunc,
        Some("rmi") => f64::floor,
        Some("rpi") => f64::ceil,
        Some("rni") => f64::round_ties_even,
        _ => std::convert::identity,
    };
    let sign = 1i128 << (to.bits - 1);
    let (least, greatest) = if to.letter == b's' { (-sign, sign - 1) } else { (0, 2 * sign - 1) };
    Box::new(move |[x, ..]| match (to.letter, from.letter) {
        (b'f', b'f') => to.round(to_whole(from.float(x))),
        (b'f', _) if to.bits == 32 => (from.integer(x) as f32).to_bits().into(),
        (b'f', _) => to.round(from.integer(x) as f64),
        (_, b'f') if from.float(x).is_nan() => to.wrap(if to.bits.max(from.bits) == 64 { sign } else { 0 }),
        (_, b'f') => to.wrap((to_whole(from.float(x)) as i128).clamp(least, greatest)),
        _ => to.wrap(from.integer(x)),
    })
}

/// The new value of an atomic, from the old one and the operands.
pub fn atomic(operation: &str, type_name: &str, is_global: bool) -> Arithmetic {
    let flush = |bits: u64| if f32::from_bits(bits as u32).is_subnormal() { bits & 1 << 31 } else { bits };
    match (operation, type_name) {
        ("exch", _) => Box::new(|[_, new, _]| new),
        ("cas", _) => Box::new(|[old, expected, new]| if old == expected { new } else { old }),
        ("add", "f32") if is_global => {
            let add = decode(&["add", "rn", "f32"]);
            Box::new(move |operands| flush(add(operands.map(flush))))
        }
        ("add", "f32" | "f64") => decode(&["add", "rn", type_name]),
        _ => decode(&[operation, type_name]),
    }
}
