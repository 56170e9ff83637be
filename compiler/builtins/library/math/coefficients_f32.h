// Written by coefficients.py. A constant's parts add up to it, and errors are in units of the last bit of 1.

#define PI (0x1.921fb6p+1f)
#define INVERSE_PI (0x1.45f306p-2f)
#define SQRT_HALF (0x1.6a09e6p-1f)
#define THIRD (0x1.555556p-2f)
#define LOG2_10 (0x1.a934fp+1f)
#define CBRT_2 (0x1.428a3p+0f)
#define CBRT_HALF (0x1.965feap-1f)
#define LN2 (0x1.62e43p-1f)
#define LN2_LOW (-0x1.05c61p-29f)
#define LOG2_E (0x1.715476p+0f)
#define LOG2_E_LOW (0x1.4ae0cp-26f)
#define LOG10_2 (0x1.344136p-2f)
#define LOG10_2_LOW (-0x1.ec10cp-27f)
#define LOG10_E (0x1.bcb7b2p-2f)
#define LOG10_E_LOW (-0x1.5b235ep-27f)
#define PI_HIGH (0x1.921fb4p+1f)
#define PI_MIDDLE (0x1.4442dp-23f)
#define PI_LOW (0x1.846988p-47f)
#define LN2_SHORT (0x1.62e4p-1f)
#define LN2_SHORT_LOW (0x1.7f7d1cp-20f)
#define ERF_POLE (0x1.cp+3f)
#define ERF_CENTRE (0x1p-2f)
#define ERF_SQUARED_LIMIT (0x1.ep+3f)
#define ERFC_POLE (0x1.8p+1f)
#define ERFC_LIMIT (0x1.44p+3f)
#define GAMMA_POLE (0x1p-2f)
#define GAMMA_CENTRE (0x1.8p-2f)
#define GAMMA_LIMIT (0x1.2p+5f)
#define LGAMMA_OFFSET (0x1.acfe3ap-2f)

#define LARGE_EXPONENT 20
#define ROW_EXPONENTS 16
#define ROWS 8
#define TURNS(row, part) __weft_turns_##part[row]
static constant real __weft_turns_0[ROWS] = {
    0x1.45f3p-6f, -0x1.9f246cp-3f, 0x1.c9c882p-2f, 0x1.054a8p-3f,
    0x1.3f84eap-2f, 0x1.d5f47cp-3f, -0x1.c15964p-2f, -0x1.6447e4p-2f,
};
static constant real __weft_turns_1[ROWS] = {
    0x1.b72724p-28f, -0x1.bbead8p-29f, 0x1.4a7f0ap-27f, -0x1.ec5418p-28f,
    0x1.f47d4ep-27f, 0x1.4d377p-27f, -0x1.1f925p-28f, -0x1.275a9ap-27f,
};
static constant real __weft_turns_2[ROWS] = {
    -0x1.f56b02p-52f, 0x1.fc2758p-53f, -0x1.505c18p-54f, 0x1.f534dcp-53f,
    -0x1.911f92p-52f, 0x1.b6c528p-54f, 0x1.4acc9ep-52f, 0x1.3c439p-53f,
};
static constant real __weft_turns_3[ROWS] = {
    0x1.3abe9p-80f, -0x1.70566p-80f, 0x1.34ddcp-77f, 0x1.c0db62p-77f,
    -0x1.3ad4ccp-78f, 0x1.993c44p-77f, 0x1.0e4108p-79f, 0x1.07f948p-79f,
};

// (e^r - 1) / r, with an error of 0.783.
static real exp_polynomial(real x) {
    real sum = 0x1.0fa804p-7f;
    sum = fma(sum, x, 0x1.573ab6p-5f);
    sum = fma(sum, x, 0x1.555a6cp-3f);
    sum = fma(sum, x, 0x1.fffdc4p-2f);
    return fma(sum, x, 0x1.fffff6p-1f);
}

// (2^r - 1) / r, with an error of 0.912.
static real exp2_polynomial(real x) {
    real sum = 0x1.5c4dfep-10f;
    sum = fma(sum, x, 0x1.3ce9bp-7f);
    sum = fma(sum, x, 0x1.c6b5fap-5f);
    sum = fma(sum, x, 0x1.ebf9c2p-3f);
    return fma(sum, x, 0x1.62e42ap-1f);
}

// (10^r - 1) / r, with an error of 0.028.
static real exp10_polynomial(real x) {
    real sum = 0x1.a21198p-3f;
    sum = fma(sum, x, 0x1.155b0ep-1f);
    sum = fma(sum, x, 0x1.2bdf0cp+0f);
    sum = fma(sum, x, 0x1.046fbp+1f);
    sum = fma(sum, x, 0x1.535244p+1f);
    return fma(sum, x, 0x1.26bb1cp+1f);
}

