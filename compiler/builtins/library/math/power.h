// Powers and roots.

// Up to this exponent, the error that it multiplies in a plain logarithm stays within the bound.
#define MODEST_EXPONENT 8

// log2(1 + f), and in `low` what that lacks. It is 2 atanh(s) / ln 2 with s = f / (2 + f), whose first term is
// carried in two parts.
static real log2_extended(real f, private real *low) {
    real inverse = 1 / (f + 2), s = f * inverse, s_low = fma(-s, f, fused(s, -2, f)) * inverse;
    real square = s * s, cube = square * s, series = log2_ratio_polynomial(square);
    real first = s * (2 * LOG2_E), sum = fma(cube, series, first);
    real rest = fma(s, 2 * LOG2_E_LOW, fma(s, 2 * LOG2_E, -first));
    rest = fma(fma(s_low, square, s_low), 2 * LOG2_E, rest);
#ifdef DOUBLE
    rest = fma(fma(fma(s, s, -square), s, fma(square, s, -cube)), series, rest);
#endif
    *low = fma(cube, series, first - sum) + rest;
    return sum;
}

static real log2_plain(real f) {
#ifdef DOUBLE
    return log1p_near_zero(f) * LOG2_E;
#else
    return f * log2_polynomial(f);
#endif
}

// 2^((y + y_low) log2(x)), whose infinities and NaNs are just those of powr.
static real power(real x, real y, bool has_low, real y_low) {
    Split split = split_any(x);
    real high, low = 0;
    if (fabs(y) <= MODEST_EXPONENT) {
        high = log2_plain(split.fraction);
    } else {
        __weft_rarely();
        high = log2_extended(split.fraction, &low);
    }
    real logarithm = split.exponent + high, product = y * logarithm;
    real shifted = within(product, -EXP2_LIMIT, EXP2_LIMIT) + WIDE_SHIFTER;
    // The inner sum is no larger than y, or than 1, so it loses nothing that matters.
    real r = fma(y, high, fma(y, split.exponent, WIDE_SHIFTER - shifted));
    r = fabs(y) <= MODEST_EXPONENT ? r : fma(y, low, r);
    r = has_low ? fma(y_low, logarithm, r) : r;
    return scale(exp2_near_zero(fabs(product) > EXP2_LIMIT ? 0 : r), shifted);
}

real EXPORT(powr)(real x, real y) { return power(x, y, false, 0); }

// Below this exponent, the roundings of repeated multiplication stay within the bound.
#define SMALL_EXPONENT 8

// x^n by squaring. A constant n leaves only the products that it needs. A reciprocal comes first, since x^-n may
// overflow where x^n is still subnormal.
static real small_power(real x, int n) {
    real once = n < 0 ? 1 / x : x, twice = once * once, four_times = twice * twice;
    return (abs(n) & 1 ? once : 1) * (abs(n) & 2 ? twice : 1) * (abs(n) & 4 ? four_times : 1);
}

real EXPORT(pow)(real x, real y) {
    if ((fabs(y) < SMALL_EXPONENT) & (trunc(y + y) == y + y)) {
        if (trunc(y) == y) return small_power(x, (int)y);
        // These powers of -0 and of minus infinity are those of their magnitudes.
        x = x == -INFINITE ? INFINITE : x + 0;
        return y < 0 ? small_power(x, (int)y) / sqrt(x) : small_power(x, (int)y) * sqrt(x);
    }
    real size = EXPORT(powr)(fabs(x), y);
    if ((x > 0) & (size == size)) return size;

    __weft_rarely();
    size = fabs(x) == 1 ? 1 : size;
    bool whole = trunc(y) == y;
    real result = as_real(as_word(size) ^ (as_word(x) & (whole & is_odd(y) ? SIGN_MASK : 0)));
    return !whole & (x < 0) & (x > -INFINITE) ? NOT_A_NUMBER : result;
}

static real signed_if_odd(real size, real x, int n) { return as_real(as_word(size) ^ (as_word(x) & (word)n << SIGN_SHIFT)); }

real EXPORT(pown)(real x, int n) {
    if (abs(n) < SMALL_EXPONENT) return small_power(x, n);
    real y = n, lost = ((real)(n & ~255) - y) + (real)(n & 255);
    return signed_if_odd(power(fabs(x), y, BY_PRECISION(true, false), lost), x, n);
}

real EXPORT(rootn)(real x, int n) {
    real y = 1 / (real)n, result = signed_if_odd(power(fabs(x), y, true, fused(-y, n, 1) * y), x, n);
    return (n == 0) | ((x < 0) & ((n & 1) == 0)) ? NOT_A_NUMBER : result;
}

// With |x| = 8^k w, refines a guess at w^(-1/3), from which w^(1/3) follows with no division.
real EXPORT(cbrt)(real x) {
    Split split = split_any(fabs(x));
    real shifted = fma(split.exponent, THIRD, SHIFTER + BIAS);
    real left = fused(shifted - (SHIFTER + BIAS), -3, split.exponent);
    real w = (split.fraction + 1) * two_to_shifted(left + (SHIFTER + BIAS));
    real root_of_left = fused(fma(left, (CBRT_HALF + CBRT_2) / 2 - 1, (CBRT_HALF - CBRT_2) / 2), left, 1);
    real inverse = inverse_cbrt_polynomial(split.fraction) * root_of_left;
#ifdef DOUBLE
    inverse = fma(fused(-w * inverse, inverse * inverse, 1), inverse * THIRD, inverse);
#endif
    real square = inverse * inverse, root = w * square;
    root = fma(fma(-root * root, root, w), square * THIRD, root);
    real result = times_sign(root * two_to_shifted(shifted), x);
    return fabs(split.exponent) < INFINITE ? result : x;
}

real EXPORT(hypot)(real x, real y) {
    real squares = fma(x, x, y * y), result = sqrt(squares);
    word least = as_word(SMALLEST_NORMAL * TWO_TO(DIGITS));
    if (as_word(squares) - least >= EXPONENT_MASK - least) {
        __weft_rarely();
        // The lanes that only come along are not scaled, which would make them subnormal and slow.
        real down = squares == INFINITE ? TWO_TO(-BIAS * 3 / 4) : 1;
        real factor = as_word(squares) < least ? TWO_TO(BIAS * 3 / 4) : down;
        real scaled_x = x * factor, scaled_y = y * factor;
        real scaled = sqrt(fma(scaled_x, scaled_x, scaled_y * scaled_y)) / factor;
        result = (fabs(x) == INFINITE) | (fabs(y) == INFINITE) ? INFINITE : scaled;
    }
    return result;
}
