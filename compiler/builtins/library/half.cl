// The math functions for half. Nearly all are the float ones, rounded: a float has more than twice the digits, so
// rounding twice changes no result that has to be exact.

#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#pragma OPENCL EXTENSION cl_khr_fp64 : enable

#define UNARY(name) \
    half __weft_##name##_f16(half x) { return (half)name((float)x); }
#define BINARY(name) \
    half __weft_##name##_f16(half x, half y) { return (half)name((float)x, (float)y); }
#define WITH(name, type) \
    half __weft_##name##_f16(half x, type other) { return (half)name((float)x, other); }
#define TWO_RESULTS(name)                                    \
    half __weft_##name##_f16(half x, private half *second) { \
        float wide, first = name((float)x, &wide);           \
        *second = (half)wide;                                \
        return (half)first;                                  \
    }

UNARY(acos) UNARY(acosh) UNARY(acospi) UNARY(asin) UNARY(asinh) UNARY(asinpi) UNARY(atan) UNARY(atanh) UNARY(atanpi)
UNARY(cos) UNARY(cosh) UNARY(cospi) UNARY(sin) UNARY(sinh) UNARY(sinpi) UNARY(tan) UNARY(tanh) UNARY(tanpi)
UNARY(exp) UNARY(exp2) UNARY(exp10) UNARY(expm1) UNARY(log) UNARY(log2) UNARY(log10) UNARY(log1p) UNARY(logb)
UNARY(cbrt) UNARY(erf) UNARY(erfc) UNARY(lgamma) UNARY(tgamma) UNARY(round)
BINARY(atan2) BINARY(atan2pi) BINARY(hypot) BINARY(pow) BINARY(powr)
BINARY(fdim) BINARY(fmod) BINARY(remainder) BINARY(maxmag) BINARY(minmag)
WITH(ldexp, int) WITH(pown, int) WITH(rootn, int) WITH(frexp, private int *) WITH(lgamma_r, private int *)
TWO_RESULTS(modf) TWO_RESULTS(sincos)

int __weft_ilogb_f16(half x) { return ilogb((float)x); }

half __weft_remquo_f16(half x, half y, private int *quotient) { return (half)remquo((float)x, (float)y, quotient); }

// A double holds the sum exactly, unless one term is too small to bring the other near a tie.
half __weft_fma_f16(half x, half y, half z) { return (half)fma((double)x, (double)y, (double)z); }

half __weft_fract_f16(half x, private half *whole) {
    float wide, part = fract((float)x, &wide), below_one = 0x1.ffcp-1f;
    *whole = (half)wide;
    return (half)(part > below_one ? below_one : part);
}

half __weft_nextafter_f16(half x, half y) {
    float from = x, to = y;
    int step = (from < to) == (from > 0) ? 1 : -1;
    int next = from == 0 ? (as_ushort(y) & 0x8000) | 1 : as_ushort(x) + step;
    return isunordered(from, to) ? x + y : from == to ? y : as_half((ushort)next);
}
