//! The table of predefined macros.

use crate::builtins::{gnu, gnu_atomic};
use crate::context::Dialect;
use crate::{Flags, Version};
use std::f64::consts;

/// What would follow `name` in its `#define`, if it is predefined.
pub fn definition(name: &str, dialect: &Dialect) -> Option<String> {
    let body = match name {
        "kernel_exec" | "__kernel_exec" => {
            return Some("(X, T) __kernel __attribute__((work_group_size_hint(X, 1, 1), vec_type_hint(T)))".into());
        }
        "ATOMIC_VAR_INIT" => return Some("(value) (value)".into()),
        "__OPENCL_VERSION__" => dialect.target.opencl_version.number().to_string(),
        "__OPENCL_C_VERSION__" => dialect.version.number().to_string(),
        _ if name.starts_with("__builtin_") => return gnu::definition(&name["__builtin_".len()..]),
        _ if name.starts_with("__sync_") || name.starts_with("__atomic_") => return gnu_atomic::definition(name),
        _ if name.starts_with("__ATOMIC_") => gnu_atomic::order(&name["__ATOMIC_".len()..])?.to_string(),
        _ if is_offered(name, dialect) => "1".into(),
        _ if name.starts_with("M_") => mathematical(name, dialect)?,
        _ if let Some(value) = name.strip_prefix("CLK_").and_then(enumerated) => value.to_string(),
        _ if let Some(value) = for_device_enqueue(name).filter(|_| dialect.has_device_enqueue) => value.into(),
        _ => fixed(name, dialect).or_else(|| underscored(name, dialect))?.into(),
    };
    Some(format!(" {body}"))
}

pub fn is_predefined(name: &str, dialect: &Dialect) -> bool {
    definition(name, dialect).is_some()
}

/// Whether `name` is the macro of something optional that is present.
fn is_offered(name: &str, dialect: &Dialect) -> bool {
    let target = dialect.target;
    match name {
        "__IMAGE_SUPPORT__" => target.has("__opencl_c_images"),
        "__FAST_RELAXED_MATH__" => dialect.flags.contains(Flags::FAST_RELAXED_MATH),
        "__opencl_c_int64" => true,
        // These belong to extensions of OpenCL C 1.2 as well.
        _ if name.starts_with("__opencl_c_integer_dot_product") || name.starts_with("__opencl_c_kernel_clock") => {
            target.has(name)
        }
        _ if name.starts_with("__opencl_c_") => dialect.version >= Version::new(2, 0) && target.has(name),
        _ => name.starts_with("cl_") && target.has(name),
    }
}

/// `M_PI` is a double, `M_PI_F` a float and `M_PI_H` a half.
fn mathematical(name: &str, dialect: &Dialect) -> Option<String> {
    let (stem, suffix) = match name.split_at_checked(name.len() - 2)? {
        (stem, "_F") => (stem, "f"),
        (stem, "_H") if dialect.has_half => (stem, "h"),
        _ => (name, ""),
    };
    let value = match stem {
        "M_E" => consts::E,
        "M_LOG2E" => consts::LOG2_E,
        "M_LOG10E" => consts::LOG10_E,
        "M_LN2" => consts::LN_2,
        "M_LN10" => consts::LN_10,
        "M_PI" => consts::PI,
        "M_PI_2" => consts::FRAC_PI_2,
        "M_PI_4" => consts::FRAC_PI_4,
        "M_1_PI" => consts::FRAC_1_PI,
        "M_2_PI" => consts::FRAC_2_PI,
        "M_2_SQRTPI" => consts::FRAC_2_SQRT_PI,
        "M_SQRT2" => consts::SQRT_2,
        "M_SQRT1_2" => consts::FRAC_1_SQRT_2,
        _ => return None,
    };
    Some(format!("{value}{suffix}"))
}

/// The API's value of SPIR-V's first channel order. Both list the orders alike.
pub const FIRST_CHANNEL_ORDER: u32 = 0x10b0;
pub const FIRST_CHANNEL_TYPE: u32 = 0x10d0;

const CHANNEL_ORDERS: &str =
    "R A RG RA RGB RGBA BGRA ARGB INTENSITY LUMINANCE Rx RGx RGBx DEPTH DEPTH_STENCIL sRGB sRGBx sRGBA sBGRA ABGR";
