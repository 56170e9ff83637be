// The math functions for float, with their native_ and half_ forms.

typedef float real;
typedef uint word;

#define SUFFIXED(name) name##_f32
#define BY_PRECISION(single, wide) (single)
#define as_real as_float
#define as_word as_uint

#include "math/coefficients_f32.h"
#include "math/all.h"

// These two meet the bounds of relaxed math. They round x / pi once, so their error grows with x, but their result
// is always that of a nearby angle.
float __weft_native_sin_f32(float x) {
    float half_turns = x * INVERSE_PI, whole = rint(half_turns);
    return negate_if_odd(sinpi_near_zero(half_turns - whole), whole + SHIFTER);
}

float __weft_native_cos_f32(float x) {
    float turns = x * (0.5f * INVERSE_PI);
    return sinpi_near_zero(fma(fabs(turns - rint(turns)), -2.0f, 0.5f));
}

float __weft_native_powr_f32(float x, float y) {
    Split split = split_any(x);
    return exp2_any(y * fma(split.fraction, log2_polynomial(split.fraction), split.exponent));
}

float __weft_half_powr_f32(float x, float y) { return __weft_native_powr_f32(x, y); }
float __weft_half_sin_f32(float x) { return __weft_sin_f32(x); }
float __weft_half_cos_f32(float x) { return __weft_cos_f32(x); }

// For the rest, a looser bound would save an instruction or two at most.
#define LOOSE(name, parameters, value)                       \
    float __weft_native_##name##_f32 parameters { return value; } \
    float __weft_half_##name##_f32 parameters { return value; }

LOOSE(divide, (float x, float y), x / y)
LOOSE(recip, (float x), 1 / x)
LOOSE(sqrt, (float x), sqrt(x))
LOOSE(rsqrt, (float x), __weft_rsqrt_f32(x))
LOOSE(exp, (float x), __weft_exp_f32(x))
LOOSE(exp2, (float x), __weft_exp2_f32(x))
LOOSE(exp10, (float x), __weft_exp10_f32(x))
LOOSE(log, (float x), __weft_log_f32(x))
LOOSE(log2, (float x), __weft_log2_f32(x))
LOOSE(log10, (float x), __weft_log10_f32(x))
LOOSE(tan, (float x), __weft_tan_f32(x))
