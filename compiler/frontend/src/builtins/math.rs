//! Functions of values alone: math, integer, common, geometric and relational ones, and conversions.

use super::overload::Parameter::*;
use super::overload::*;
use super::{Action, Builtin, Instruction};
use crate::types::{self, Scalar};
use spirv::{Capability, FPRoundingMode, Op, OpenclStd100Op as Std};

type Overloads = &'static [Overload];

const UNARY: Overloads = overloads!(FLOATS, ANY => (T) -> T);
const BINARY: Overloads = overloads!(FLOATS, ANY => (T, T) -> T);
const TERNARY: Overloads = overloads!(FLOATS, ANY => (T, T, T) -> T);
const SINGLE_UNARY: Overloads = overloads!(SINGLE, ANY => (T) -> T);
const SINGLE_BINARY: Overloads = overloads!(SINGLE, ANY => (T, T) -> T);
const INTEGER_UNARY: Overloads = overloads!(INTEGERS, ANY => (T) -> T);
const INTEGER_BINARY: Overloads = overloads!(INTEGERS, ANY => (T, T) -> T);
const INTEGER_TERNARY: Overloads = overloads!(INTEGERS, ANY => (T, T, T) -> T);
const LANE: Parameter = Spread(&Element);
const INTS: Parameter = Each(Scalar::Int);
const GEOMETRIC: u32 = SCALAR | 1 << 2 | 1 << 3 | 1 << 4;
const SHUFFLED: u32 = VECTORS & !(1 << 3);
const CHAR4: Parameter = Is(Scalar::Char, 4);
const UCHAR4: Parameter = Is(Scalar::UChar, 4);

pub fn lookup(name: &str) -> Option<Builtin> {
    same_name(name).or_else(|| by_type(name)).or_else(|| relational(name)).or_else(|| conversion(name))
}

/// Declares `same_name`, for the functions that are the `OpenCL.std` instruction of their own name.
macro_rules! same_name {
    ($($overloads:expr => $($name:ident)+;)+) => {
        pub fn same_name(name: &str) -> Option<Builtin> {
            match name {
                $($(stringify!($name) => Some(Builtin::new($overloads, Std::$name)),)+)+
                _ => None,
            }
        }
    };
}

same_name! {
    UNARY => acos acosh acospi asin asinh asinpi atan atanh atanpi cbrt ceil cos cosh cospi erfc erf exp exp2 exp10
        expm1 fabs floor lgamma log log2 log10 log1p logb rint round rsqrt sin sinh sinpi sqrt tan tanh tanpi tgamma
        trunc degrees radians sign;
    BINARY => atan2 atan2pi copysign fdim fmod hypot maxmag minmag nextafter pow powr remainder;
    TERNARY => fma mad;
    SINGLE_UNARY => half_cos half_exp half_exp2 half_exp10 half_log half_log2 half_log10 half_recip half_rsqrt half_sin
        half_sqrt half_tan native_cos native_exp native_exp2 native_exp10 native_log native_log2 native_log10
        native_recip native_rsqrt native_sin native_sqrt native_tan;
    SINGLE_BINARY => half_divide half_powr native_divide native_powr;
    overloads!(FLOATS, ANY => (T, T) -> T; FLOATS, VECTORS => (T, LANE) -> T) => fmax fmin;
    overloads!(FLOATS, ANY => (T, To(&T, WRITABLE)) -> T) => fract modf sincos;
    overloads!(FLOATS, ANY => (T, To(&INTS, WRITABLE)) -> T) => frexp lgamma_r;
    overloads!(FLOATS, ANY => (T, T, To(&INTS, WRITABLE)) -> T) => remquo;
    overloads!(FLOATS, ANY => (T) -> INTS) => ilogb;
    overloads!(FLOATS, ANY => (T, INTS) -> T; FLOATS, VECTORS => (T, Spread(&INT)) -> T) => ldexp;
    overloads!(FLOATS, ANY => (T, INTS) -> T) => pown rootn;
    overloads!(FLOATS, ANY => (Unsigned) -> T) => nan;
    overloads!(FLOATS, ANY => (T, T, T) -> T; FLOATS, VECTORS => (T, T, LANE) -> T) => mix;
    overloads!(FLOATS, ANY => (T, T) -> T; FLOATS, VECTORS => (LANE, T) -> T) => step;
    overloads!(FLOATS, ANY => (T, T, T) -> T; FLOATS, VECTORS => (LANE, LANE, T) -> T) => smoothstep;
    overloads!(FLOATS, 1 << 3 | 1 << 4 => (T, T) -> T) => cross;
    overloads!(FLOATS, GEOMETRIC => (T, T) -> Element) => distance;
    overloads!(FLOATS, GEOMETRIC => (T) -> Element) => length;
    overloads!(FLOATS, GEOMETRIC => (T) -> T) => normalize;
    overloads!(SINGLE, GEOMETRIC => (T, T) -> Element) => fast_distance;
    overloads!(SINGLE, GEOMETRIC => (T) -> Element) => fast_length;
    overloads!(SINGLE, GEOMETRIC => (T) -> T) => fast_normalize;
    INTEGER_UNARY => clz ctz popcount;
    INTEGER_BINARY => rotate;
    overloads!(NUMBERS, ANY => (T, T, T) -> T) => bitselect;
    overloads!(NUMBERS, ANY => (T, T, Signed) -> T; NUMBERS, ANY => (T, T, Unsigned) -> T) => select;
    overloads!(NUMBERS, SHUFFLED => (T, Selector) -> Selected) => shuffle;
    overloads!(NUMBERS, SHUFFLED => (T, T, Selector) -> Selected) => shuffle2;
}

