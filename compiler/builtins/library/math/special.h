// The error and gamma functions.
//
// Dividing by x + pole draws a long tail into a short interval, so that one polynomial serves for all x.

double __weft_host_lgamma(double x);
double __weft_host_tgamma(double x);

// Past the limit only the factor |x| grows, which takes the product over 1.
real EXPORT(erf)(real x) {
    real square = at_most(x * x, ERF_SQUARED_LIMIT);
    return within(x * erf_polynomial(square / (square + ERF_POLE) - ERF_CENTRE), -1, 1);
}

// A factor 2^-headroom rides on the division, so that one power of two reaches the subnormals.
real EXPORT(erfc)(real x) {
    int headroom = 64;
    real size = at_most(fabs(x), ERFC_LIMIT), inverse = TWO_TO(-headroom) / (size + ERFC_POLE);
    real scaled = inverse * erfc_polynomial(fused(inverse, -2 * ERFC_POLE * TWO_TO(headroom), 1));

    // The remainder comes from the exact square, whose rounding error would count a hundredfold.
    real shifter = SHIFTER + (BIAS + headroom), shifted = fma(size * size, -LOG2_E, shifter), k = shifted - shifter;
    real r = fma(k, -LN2_SHORT_LOW, fma(-size, size, k * -LN2_SHORT));
    real tail = scaled * exp_near_zero(r) * two_to_shifted(shifted), mirrored = 2 - tail;
    return x < 0 ? mirrored : tail;
}

real EXPORT(tgamma)(real x) { return (real)__weft_host_tgamma(x); }
real EXPORT(lgamma)(real x) { return (real)__weft_host_lgamma(x); }

real EXPORT(lgamma_r)(real x, private int *sign) {
    int between_poles = (x < 0) & is_odd(floor(x)) ? -1 : 1;
    *sign = (x <= 0) & (floor(x) == x) ? 0 : between_poles;
    return (real)__weft_host_lgamma(x);
}