const CHANNEL_TYPES: &str = "SNORM_INT8 SNORM_INT16 UNORM_INT8 UNORM_INT16 UNORM_SHORT_565 UNORM_SHORT_555 \
    UNORM_INT_101010 SIGNED_INT8 SIGNED_INT16 SIGNED_INT32 UNSIGNED_INT8 UNSIGNED_INT16 UNSIGNED_INT32 HALF_FLOAT \
    FLOAT UNORM_INT24 UNORM_INT_101010_2";

/// The value of `CLK_` followed by `name`.
fn enumerated(name: &str) -> Option<u32> {
    let listed = |list: &str, first| Some(first + list.split(' ').position(|entry| entry == name)? as u32);
    match name {
        "NORMALIZED_COORDS_FALSE" | "ADDRESS_NONE" => Some(0),
        "LOCAL_MEM_FENCE" | "NORMALIZED_COORDS_TRUE" => Some(1),
        "GLOBAL_MEM_FENCE" | "ADDRESS_CLAMP_TO_EDGE" => Some(2),
        "IMAGE_MEM_FENCE" | "ADDRESS_CLAMP" => Some(4),
        "ADDRESS_REPEAT" => Some(6),
        "ADDRESS_MIRRORED_REPEAT" => Some(8),
        "FILTER_NEAREST" => Some(0x10),
        "FILTER_LINEAR" => Some(0x20),
        _ => listed(CHANNEL_ORDERS, FIRST_CHANNEL_ORDER).or_else(|| listed(CHANNEL_TYPES, FIRST_CHANNEL_TYPE)),
    }
}

fn for_device_enqueue(name: &str) -> Option<&'static str> {
    Some(match name {
        "CL_COMPLETE" | "CLK_SUCCESS" | "CLK_ENQUEUE_FLAGS_NO_WAIT" => "0",
        "CL_RUNNING" | "CLK_PROFILING_COMMAND_EXEC_TIME" | "CLK_ENQUEUE_FLAGS_WAIT_KERNEL" => "1",
        "CL_SUBMITTED" | "CLK_ENQUEUE_FLAGS_WAIT_WORK_GROUP" => "2",
        "CL_QUEUED" => "3",
        "CLK_OUT_OF_RESOURCES" => "(-5)",
        "CLK_INVALID_ARG_SIZE" => "(-51)",
        "CLK_INVALID_EVENT_WAIT_LIST" => "(-57)",
        "CLK_EVENT_ALLOCATION_FAILURE" => "(-100)",
        "CLK_ENQUEUE_FAILURE" => "(-101)",
        "CLK_INVALID_QUEUE" => "(-102)",
        "CLK_INVALID_NDRANGE" => "(-160)",
        "CLK_DEVICE_QUEUE_FULL" => "(-161)",
        "CLK_NULL_QUEUE" => "((queue_t)0)",
        "CLK_NULL_EVENT" => "((clk_event_t)0)",
        _ => return None,
    })
}

/// GNU C's names for limits and exact types, such as `__FLT_MAX__` and `__UINT32_TYPE__`.
fn underscored(name: &str, dialect: &Dialect) -> Option<&'static str> {
    Some(match name.strip_prefix("__")?.strip_suffix("__")? {
        "INT8_TYPE" => "signed char",
        "UINT8_TYPE" => "unsigned char",
        "INT16_TYPE" => "short",
        "UINT16_TYPE" => "unsigned short",
        "INT32_TYPE" => "int",
        "UINT32_TYPE" => "unsigned",
        "INT64_TYPE" | "INTPTR_TYPE" | "PTRDIFF_TYPE" => "long",
        "UINT64_TYPE" | "UINTPTR_TYPE" | "SIZE_TYPE" => "unsigned long",
        "SIZEOF_SHORT" => "2",
        "SIZEOF_INT" | "SIZEOF_FLOAT" => "4",
        "SIZEOF_LONG" | "SIZEOF_DOUBLE" | "SIZEOF_POINTER" | "SIZEOF_SIZE_T" => "8",
        limit @ ("CHAR_BIT" | "SCHAR_MAX" | "SHRT_MAX" | "INT_MAX" | "LONG_MAX") => fixed(limit, dialect)?,
        limit if limit.starts_with("FLT_") || limit.starts_with("DBL_") => fixed(limit, dialect)?,
        _ => return None,
    })
}

