// Functions whose results are exact or correctly rounded.

real EXPORT(round)(real x) { return trunc(x + times_sign(as_real(as_word((real)0.5f) - 1), x)); }

real EXPORT(fdim)(real x, real y) { return x <= y ? 0 : x - y; }

real EXPORT(maxmag)(real x, real y) {
    real tie = fmax(x, y), second = fabs(y) > fabs(x) ? y : tie;
    return fabs(x) > fabs(y) ? x : second;
}

real EXPORT(minmag)(real x, real y) {
    real tie = fmin(x, y), second = fabs(y) < fabs(x) ? y : tie;
    return fabs(x) < fabs(y) ? x : second;
}

real EXPORT(modf)(real x, private real *whole) {
    real part = x - trunc(x);
    *whole = trunc(x);
    return copysign(fabs(x) == INFINITE ? 0 : part, x);
}

real EXPORT(fract)(real x, private real *whole) {
    real part = at_most(x - floor(x), as_real(as_word((real)1) - 1)), zero = times_sign(0, x);
    *whole = floor(x);
    return (x == 0) | (fabs(x) == INFINITE) ? zero : part;
}

real EXPORT(nextafter)(real x, real y) {
    word step = (x < y) == (x > 0) ? 1 : ~(word)0;
    real from_zero = times_sign(as_real((word)1), y), stepped = as_real(as_word(x) + step);
    real next = x == 0 ? from_zero : stepped, ordered = x == y ? y : next;
    return isunordered(x, y) ? x + y : ordered;
}

// The greatest step comes last, so that only the last product rounds, unless the result is zero anyway.
real EXPORT(ldexp)(real x, int n) {
    int third = clamp(n, 1 - BIAS, BIAS), second = clamp(n - third, 1 - BIAS, BIAS);
    int first = clamp(n - third - second, 1 - BIAS, BIAS);
    return x * TWO_TO(first) * TWO_TO(second) * TWO_TO(third);
}

static bool is_finite_nonzero(real x) { return (fabs(x) > 0) & (fabs(x) < INFINITE); }

// The significand in [0.5, 1), and its exponent, of a finite number other than zero.
static real take_exponent(real x, private int *exponent) {
    bool subnormal = fabs(x) < SMALLEST_NORMAL;
    word bits = as_word(x * (subnormal ? TWO_TO(DIGITS) : 1));
    *exponent = (int)((bits & EXPONENT_MASK) >> DIGITS) - (subnormal ? BIAS - 1 + DIGITS : BIAS - 1);
    return as_real((bits & ~EXPONENT_MASK) | as_word((real)0.5f));
}

real EXPORT(frexp)(real x, private int *exponent) {
    int found;
    real significand = take_exponent(x, &found);
    *exponent = is_finite_nonzero(x) ? found : 0;
    return is_finite_nonzero(x) ? significand : x;
}

int EXPORT(ilogb)(real x) {
    int exponent;
    take_exponent(x, &exponent);
    int not_finite = x != x ? FP_ILOGBNAN : INT_MAX, unusual = x == 0 ? FP_ILOGB0 : not_finite;
    return is_finite_nonzero(x) ? exponent - 1 : unusual;
}

real EXPORT(logb)(real x) {
    int exponent;
    take_exponent(x, &exponent);
    real usual = exponent - 1, unusual = x == 0 ? -INFINITE : fabs(x);
    return is_finite_nonzero(x) ? usual : unusual;
}

typedef struct {
    // Right in its low seven bits, which is all that remquo promises.
    real quotient;
    real remainder;
} Division;

// Divides two magnitudes whose quotient fits a significand. It is then one too large at worst, and an fma gives the
// exact remainder.
static Division divide_short(real x, real y) {
    real quotient = trunc(x / y), difference = fma(-quotient, y, x), remainder = x < y ? x : difference;
    bool overshot = remainder < 0;
    return (Division){overshot ? quotient - 1 : quotient, overshot ? remainder + y : remainder};
}

// Divides any two magnitudes, by long division. Each step divides by y times a power of two, and so takes nearly a
// significand's worth of bits off the quotient. That power is at least 128, which keeps the quotient's low bits. An
// infinite x or a zero y ends the loop with a NaN.
static Division divide_exactly(real x, real y) {
    real limit = y * TWO_TO(DIGITS - 1);
    if (x >= limit) {
        __weft_rarely();
        int exponent;
        word digits = as_word(take_exponent(y, &exponent)) & DIGITS_MASK;
        do {
            __weft_rarely();
            real near_x = as_real((as_word(x) & EXPONENT_MASK) | digits);
            x = divide_short(x, at_least(near_x * TWO_TO(2 - DIGITS), y * 128)).remainder;
        } while (x >= limit);
    }
    return divide_short(x, y);
}

static Division divide_to_nearest(real x, real y) {
    Division down = divide_exactly(x, y);
    real gap = y - down.remainder;
    bool up = (gap < down.remainder) | ((gap == down.remainder) & is_odd(down.quotient));
    return (Division){up ? down.quotient + 1 : down.quotient, up ? -gap : down.remainder};
}

real EXPORT(fmod)(real x, real y) { return times_sign(divide_exactly(fabs(x), fabs(y)).remainder, x); }

real EXPORT(remainder)(real x, real y) { return times_sign(divide_to_nearest(fabs(x), fabs(y)).remainder, x); }

real EXPORT(remquo)(real x, real y, private int *quotient) {
    Division nearest = divide_to_nearest(fabs(x), fabs(y));
    int low_bits = (int)(as_word(nearest.quotient + SHIFTER) & 127);
    int with_sign = (x < 0) != (y < 0) ? -low_bits : low_bits;
    *quotient = nearest.remainder == nearest.remainder ? with_sign : 0;
    return times_sign(nearest.remainder, x);
}
