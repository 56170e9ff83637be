// Logarithms and inverse hyperbolic functions.

// The number 2^exponent (1 + fraction), where 1 + fraction is in [sqrt(1/2), sqrt(2)).
typedef struct {
    real exponent;
    real fraction;
} Split;

// What `split_normal` subtracts from the exponent's field, once that is the low bits of 2^DIGITS.
#define SPLIT_BIAS (TWO_TO(DIGITS) + BIAS)

// The bits of x, plus what makes them carry into the exponent at sqrt(2).
static word carried(real x) { return as_word(x) + (as_word((real)1) - as_word(SQRT_HALF)); }

static Split split_normal(real x, real bias) {
    real significand = as_real((carried(x) & DIGITS_MASK) + as_word(SQRT_HALF));
    return (Split){as_real(carried(x) >> DIGITS | as_word(TWO_TO(DIGITS))) - bias, significand - 1};
}

// The logarithm of an x that is not both positive and finite.
static real log_of_unusual(real x) {
    real not_zero = x < 0 ? NOT_A_NUMBER : x;
    return x == 0 ? -INFINITE : not_zero;
}

// The fraction is always finite. Where the logarithm is not, it stands in for the exponent.
static Split split_any(real x) {
    real bias = SPLIT_BIAS;
    if (as_word(x) - as_word(SMALLEST_NORMAL) >= EXPONENT_MASK - as_word(SMALLEST_NORMAL)) {
        __weft_rarely();
        real unusual = -log_of_unusual(x);
        bias = (x > 0) & (x < SMALLEST_NORMAL) ? SPLIT_BIAS + DIGITS : unusual;
        x *= TWO_TO(DIGITS);
    }
    return split_normal(x, bias);
}

// log(1 + f). For doubles a division is cheaper than the terms that it saves: with s = f / (2 + f), the
// logarithm is 2 atanh(s), and 2 s is f - s f.
static real log1p_near_zero(real f) {
#ifdef DOUBLE
    real s = f / (f + 2), square = s * s;
    return fma(s, fma(square, log_ratio_polynomial(square), -f), f);
#else
    return fma(f * f, log_polynomial(f), f);
#endif
}

real EXPORT(log)(real x) {
    Split split = split_any(x);
    return fma(split.exponent, LN2, log1p_near_zero(split.fraction));
}

real EXPORT(log2)(real x) {
    Split split = split_any(x);
    return fma(log1p_near_zero(split.fraction), LOG2_E, split.exponent);
}

real EXPORT(log10)(real x) {
    Split split = split_any(x);
    return fma(split.exponent, LOG10_2, log1p_near_zero(split.fraction) * LOG10_E);
}

// log((1 + x) 2^doublings). The rounded 1 + x gives only the exponent k: the fraction is x 2^-k + (2^-k - 1).
static real log1p_doubled(real x, real doublings) {
    real sum = 1 + x, exponent = split_normal(sum, SPLIT_BIAS - doublings).exponent;
    word shift = as_word((real)1) - (carried(sum) & ~DIGITS_MASK);
    real fraction = as_real(as_word(x) + shift) + fused(as_real(as_word((real)4) + shift), 0.25f, -1);
    real usual = fma(exponent, LN2, log1p_near_zero(fraction)), unusual = log_of_unusual(sum);
    return (sum > 0) & (sum < INFINITE) ? usual : unusual;
}

real EXPORT(log1p)(real x) { return copysign(log1p_doubled(x, 0), x); }

// Past this, asinh(x) and acosh(x) are log(2 x), and so is log(2 (1 + x)).
#define ENORMOUS TWO_TO(DIGITS + 2)

real EXPORT(asinh)(real x) {
    real size = fabs(x), excess = fma(size, size / (1 + sqrt(fused(size, size, 1))), size);
    bool enormous = size > ENORMOUS;
    return times_sign(log1p_doubled(enormous ? size : excess, enormous ? 1.0f : 0.0f), x);
}

real EXPORT(acosh)(real x) {
    real above = x - 1, excess = above + sqrt(fma(above, above, above + above));
    bool enormous = x > ENORMOUS;
    real result = log1p_doubled(enormous ? x : excess, enormous ? 1.0f : 0.0f);
    return x < 1 ? NOT_A_NUMBER : result;
}

real EXPORT(atanh)(real x) {
    real size = fabs(x);
    return times_sign(0.5f * log1p_doubled((size + size) / (1 - size), 0), x);
}