// (e^r - 1 - r) / r^2, with an error of 0.131.
static real expm1_polynomial(real x) {
    real sum = 0x1.6beab8p-10f;
    sum = fma(sum, x, 0x1.12234ap-7f);
    sum = fma(sum, x, 0x1.5556a8p-5f);
    sum = fma(sum, x, 0x1.5554b8p-3f);
    return fma(sum, x, 0x1.fffffep-2f);
}

// (f(x) - f'(0) x) / x^3, of x^2, with an error of 0.111.
static real sinh_polynomial(real x) {
    real sum = 0x1.1227a2p-7f;
    return fma(sum, x, 0x1.5554bp-3f);
}

// (f(x) - 1) / x^2, of x^2, with an error of 0.001.
static real cosh_polynomial(real x) {
    real sum = 0x1.6d4f3cp-10f;
    sum = fma(sum, x, 0x1.5554e6p-5f);
    return fma(sum, x, 0x1p-1f);
}

// (log(1 + f) - f) / f^2, with an error of 0.290.
static real log_polynomial(real x) {
    real sum = 0x1.65c6cap-4f;
    sum = fma(sum, x, -0x1.25045ep-3f);
    sum = fma(sum, x, 0x1.31852ep-3f);
    sum = fma(sum, x, -0x1.535d3ap-3f);
    sum = fma(sum, x, 0x1.98d2cp-3f);
    sum = fma(sum, x, -0x1.00049ap-2f);
    sum = fma(sum, x, 0x1.5556f4p-2f);
    return fma(sum, x, -0x1.fffffap-2f);
}

// log2(1 + f) / f, with an error of 0.443.
static real log2_polynomial(real x) {
    real sum = -0x1.2a7bcep-3f;
    sum = fma(sum, x, 0x1.e5266p-3f);
    sum = fma(sum, x, -0x1.00121p-2f);
    sum = fma(sum, x, 0x1.2596aap-2f);
    sum = fma(sum, x, -0x1.70bab6p-2f);
    sum = fma(sum, x, 0x1.ec7b64p-2f);
    sum = fma(sum, x, -0x1.7155bap-1f);
    return fma(sum, x, 0x1.715472p+0f);
}

// (f(x) - f'(0) x) / x^3, of x^2, with an error of 0.007.
static real log2_ratio_polynomial(real x) {
    real sum = 0x1.b93e0ep-2f;
    sum = fma(sum, x, 0x1.274ca2p-1f);
    return fma(sum, x, 0x1.ec70d2p-1f);
}

// (1 + f)^(-1/3), with an error of 316.046.
static real inverse_cbrt_polynomial(real x) {
    real sum = 0x1.06e6p-3f;
    sum = fma(sum, x, -0x1.82e272p-3f);
    sum = fma(sum, x, 0x1.cb7eb4p-3f);
    sum = fma(sum, x, -0x1.54e42ap-2f);
    return fma(sum, x, 0x1.fffceep-1f);
}

// (f(x) - f'(0) x) / x^3, of x^2, with an error of 0.296.
static real sin_polynomial(real x) {
    real sum = 0x1.5b4cd8p-19f;
    sum = fma(sum, x, -0x1.9f4312p-13f);
    sum = fma(sum, x, 0x1.110dep-7f);
    return fma(sum, x, -0x1.555546p-3f);
}

// (f(x) - f'(0) x) / x^3, of x^2, with an error of 0.052.
static real sin_octant_polynomial(real x) {
    real sum = -0x1.9862b2p-13f;
    sum = fma(sum, x, 0x1.110486p-7f);
    return fma(sum, x, -0x1.55553ep-3f);
}

// (f(x) - 1) / x^2, of x^2, with an error of 0.002.
static real cos_octant_polynomial(real x) {
    real sum = 0x1.993872p-16f;
    sum = fma(sum, x, -0x1.6c09b8p-10f);
    sum = fma(sum, x, 0x1.555546p-5f);
    return fma(sum, x, -0x1p-1f);
}

// sin(pi x) / x, of x^2, with an error of 0.559.
static real sinpi_polynomial(real x) {
    real sum = 0x1.46e0cep-4f;
    sum = fma(sum, x, -0x1.32e972p-1f);
    sum = fma(sum, x, 0x1.466f3ep+1f);
    sum = fma(sum, x, -0x1.4abbfp+2f);
    return fma(sum, x, 0x1.921fb6p+1f);
}

