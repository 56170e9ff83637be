// Exponentials and hyperbolic functions. Each takes x apart as k ln 2 + r, with |r| <= ln 2 / 2.

// Past this power of two, up or down, every result is infinite or zero.
#define EXP2_LIMIT BY_PRECISION(152, 1077)

// The shifter for `scale`.
#define WIDE_SHIFTER (SHIFTER + 2 * BIAS)

// x 2^k, given k + WIDE_SHIFTER. Two steps reach the subnormals and infinity, and only the second rounds.
static real scale(real x, real shifted) {
    word first = as_word(shifted) << (DIGITS - 1) & EXPONENT_MASK;
    return x * as_real(first) * as_real((as_word(shifted) << DIGITS) - first);
}

static real minus_ln2_times(real x, real k) { return fma(k, -LN2_LOW, fma(k, -LN2, x)); }

static real exp_near_zero(real r) { return fused(exp_polynomial(r), r, 1); }
static real exp2_near_zero(real r) { return fused(exp2_polynomial(r), r, 1); }

static real exp2_any(real x) {
    x = within(x, -EXP2_LIMIT, EXP2_LIMIT);
    real shifted = x + WIDE_SHIFTER;
    return scale(exp2_near_zero(x - (shifted - WIDE_SHIFTER)), shifted);
}

real EXPORT(exp2)(real x) { return exp2_any(x); }

real EXPORT(exp)(real x) {
    x = within(x, -EXP2_LIMIT * LN2, EXP2_LIMIT * LN2);
    real shifted = fma(x, LOG2_E, WIDE_SHIFTER);
    return scale(exp_near_zero(minus_ln2_times(x, shifted - WIDE_SHIFTER)), shifted);
}

real EXPORT(exp10)(real x) {
    x = within(x, -EXP2_LIMIT * LOG10_2, EXP2_LIMIT * LOG10_2);
    real shifted = fma(x, LOG2_10, WIDE_SHIFTER), k = shifted - WIDE_SHIFTER;
    real r = fma(k, -LOG10_2_LOW, fma(k, -LOG10_2, x));
    return scale(fused(exp10_polynomial(r), r, 1), shifted);
}

// (e^x - 1) / 2^headroom, for an x whose power of two then stays in range.
static real expm1_scaled(real x, int headroom) {
    real shifter = SHIFTER + (BIAS - headroom), shifted = fma(x, LOG2_E, shifter);
    real r = minus_ln2_times(x, shifted - shifter), power = two_to_shifted(shifted);
    return fma(power, fma(r * r, expm1_polynomial(r), r), power - TWO_TO(-headroom));
}

// Below this, a function whose slope at zero is 1 rounds to its argument.
#define NEGLIGIBLE TWO_TO(-DIGITS - 2)

real EXPORT(expm1)(real x) {
    real result = 2 * expm1_scaled(within(x, -DIGITS, (BIAS + 1.25f) * LN2), 1);
    return fabs(x) < NEGLIGIBLE ? x : result;
}

real EXPORT(tanh)(real x) {
    real grown = expm1_scaled(2 * at_most(fabs(x), BY_PRECISION(10, 20)), 0);
    return times_sign(grown / (grown + 2), x);
}

// (e^x + sign e^-x) / 2 for x >= 0, by the formulas for a sum of angles. It works at a quarter of the size, because
// e^x overflows before the result does.
static real hyperbolic(real x, real sign) {
    x = at_most(x, (BIAS + 3) * LN2);
    real shifter = SHIFTER + (BIAS - 3), shifted = fma(x, LOG2_E, shifter);
    real r = minus_ln2_times(x, shifted - shifter), square = r * r;
    real up = two_to_shifted(shifted), down = at_least(as_real(2 * as_word(TWO_TO(-3)) - as_word(up)), 0);
    real same = fma(sign, down, up), other = fma(-sign, down, up);
    real sinh_r = fma(r * square, sinh_polynomial(square), r), cosh_r_minus_one = square * cosh_polynomial(square);
    return 4 * (same + fma(other, sinh_r, same * cosh_r_minus_one));
}

real EXPORT(cosh)(real x) { return hyperbolic(fabs(x), 1); }

real EXPORT(sinh)(real x) {
    real result = times_sign(hyperbolic(fabs(x), -1), x);
    return fabs(x) < NEGLIGIBLE ? x : result;
}
