// Reduces an angle of any size, after Payne and Hanek.
//
// The remainder of 2^100 radians depends on the digits of 1 / (2 pi) from the 100th on. Those ahead of them only add
// whole turns. So the angle is written as `whole * 2^scale`, where `whole` is an integer and `scale` one of a few
// exponents. For each of those, a table holds the fraction of a turn that 2^scale radians leave. Multiplying it by
// `whole` gives the angle in turns, short of whole ones.
//
// A fraction comes in four parts. For doubles the first is a multiple of 2^-52, the second of 2^-104, and so on, and
// for floats each has 25 places. That is what makes the steps below exact. They carry enough digits for the worst
// cases: a float that lies 2^-30 from a multiple of pi / 2, and a double that lies 2^-61 from one.

typedef struct {
    // In radians, and at most about half a step.
    real remainder;
    // The low bits of the number of steps.
    word steps;
} Reduced;

// Below this, three parts of pi leave a remainder all its digits. An infinity is large, and a NaN is not.
static bool is_large(real angle) { return fabs(angle) >= TWO_TO(LARGE_EXPONENT); }

// Takes the nearest multiple of `step` from x + `lead`. Both are in turns: `step` is 1/2 or 1/4, and `lead` 0 or 1/4.
static Reduced reduce_large(real x, double step, double lead) {
    uint row = ((uint)(as_word(fabs(x)) >> DIGITS) - (BIAS + LARGE_EXPONENT)) / ROW_EXPONENTS % ROWS;
    double whole = x * as_real((word)(BIAS + DIGITS - LARGE_EXPONENT - row * ROW_EXPONENTS) << DIGITS);
    double shifter = 0x1.8p52 * step;
    double first = TURNS(row, 0), second = TURNS(row, 1), third = TURNS(row, 2), fourth = TURNS(row, 3);
#if DIGITS == 23
    // `whole` is below 2^39, so the last two parts add little to a step. Sums are exact for as long as they cancel.
    double shifted = fma(whole, first, fma(whole, second, lead)) + shifter;
    double head = fma(whole, second, fma(whole, first, lead - (shifted - shifter)));
    double turns = fma(whole, fourth, fma(whole, third, head));
    return (Reduced){(real)(turns * (2 * M_PI)), (word)as_ulong(shifted)};
#else
    // `whole` is below 2^84. Whole turns go first, so that the steps can be counted. `head` is exact throughout.
    double head = fma(whole, first, -rint(whole * first));
    double shifted = (fma(whole, second, head) + lead) + shifter;
    head += lead - (shifted - shifter);

    // body + tail is head + whole * second. The tail is zero when those two nearly cancel.
    double product = whole * second, product_error = fma(whole, second, -product);
    double sum = head + product, body = sum + product_error;
    double tail = ((head - sum) + product) + ((sum - body) + product_error);

    // The third part adds up to 2^-21. It joins the body only if it might cancel that, since doing so rounds once more.
    double joining = fabs(body) < 0x1p-16 ? third : 0;
    double turns = fma(whole, joining, body), small = fma(whole, third - joining, fma(whole, fourth, tail));
    return (Reduced){fma(turns, 2 * PI_HIGH, fma(turns, 2 * PI_MIDDLE, small * (2 * PI))), as_word(shifted)};
#endif
}