fn fixed(name: &str, dialect: &Dialect) -> Option<&'static str> {
    if (name.starts_with("DBL_") && !dialect.has_double) || (name.starts_with("HALF_") && !dialect.has_half) {
        return None;
    }
    Some(match name {
        "CL_VERSION_1_0" => "100",
        "CL_VERSION_1_1" => "110",
        "CL_VERSION_1_2" => "120",
        "CL_VERSION_2_0" => "200",
        "CL_VERSION_3_0" => "300",
        "CL_VERSION_3_1" => "310",
        "__WEFT__" | "__ENDIAN_LITTLE__" | "__STDC__" | "__LITTLE_ENDIAN__" | "__LP64__" | "_LP64" => "1",
        "__BYTE_ORDER__" | "__ORDER_LITTLE_ENDIAN__" => "1234",
        "__ORDER_BIG_ENDIAN__" => "4321",
        "__STDC_VERSION__" => "199901L",
        "__ROUNDING_MODE__" => "rte",
        // A build's result does not depend on when it ran. C allows any valid date then.
        "__DATE__" => "\"Jan  1 1970\"",
        "__TIME__" => "\"00:00:00\"",
        "NULL" => "((void *)0)",
        "CLK_NULL_RESERVE_ID" => "((reserve_id_t)0)",
        "ATOMIC_FLAG_INIT" => "0",
        "CHAR_BIT" => "8",
        "CHAR_MAX" | "SCHAR_MAX" => "127",
        "CHAR_MIN" | "SCHAR_MIN" => "(-127 - 1)",
        "UCHAR_MAX" => "255",
        "SHRT_MAX" => "32767",
        "SHRT_MIN" => "(-32767 - 1)",
        "USHRT_MAX" => "65535",
        "INT_MAX" | "FP_ILOGBNAN" => "2147483647",
        "INT_MIN" | "FP_ILOGB0" => "(-2147483647 - 1)",
        "UINT_MAX" => "0xffffffffU",
        "LONG_MAX" => "0x7fffffffffffffffL",
        "LONG_MIN" => "(-0x7fffffffffffffffL - 1)",
        "ULONG_MAX" => "0xffffffffffffffffUL",
        "INFINITY" | "HUGE_VALF" => "(__builtin_inff())",
        "HUGE_VAL" => "(__builtin_inf())",
        "NAN" => "(__builtin_astype(0x7fffffff, float))",
        "FLT_RADIX" | "DBL_RADIX" | "HALF_RADIX" => "2",
        "FLT_DIG" => "6",
        "FLT_MANT_DIG" => "24",
        "FLT_MAX_10_EXP" => "38",
        "FLT_MAX_EXP" => "128",
        "FLT_MIN_10_EXP" => "(-37)",
        "FLT_MIN_EXP" => "(-125)",
        "FLT_MAX" | "MAXFLOAT" => "0x1.fffffep127f",
        "FLT_MIN" => "0x1p-126f",
        "FLT_EPSILON" => "0x1p-23f",
        "DBL_DIG" => "15",
        "DBL_MANT_DIG" => "53",
        "DBL_MAX_10_EXP" => "308",
        "DBL_MAX_EXP" => "1024",
        "DBL_MIN_10_EXP" => "(-307)",
        "DBL_MIN_EXP" => "(-1021)",
        "DBL_MAX" => "0x1.fffffffffffffp1023",
        "DBL_MIN" => "0x1p-1022",
        "DBL_EPSILON" => "0x1p-52",
        "HALF_DIG" => "3",
        "HALF_MANT_DIG" => "11",
        "HALF_MAX_10_EXP" => "4",
        "HALF_MAX_EXP" => "16",
        "HALF_MIN_10_EXP" => "(-4)",
        "HALF_MIN_EXP" => "(-13)",
        "HALF_MAX" => "0x1.ffcp15h",
        "HALF_MIN" => "0x1p-14h",
        "HALF_EPSILON" => "0x1p-10h",
        _ => return None,
    })
}
