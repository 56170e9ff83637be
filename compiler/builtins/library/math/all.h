// The math functions, written once for the `real` and `word` of the file that includes this.
//
// Each is inlined and runs on many lanes at once. So choices are selects, and what is rare waits behind one cold
// branch, as do all tables and loops. Doubles avoid what AVX2 lacks: 64-bit conversions, signed shifts and extremes.

#include "../intrinsics.h"

#define EXPORT(name) SUFFIXED(__weft_##name)

// The stored digits of the significand, and the exponent's bias.
#define DIGITS BY_PRECISION(23, 52)
#define BIAS BY_PRECISION(127, 1023)
#define SIGN_SHIFT BY_PRECISION(31, 63)
#define SIGN_MASK ((word)1 << SIGN_SHIFT)
#define DIGITS_MASK (((word)1 << DIGITS) - 1)
#define EXPONENT_MASK (~SIGN_MASK & ~DIGITS_MASK)

#define TWO_TO(n) as_real((word)(BIAS + (n)) << DIGITS)
#define SMALLEST_NORMAL TWO_TO(1 - BIAS)
#define INFINITE as_real(EXPONENT_MASK)
#define NOT_A_NUMBER as_real(EXPONENT_MASK | (word)1 << (DIGITS - 1))

// Adding this rounds a number to an integer, and leaves that integer in the sum's low bits.
#define SHIFTER BY_PRECISION(0x1.8p23f, 0x1.8p52)

// fma, for operands that are not all of the type `real`.
static real fused(real x, real y, real z) { return fma(x, y, z); }

// These keep a NaN in x.
static real at_most(real x, real limit) { return SUFFIXED(__weft_intrinsic_fmin)(limit, x); }
static real at_least(real x, real limit) { return SUFFIXED(__weft_intrinsic_fmax)(limit, x); }
static real within(real x, real low, real high) { return at_least(at_most(x, high), low); }

static real times_sign(real x, real of) { return as_real(as_word(x) ^ (as_word(of) & SIGN_MASK)); }

// These two read the integer in a sum with SHIFTER. For a power of two, the sum must include BIAS.
static real negate_if_odd(real x, real shifted) { return as_real(as_word(x) ^ as_word(shifted) << SIGN_SHIFT); }
static real two_to_shifted(real shifted) { return as_real(as_word(shifted) << DIGITS); }

static bool is_odd(real whole) { return trunc(0.5f * whole) != 0.5f * whole; }

#include "exact.h"
#include "exponential.h"
#include "logarithm.h"
#include "power.h"
#include "large_angles.h"
#include "trigonometric.h"
#include "special.h"