// tan(pi x) / x - PI, of x^2, with an error of 0.179.
static real tanpi_polynomial(real x) {
    real sum = 0x1.aeeec8p+14f;
    sum = fma(sum, x, 0x1.a9ff1cp+9f);
    sum = fma(sum, x, 0x1.6ea9cap+9f);
    sum = fma(sum, x, 0x1.42429ep+7f);
    sum = fma(sum, x, 0x1.4694dep+5f);
    sum = fma(sum, x, 0x1.4abb28p+3f);
    return fma(sum, x, -0x1.3600ecp-25f);
}

// (f(x) - f'(0) x) / x^3, of x^2, with an error of 0.041.
static real asin_polynomial(real x) {
    real sum = 0x1.595c6ep-5f;
    sum = fma(sum, x, 0x1.8c3e44p-6f);
    sum = fma(sum, x, 0x1.747bb8p-5f);
    sum = fma(sum, x, 0x1.330204p-4f);
    return fma(sum, x, 0x1.5555c8p-3f);
}

// (f(x) - f'(0) x) / x^3, of x^2, with an error of 0.152.
static real atan_polynomial(real x) {
    real sum = 0x1.7ebb7ep-9f;
    sum = fma(sum, x, -0x1.0c1ed8p-6f);
    sum = fma(sum, x, 0x1.61f238p-5f);
    sum = fma(sum, x, -0x1.3551acp-4f);
    sum = fma(sum, x, 0x1.b4dedcp-4f);
    sum = fma(sum, x, -0x1.230a96p-3f);
    sum = fma(sum, x, 0x1.9978ecp-3f);
    return fma(sum, x, -0x1.5554dcp-2f);
}

// erf(x) / x, of x^2 / (x^2 + pole) - centre, with an error of 1.626.
static real erf_polynomial(real x) {
    real sum = -0x1.cc2ff6p+3f;
    sum = fma(sum, x, 0x1.01fbf6p+3f);
    sum = fma(sum, x, 0x1.6d37e6p+3f);
    sum = fma(sum, x, -0x1.2f1528p+4f);
    sum = fma(sum, x, 0x1.c1338ep+3f);
    sum = fma(sum, x, -0x1.c9951ap+2f);
    sum = fma(sum, x, 0x1.6dabeep+1f);
    sum = fma(sum, x, -0x1.340ed4p+0f);
    return fma(sum, x, 0x1.d8f408p-2f);
}

// erfc(x) e^(x^2) (x + pole), of (x - pole) / (x + pole), with an error of 1.237.
static real erfc_polynomial(real x) {
    real sum = 0x1.80489cp-9f;
    sum = fma(sum, x, -0x1.ab1f5ep-10f);
    sum = fma(sum, x, -0x1.b7c0bep-6f);
    sum = fma(sum, x, 0x1.ea0a04p-4f);
    sum = fma(sum, x, -0x1.3de9b6p-2f);
    sum = fma(sum, x, 0x1.2e311cp-1f);
    sum = fma(sum, x, -0x1.c44c4cp-1f);
    return fma(sum, x, 0x1.12f22p+0f);
}

// gamma(x) sqrt(x) (e / x)^x, of 1 / (x + pole) - centre, with an error of 0.118.
static real gamma_polynomial(real x) {
    real sum = 0x1.e0a018p-10f;
    sum = fma(sum, x, 0x1.051402p-9f);
    sum = fma(sum, x, 0x1.70bcf6p-7f);
    sum = fma(sum, x, 0x1.2a6f88p-4f);
    sum = fma(sum, x, 0x1.093cf2p-2f);
    return fma(sum, x, 0x1.4c0aeap+1f);
}

// lgamma(x) / ((x - 1) (x - 2)), of (x - 1.75) / (x + 1.75), with an error of 0.287.
static real lgamma_near_polynomial(real x) {
    real sum = -0x1.37a7bep-4f;
    sum = fma(sum, x, 0x1.21661p-4f);
    sum = fma(sum, x, -0x1.6e172p-4f);
    sum = fma(sum, x, 0x1.5749e4p-4f);
    sum = fma(sum, x, -0x1.27b32p-3f);
    sum = fma(sum, x, 0x1.047e14p-3f);
    sum = fma(sum, x, -0x1.ac38d2p-2f);
    return fma(sum, x, 0x1.ccf152p-2f);
}

// x times what lgamma(x) has beyond Stirling's formula, of 1 / x^2, with an error of 0.027.
static real lgamma_far_polynomial(real x) {
    real sum = 0x1.6d8ccap-11f;
    sum = fma(sum, x, -0x1.6b7002p-9f);
    return fma(sum, x, 0x1.555544p-4f);
}