/// The functions whose instruction depends on the type.
fn by_type(name: &str) -> Option<Builtin> {
    const EXTREME: Overloads = overloads!(NUMBERS, ANY => (T, T) -> T; NUMBERS, VECTORS => (T, LANE) -> T);
    const EXTRACT_SIGNED: Overloads = overloads!(INTEGERS, ANY => (T, UINT, UINT) -> Signed);
    const EXTRACT_UNSIGNED: Overloads = overloads!(INTEGERS, ANY => (T, UINT, UINT) -> Unsigned);
    const INSERT: Overloads = overloads!(INTEGERS, ANY => (T, T, UINT, UINT) -> T);
    let number = |overloads, ops| Builtin::new(overloads, Action::Extended(ops, None));
    let integer = |overloads, signed, unsigned| number(overloads, [signed, signed, unsigned]);
    let bits = |overloads, op| {
        Builtin::new(overloads, Instruction::new(op).with(Capability::BitInstructions))
            .needing("cl_khr_extended_bit_ops")
    };
    Some(match name {
        "max" => number(EXTREME, [Std::fmax_common, Std::s_max, Std::u_max]),
        "min" => number(EXTREME, [Std::fmin_common, Std::s_min, Std::u_min]),
        "clamp" => number(
            overloads!(NUMBERS, ANY => (T, T, T) -> T; NUMBERS, VECTORS => (T, LANE, LANE) -> T),
            [Std::fclamp, Std::s_clamp, Std::u_clamp],
        ),
        "abs" => integer(overloads!(INTEGERS, ANY => (T) -> Unsigned), Std::s_abs, Std::u_abs),
        "abs_diff" => integer(overloads!(INTEGERS, ANY => (T, T) -> Unsigned), Std::s_abs_diff, Std::u_abs_diff),
        "add_sat" => integer(INTEGER_BINARY, Std::s_add_sat, Std::u_add_sat),
        "sub_sat" => integer(INTEGER_BINARY, Std::s_sub_sat, Std::u_sub_sat),
        "hadd" => integer(INTEGER_BINARY, Std::s_hadd, Std::u_hadd),
        "rhadd" => integer(INTEGER_BINARY, Std::s_rhadd, Std::u_rhadd),
        "mul_hi" => integer(INTEGER_BINARY, Std::s_mul_hi, Std::u_mul_hi),
        "mad_hi" => integer(INTEGER_TERNARY, Std::s_mad_hi, Std::u_mad_hi),
        "mad_sat" => integer(INTEGER_TERNARY, Std::s_mad_sat, Std::u_mad_sat),
        "mul24" => integer(overloads!(INT32, ANY => (T, T) -> T), Std::s_mul24, Std::u_mul24),
        "mad24" => integer(overloads!(INT32, ANY => (T, T, T) -> T), Std::s_mad24, Std::u_mad24),
        "upsample" => {
            integer(overloads!(INTEGERS & !INT64, ANY => (T, Unsigned) -> Wider), Std::s_upsample, Std::u_upsample)
        }
        "bitfield_insert" => bits(INSERT, Op::BitFieldInsert),
        "bitfield_extract_signed" => bits(EXTRACT_SIGNED, Op::BitFieldSExtract),
        "bitfield_extract_unsigned" => bits(EXTRACT_UNSIGNED, Op::BitFieldUExtract),
        "bit_reverse" => bits(INTEGER_UNARY, Op::BitReverse),
        _ => return dot(name),
    })
}

