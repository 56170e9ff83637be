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

// For the rest, a looser bound would save an instruction or two at most.
#define PRECISE(prefix, name) \
    float __weft_##prefix##_##name##_f32(float x) { return __weft_##name##_f32(x); }
#define BOTH_PRECISE(name) PRECISE(native, name) PRECISE(half, name)

PRECISE(half, sin) PRECISE(half, cos) BOTH_PRECISE(tan)
BOTH_PRECISE(exp) BOTH_PRECISE(exp2) BOTH_PRECISE(exp10) BOTH_PRECISE(log) BOTH_PRECISE(log2) BOTH_PRECISE(log10)