fn dot(name: &str) -> Option<Builtin> {
    const BYTES: u16 = only(Scalar::Char);
    let (accumulates, rest) = match name.strip_prefix("dot")? {
        "" => {
            let overloads = overloads! {
                FLOATS, GEOMETRIC => (T, T) -> Element;
                BYTES, SCALAR => (UCHAR4, UCHAR4) -> UINT;
                BYTES, SCALAR => (CHAR4, CHAR4) -> INT;
                BYTES, SCALAR => (UCHAR4, CHAR4) -> INT;
                BYTES, SCALAR => (CHAR4, UCHAR4) -> INT;
            };
            return Some(Builtin::new(overloads, Action::Dot));
        }
        "_acc_sat" => {
            let overloads = overloads! {
                BYTES, SCALAR => (UCHAR4, UCHAR4, UINT) -> UINT;
                BYTES, SCALAR => (CHAR4, CHAR4, INT) -> INT;
                BYTES, SCALAR => (UCHAR4, CHAR4, INT) -> INT;
                BYTES, SCALAR => (CHAR4, UCHAR4, INT) -> INT;
            };
            return Some(Builtin::new(overloads, Action::Dot));
        }
        rest => rest.strip_prefix("_acc_sat").map_or((false, rest), |rest| (true, rest)),
    };
    let (scalar, is_signed) = match rest.strip_prefix("_4x8packed_")? {
        "uu_uint" => (Scalar::UInt, [false, false]),
        "ss_int" => (Scalar::Int, [true, true]),
        "us_int" => (Scalar::Int, [false, true]),
        "su_int" => (Scalar::Int, [true, false]),
        _ => return None,
    };
    let overloads: Overloads = match accumulates {
        true => overloads!(FIXED, SCALAR => (UINT, UINT, Named) -> Named),
        false => overloads!(FIXED, SCALAR => (UINT, UINT) -> Named),
    };
    let builtin = Builtin::new(overloads, Action::PackedDot { is_signed }).needing("cl_khr_integer_dot_product");
    Some(Builtin { named_scalar: Some(scalar), ..builtin })
}

fn relational(name: &str) -> Option<Builtin> {
    const ONE: Overloads = overloads!(FLOATS, ANY => (T) -> Mask);
    const TWO: Overloads = overloads!(FLOATS, ANY => (T, T) -> Mask);
    const SIGNS: Overloads = overloads!(SIGNED, ANY => (T) -> INT);
    let (overloads, op) = match name {
        "any" => return Some(Builtin::new(SIGNS, Action::SignBits(Op::Any))),
        "all" => return Some(Builtin::new(SIGNS, Action::SignBits(Op::All))),
        "isequal" => (TWO, Op::FOrdEqual),
        "isnotequal" => (TWO, Op::FUnordNotEqual),
        "isgreater" => (TWO, Op::FOrdGreaterThan),
        "isgreaterequal" => (TWO, Op::FOrdGreaterThanEqual),
        "isless" => (TWO, Op::FOrdLessThan),
        "islessequal" => (TWO, Op::FOrdLessThanEqual),
        "islessgreater" => (TWO, Op::FOrdNotEqual),
        "isordered" => (TWO, Op::Ordered),
        "isunordered" => (TWO, Op::Unordered),
        "isfinite" => (ONE, Op::IsFinite),
        "isinf" => (ONE, Op::IsInf),
        "isnan" => (ONE, Op::IsNan),
        "isnormal" => (ONE, Op::IsNormal),
        "signbit" => (ONE, Op::SignBitSet),
        _ => return None,
    };
    Some(Builtin::new(overloads, Instruction::new(op).giving_truth()))
}

/// Reads a suffix such as `_rte`, which may be absent.
pub fn rounding(suffix: &str) -> Option<Option<FPRoundingMode>> {
    Some(match suffix {
        "" => None,
        "_rte" => Some(FPRoundingMode::RTE),
        "_rtz" => Some(FPRoundingMode::RTZ),
        "_rtp" => Some(FPRoundingMode::RTP),
        "_rtn" => Some(FPRoundingMode::RTN),
        _ => return None,
    })
}

fn conversion(name: &str) -> Option<Builtin> {
    let (scalar, lanes, suffix) = types::split_arithmetic(name.strip_prefix("convert_")?)?;
    let saturated = suffix.strip_prefix("_sat").filter(|_| !scalar.is_float());
    let action = Action::Convert { saturates: saturated.is_some(), rounding: rounding(saturated.unwrap_or(suffix))? };
    let builtin = Builtin::new(overloads!(NUMBERS, ANY => (T) -> Named), action).with_lanes(lanes);
    Some(Builtin { named_scalar: Some(scalar), ..builtin })
}
