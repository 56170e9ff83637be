// Written by coefficients.py. A constant's parts add up to it, and errors are in units of the last bit of 1.

#define PI (0x1.921fb54442d18p+1)
#define INVERSE_PI (0x1.45f306dc9c883p-2)
#define SQRT_HALF (0x1.6a09e667f3bcdp-1)
#define THIRD (0x1.5555555555555p-2)
#define LOG2_10 (0x1.a934f0979a371p+1)
#define CBRT_2 (0x1.428a2f98d728bp+0)
#define CBRT_HALF (0x1.965fea53d6e3dp-1)
#define LN2 (0x1.62e42fefa39efp-1)
#define LN2_LOW (0x1.abc9e3b39803fp-56)
#define LOG2_E (0x1.71547652b82fep+0)
#define LOG2_E_LOW (0x1.777d0ffda0d24p-56)
#define LOG10_2 (0x1.34413509f79ffp-2)
#define LOG10_2_LOW (-0x1.9dc1da994fd21p-59)
#define LOG10_E (0x1.bcb7b1526e50ep-2)
#define LOG10_E_LOW (0x1.95355baaafad3p-57)
#define PI_HIGH (0x1.921fb54442d18p+1)
#define PI_MIDDLE (0x1.1a62633145c06p-53)
#define PI_LOW (0x1.c1cd129024e08p-106)
#define LN2_SHORT (0x1.62e42fefa38p-1)
#define LN2_SHORT_LOW (0x1.ef35793c7673p-45)
#define ERF_POLE (0x1.6p+4)
#define ERF_CENTRE (0x1.8p-2)
#define ERF_SQUARED_LIMIT (0x1.18p+5)
#define ERFC_POLE (0x1.ep+1)
#define ERFC_LIMIT (0x1.b4p+4)
#define GAMMA_POLE (0x1p-1)
#define GAMMA_CENTRE (0x1.8p-2)
#define GAMMA_LIMIT (0x1.58p+7)
#define LGAMMA_OFFSET (0x1.acfe390c97d69p-2)

#define LARGE_EXPONENT 32
#define ROW_EXPONENTS 32
#define ROWS 32
#define TURNS(row, part) __weft_turns[row][part]
static constant real __weft_turns[ROWS][4] = {
    {0x1.45f306ep-23, -0x1.b1bbead603d8cp-54, 0x1.7d1f534ddc0dcp-106, -0x1.3ad4cd8778df8p-159},
    {-0x1.9f246c6efab6p-4, 0x1.fc2757d1f534cp-54, 0x1.dc0db6295993cp-106, 0x1.0e4107f9458fp-160},
    {0x1.054a7f09d5f4p-4, 0x1.f534ddc0db628p-54, 0x1.5993c439042p-106, -0x1.ae9c5421443a8p-158},
    {-0x1.8a82e0acb224p-2, 0x1.b6c52b327887p-55, 0x1.041fe5163abep-106, -0x1.443a9e48db91cp-158},
    {-0x1.6447e493ad4dp-3, 0x1.3c439041fe518p-54, -0x1.c5421443a9e48p-106, -0x1.b7238b7b645ap-159},
    {-0x1.d6a66c3bc6fcp-2, 0x1.fe5163abdebbcp-54, 0x1.586dc91b8e91p-108, -0x1.b22d1ff9b6d1p-158},
    {0x1.c820ff28b1d6p-5, -0x1.0a21d4f246dcp-57, -0x1.1c5bdb22d1ff8p-106, -0x1.b6d115f62e6ep-158},
    {0x1.163abdebbc56p-2, 0x1.b7246e3a424dcp-54, 0x1.2e006492eea08p-106, 0x1.d1921cfe1debp-158},
    {-0x1.0ea79236e471p-4, -0x1.bdb22d1ff9b6cp-54, -0x1.115f62e6de3p-106, -0x1.e214e34ed658cp-158},
    {-0x1.b91c5bdb22d2p-2, 0x1.924bba82746p-60, 0x1.21cfe1deb1cbp-106, 0x1.29a73ee88236p-158},
    {0x1.ba5c00c925dd8p-3, -0x1.f62e6de301e2p-54, -0x1.4e34ed658c118p-106, 0x1.046bea5d7689p-159},
    {0x1.25dd413a32438p-3, 0x1.fc3bd63962538p-55, -0x1.8c1177dca0adp-106, -0x1.44bb7b16638fcp-158},
    {0x1.1921cfe1deb1cp-2, 0x1.62534e7dd1048p-55, -0x1.415a28976f63p-107, 0x1.9c7026b45f7e4p-158},
    {0x1.deb1cb129a74p-2, -0x1.177dca0ad144cp-54, 0x1.213a671c09adp-108, 0x1.7df904e64759p-160},
    {-0x1.658c1177dca0cp-2, 0x1.2ebb4484e99c8p-54, -0x1.fb29741037d9p-107, 0x1.91d63983533ap-158},
    {0x1.1afa975da242p-5, 0x1.d338e04d68bfp-55, -0x1.bec66e29c67cp-110, -0x1.598c16c6f741p-159},
    {-0x1.2edec598e3f6p-4, -0x1.4ba081bec66e4p-54, 0x1.639835339f49cp-106, 0x1.08bf177bf2508p-159},
    {0x1.c7026b45f7e4p-2, 0x1.3991d63983534p-54, -0x1.82d8dee81d11p-108, 0x1.f9283b1ff898p-158},
    {0x1.f7e413991d638p-2, 0x1.835339f49c844p-54, 0x1.f8bbdf9283b2p-106, -0x1.da00087e9ap-164},
    {0x1.1d639835339f4p-2, 0x1.3908bf177bf28p-55, -0x1.7c4e00768002p-106, -0x1.fa67f010d0ee8p-158},
    {0x1.339f49c845f8cp-2, -0x1.081b5f13801ep-56, 0x1.7ffde05980ffp-106, -0x1.a1dce94beb26p-159},
    {0x1.17e2ef7e4a0fp-4, -0x1.c00ed00043f5p-55, 0x1.80fef2f118b5cp-106, -0x1.f592e092c9814p-158},
    {-0x1.b5f13801dap-4, -0x1.0fd33f808688p-57, 0x1.18b5a0a6d1f6cp-106, 0x1.367ecf27cb09cp-158},
    {-0x1.da00087e99fcp-4, -0x1.0d0ee74a5f58p-58, -0x1.2e092c98130d8p-106, -0x1.a7b24585ce04p-161},
    {0x1.6603fbcbc463p-4, -0x1.4beb25c12593p-55, -0x1.30d834f648bp-110, -0x1.738132c3402b8p-159},
    {-0x1.0ee74a5f592ep-2, -0x1.25930261b06ap-55, 0x1.36e9e8c7ecd4p-107, -0x1.a015d28ad8454p-158},
    {0x1.4da3eda6cfdap-3, -0x1.b069ec9161738p-55, -0x1.32c3402ba518p-111, 0x1.27bac7ebe5f18p-158},
    {-0x1.30261b069ec9p-3, -0x1.61738132c34p-55, -0x1.5d28ad8453814p-106, -0x1.a0e84c2f8c6p-162},
    {0x1.6136e9e8c7edp-3, -0x1.61a015d28ad84p-54, -0x1.4e050683a131p-108, 0x1.0739f78a5293p-158},
    {0x1.8fd9a797fa8bp-4, 0x1.7527bac7ebe6p-54, -0x1.d0985f18c10e8p-107, -0x1.ad6d159404a04p-158},
    {0x1.fea2d7527bac8p-2, -0x1.41a0e84c2f8cp-58, -0x1.821d6b5b4565p-108, -0x1.2813b81ca8cp-164},
    {-0x1.84538141a0e84p-2, -0x1.85f18c10eb5bp-55, 0x1.2ea6bfb5fb12p-106, -0x1.ca8bdea7f33fp-160},
};

// (e^r - 1) / r, with an error of 0.045.
static real exp_polynomial(real x) {
    real sum = 0x1.ad7fa37ab4b58p-26;
    sum = fma(sum, x, 0x1.28ad9088c6861p-22);
    sum = fma(sum, x, 0x1.71df2560b709ap-19);
    sum = fma(sum, x, 0x1.a01999edb9181p-16);
    sum = fma(sum, x, 0x1.a01a012a3c30cp-13);
    sum = fma(sum, x, 0x1.6c16c18434c08p-10);
    sum = fma(sum, x, 0x1.1111111127c73p-7);
    sum = fma(sum, x, 0x1.555555555084fp-5);
    sum = fma(sum, x, 0x1.55555555554fap-3);
    sum = fma(sum, x, 0x1.000000000000ap-1);
    return fma(sum, x, 0x1p+0);
}

// (2^r - 1) / r, with an error of 0.020.
static real exp2_polynomial(real x) {
    real sum = 0x1.e825fc3851fcep-32;
    sum = fma(sum, x, 0x1.e612588adfed6p-28);
    sum = fma(sum, x, 0x1.b525fc02e38d3p-24);
    sum = fma(sum, x, 0x1.62bfcd63838d9p-20);
    sum = fma(sum, x, 0x1.ffcbfc02ae8c4p-17);
    sum = fma(sum, x, 0x1.4309130c3d51p-13);
    sum = fma(sum, x, 0x1.5d87fe78b14ebp-10);
    sum = fma(sum, x, 0x1.3b2ab6fba105bp-7);
    sum = fma(sum, x, 0x1.c6b08d704a0e2p-5);
    sum = fma(sum, x, 0x1.ebfbdff82c59dp-3);
    return fma(sum, x, 0x1.62e42fefa39efp-1);
}

// (10^r - 1) / r, with an error of 0.023.
static real exp10_polynomial(real x) {
    real sum = 0x1.f85c9a63d1fe4p-13;
    sum = fma(sum, x, 0x1.2f6c04efe0cecp-10);
    sum = fma(sum, x, 0x1.489962c8f145ap-8);
    sum = fma(sum, x, 0x1.4116664ec74adp-6);
    sum = fma(sum, x, 0x1.16e4df1a1ac6ep-4);
    sum = fma(sum, x, 0x1.a7ed709c9b79fp-3);
    sum = fma(sum, x, 0x1.1429ffd211067p-1);
    sum = fma(sum, x, 0x1.2bd7609fd6659p+0);
    sum = fma(sum, x, 0x1.0470591de2b7bp+1);
    sum = fma(sum, x, 0x1.53524c73cea6fp+1);
    return fma(sum, x, 0x1.26bb1bbb55516p+1);
}

// (e^r - 1 - r) / r^2, with an error of 0.115.
static real expm1_polynomial(real x) {
    real sum = 0x1.ae4440b9bfc48p-26;
    sum = fma(sum, x, 0x1.28a022e23b6d8p-22);
    sum = fma(sum, x, 0x1.71de9549ec2ap-19);
    sum = fma(sum, x, 0x1.a019a968580efp-16);
    sum = fma(sum, x, 0x1.a01a0177bb9e6p-13);
    sum = fma(sum, x, 0x1.6c16c17e29841p-10);
    sum = fma(sum, x, 0x1.1111111115d04p-7);
    sum = fma(sum, x, 0x1.55555555524d8p-5);
    sum = fma(sum, x, 0x1.5555555555559p-3);
    return fma(sum, x, 0x1.0000000000005p-1);
}

// (f(x) - f'(0) x) / x^3, of x^2, with an error of 0.001.
static real sinh_polynomial(real x) {
    real sum = 0x1.af601c7e0ee12p-26;
    sum = fma(sum, x, 0x1.71ddf79e14493p-19);
    sum = fma(sum, x, 0x1.a01a01b0250cap-13);
    sum = fma(sum, x, 0x1.111111110f624p-7);
    return fma(sum, x, 0x1.5555555555559p-3);
}

// (f(x) - 1) / x^2, of x^2, with an error of 0.015.
static real cosh_polynomial(real x) {
    real sum = 0x1.28af93bf65f8dp-22;
    sum = fma(sum, x, 0x1.a01997739800ap-16);
    sum = fma(sum, x, 0x1.6c16c18546d58p-10);
    sum = fma(sum, x, 0x1.5555555550249p-5);
    return fma(sum, x, 0x1.000000000000bp-1);
}

// (f(x) - f'(0) x) / x^3, of x^2, with an error of 0.006.
static real log_ratio_polynomial(real x) {
    real sum = 0x1.2f025619c9997p-3;
    sum = fma(sum, x, 0x1.39a20b21a4556p-3);
    sum = fma(sum, x, 0x1.74663ba8d649ap-3);
    sum = fma(sum, x, 0x1.c71c5219fd106p-3);
    sum = fma(sum, x, 0x1.24924941db6b3p-2);
    sum = fma(sum, x, 0x1.999999997ff61p-2);
    return fma(sum, x, 0x1.5555555555592p-1);
}

// (f(x) - f'(0) x) / x^3, of x^2, with an error of 0.000.
static real log2_ratio_polynomial(real x) {
    real sum = 0x1.86fabf854fbfdp-3;
    sum = fma(sum, x, 0x1.878f7df6694b3p-3);
    sum = fma(sum, x, 0x1.c6a132af5c254p-3);
    sum = fma(sum, x, 0x1.0c9a5e58ea272p-2);
    sum = fma(sum, x, 0x1.484b1435f8b6cp-2);
    sum = fma(sum, x, 0x1.a61762a7303a1p-2);
    sum = fma(sum, x, 0x1.2776c50ef9e6cp-1);
    return fma(sum, x, 0x1.ec709dc3a03fdp-1);
}

// (1 + f)^(-1/3), with an error of 25888019596.443.
static real inverse_cbrt_polynomial(real x) {
    real sum = -0x1.baa12f2d19d4dp-4;
    sum = fma(sum, x, 0x1.4888adcdebf6cp-3);
    sum = fma(sum, x, -0x1.68138c1bfde2dp-3);
    sum = fma(sum, x, 0x1.c5d8e6f8654e4p-3);
    sum = fma(sum, x, -0x1.55425dbfb956cp-2);
    return fma(sum, x, 0x1.0000408babdbfp+0);
}

// (f(x) - f'(0) x) / x^3, of x^2, with an error of 0.003.
static real sin_polynomial(real x) {
    real sum = 0x1.883282599255cp-49;
    sum = fma(sum, x, -0x1.ae438363705ep-41);
    sum = fma(sum, x, 0x1.6123cd04650d8p-33);
    sum = fma(sum, x, -0x1.ae6454d46d0dbp-26);
    sum = fma(sum, x, 0x1.71de3a52a0a8bp-19);
    sum = fma(sum, x, -0x1.a01a01a014d6fp-13);
    sum = fma(sum, x, 0x1.11111111110c8p-7);
    return fma(sum, x, -0x1.5555555555555p-3);
}

// (f(x) - f'(0) x) / x^3, of x^2, with an error of 0.017.
static real sin_octant_polynomial(real x) {
    real sum = 0x1.5d8b55655880fp-33;
    sum = fma(sum, x, -0x1.ae5e4b837dc0cp-26);
    sum = fma(sum, x, 0x1.71de35552b19ep-19);
    sum = fma(sum, x, -0x1.a01a019be9217p-13);
    sum = fma(sum, x, 0x1.111111110f73p-7);
    return fma(sum, x, -0x1.5555555555548p-3);
}

// (f(x) - 1) / x^2, of x^2, with an error of 0.276.
static real cos_octant_polynomial(real x) {
    real sum = 0x1.1b8b0a7c28beap-29;
    sum = fma(sum, x, -0x1.27df442655c4fp-22);
    sum = fma(sum, x, 0x1.a019f817fb684p-16);
    sum = fma(sum, x, -0x1.6c16c1640553ep-10);
    sum = fma(sum, x, 0x1.555555554f057p-5);
    return fma(sum, x, -0x1.fffffffffff96p-2);
}

// sin(pi x) / x, of x^2, with an error of 0.281.
static real sinpi_polynomial(real x) {
    real sum = 0x1.9d1b13a33d365p-21;
    sum = fma(sum, x, -0x1.6f7976f3ec56fp-16);
    sum = fma(sum, x, 0x1.e8f35e9cb8805p-12);
    sum = fma(sum, x, -0x1.e3074ddd1b579p-8);
    sum = fma(sum, x, 0x1.5078348519091p-4);
    sum = fma(sum, x, -0x1.32d2cce627542p-1);
    sum = fma(sum, x, 0x1.466bc6775aa6ep+1);
    sum = fma(sum, x, -0x1.4abbce625be52p+2);
    return fma(sum, x, 0x1.921fb54442d18p+1);
}

// tan(pi x) / x - PI, of x^2, with an error of 0.055.
static real tanpi_polynomial(real x) {
    real sum = 0x1.46dafe2c929cdp+32;
    sum = fma(sum, x, -0x1.1e97a0ea991c2p+30);
    sum = fma(sum, x, 0x1.cf1199bbb1fd6p+27);
    sum = fma(sum, x, -0x1.c9c569bb742dp+22);
    sum = fma(sum, x, 0x1.ce4be484c8943p+21);
    sum = fma(sum, x, 0x1.2e6fd23c3efe6p+19);
    sum = fma(sum, x, 0x1.48d65896fd71bp+17);
    sum = fma(sum, x, 0x1.45b25fd557329p+15);
    sum = fma(sum, x, 0x1.45f703ce4a199p+13);
    sum = fma(sum, x, 0x1.45f3048ac54cdp+11);
    sum = fma(sum, x, 0x1.45f4740cf2ba1p+9);
    sum = fma(sum, x, 0x1.45fff9afb14a6p+7);
    sum = fma(sum, x, 0x1.466bc67765531p+5);
    sum = fma(sum, x, 0x1.4abbce625bdcp+3);
    return fma(sum, x, 0x1.6e0b42fbab208p-53);
}

// (f(x) - f'(0) x) / x^3, of x^2, with an error of 0.067.
static real asin_polynomial(real x) {
    real sum = 0x1.057173a51ee06p-5;
    sum = fma(sum, x, -0x1.09de8f8ae5b25p-6);
    sum = fma(sum, x, 0x1.3ffbadd9af465p-6);
    sum = fma(sum, x, 0x1.abc5861106565p-8);
    sum = fma(sum, x, 0x1.8ec4119c0a7b6p-7);
    sum = fma(sum, x, 0x1.c6fd9a04eb0d2p-7);
    sum = fma(sum, x, 0x1.1c6be38147247p-6);
    sum = fma(sum, x, 0x1.6e89f423c0c28p-6);
    sum = fma(sum, x, 0x1.f1c72c3a004c1p-6);
    sum = fma(sum, x, 0x1.6db6db4277cb5p-5);
    sum = fma(sum, x, 0x1.333333336e837p-4);
    return fma(sum, x, 0x1.555555555539p-3);
}

// (f(x) - f'(0) x) / x^3, of x^2, with an error of 0.187.
static real atan_polynomial(real x) {
    real sum = -0x1.53ebfd4e9f931p-16;
    sum = fma(sum, x, 0x1.d3c24aed0c509p-13);
    sum = fma(sum, x, -0x1.312e1c6a9f954p-10);
    sum = fma(sum, x, 0x1.f971cf7d2e0b3p-9);
    sum = fma(sum, x, -0x1.2cf9a648a7f7bp-7);
    sum = fma(sum, x, 0x1.162da8f9334c9p-6);
    sum = fma(sum, x, -0x1.a728010086023p-6);
    sum = fma(sum, x, 0x1.171655fa1378dp-5);
    sum = fma(sum, x, -0x1.4f4564c344304p-5);
    sum = fma(sum, x, 0x1.7ee411f4efceep-5);
    sum = fma(sum, x, -0x1.ad32c304ef60cp-5);
    sum = fma(sum, x, 0x1.e178193f4c948p-5);
    sum = fma(sum, x, -0x1.11089d2f376efp-4);
    sum = fma(sum, x, 0x1.3b12b2ee2a6b6p-4);
    sum = fma(sum, x, -0x1.745d02316f242p-4);
    sum = fma(sum, x, 0x1.c71c709e1edf4p-4);
    sum = fma(sum, x, -0x1.2492491fa2211p-3);
    sum = fma(sum, x, 0x1.9999999984111p-3);
    return fma(sum, x, -0x1.555555555544cp-2);
}

// erf(x) / x, of x^2 / (x^2 + pole) - centre, with an error of 1.913.
static real erf_polynomial(real x) {
    real sum = 0x1.0f6a4bca0dabdp+11;
    sum = fma(sum, x, 0x1.42d9980ba58a2p+12);
    sum = fma(sum, x, 0x1.84acd402cf077p+11);
    sum = fma(sum, x, -0x1.fe23381628be2p+10);
    sum = fma(sum, x, -0x1.54c2180e9cd76p+11);
    sum = fma(sum, x, 0x1.d30801f6556a3p+8);
    sum = fma(sum, x, 0x1.688d1da6fd5c3p+10);
    sum = fma(sum, x, -0x1.beb379c38ecc1p+7);
    sum = fma(sum, x, -0x1.5edd228d8daap+9);
    sum = fma(sum, x, 0x1.f945d993e872fp+7);
    sum = fma(sum, x, 0x1.1c6a30363f14cp+8);
    sum = fma(sum, x, -0x1.09ca1dde03761p+8);
    sum = fma(sum, x, 0x1.067fb6d2f8e22p+1);
    sum = fma(sum, x, 0x1.36315b65ead8ap+7);
    sum = fma(sum, x, -0x1.44933006fada7p+7);
    sum = fma(sum, x, 0x1.aec0156d5b9d8p+6);
    sum = fma(sum, x, -0x1.c80ac7a71e3efp+5);
    sum = fma(sum, x, 0x1.a5b52725ea34dp+4);
    sum = fma(sum, x, -0x1.70d9c092d173bp+3);
    sum = fma(sum, x, 0x1.378ec230df1b7p+2);
    sum = fma(sum, x, -0x1.159cc69da398ap+1);
    sum = fma(sum, x, 0x1.e0f34d3a8ec96p-1);
    sum = fma(sum, x, -0x1.2ca257137b1efp-1);
    return fma(sum, x, 0x1.19d8bdc4eb7d8p-2);
}

// erfc(x) e^(x^2) (x + pole), of (x - pole) / (x + pole), with an error of 0.424.
static real erfc_polynomial(real x) {
    real sum = 0x1.f8003fa015c6fp-28;
    sum = fma(sum, x, 0x1.dfba514dd35b7p-26);
    sum = fma(sum, x, -0x1.5e886a37516dfp-25);
    sum = fma(sum, x, -0x1.0d68dc27dc62dp-22);
    sum = fma(sum, x, 0x1.40569fb4ed9ap-22);
    sum = fma(sum, x, 0x1.baa2b1694846bp-20);
    sum = fma(sum, x, -0x1.bb4ff668a2f6fp-19);
    sum = fma(sum, x, -0x1.2ab1dd8e146e8p-17);
    sum = fma(sum, x, 0x1.3a62b7f15c704p-15);
    sum = fma(sum, x, 0x1.637719386ffa7p-17);
    sum = fma(sum, x, -0x1.6d959f2a538b1p-12);
    sum = fma(sum, x, 0x1.a0b759b5ca198p-11);
    sum = fma(sum, x, 0x1.02900c098bdb1p-10);
    sum = fma(sum, x, -0x1.9ac69563d17eap-7);
    sum = fma(sum, x, 0x1.92618b74d9e0dp-5);
    sum = fma(sum, x, -0x1.0e3ea224c1cbcp-3);
    sum = fma(sum, x, 0x1.1dc27118a4d47p-2);
    sum = fma(sum, x, -0x1.f63dd8119607bp-2);
    sum = fma(sum, x, 0x1.78fecb4e819fcp-1);
    sum = fma(sum, x, -0x1.eae02d0a1456bp-1);
    return fma(sum, x, 0x1.178842825349dp+0);
}

// gamma(x) sqrt(x) (e / x)^x, of 1 / (x + pole) - centre, with an error of 0.387.
static real gamma_polynomial(real x) {
    real sum = -0x1.e783edf93dcc3p-11;
    sum = fma(sum, x, -0x1.1632f112f8dbep-13);
    sum = fma(sum, x, 0x1.f912f08e6ba3p-11);
    sum = fma(sum, x, 0x1.7e42674b8bbb2p-13);
    sum = fma(sum, x, 0x1.696a05eba0947p-11);
    sum = fma(sum, x, 0x1.7175c9b806ac9p-10);
    sum = fma(sum, x, 0x1.c36e36308b656p-10);
    sum = fma(sum, x, 0x1.e7d8f0b745f1dp-9);
    sum = fma(sum, x, 0x1.8a86d7033606fp-8);
    sum = fma(sum, x, 0x1.4231c3d124badp-7);
    sum = fma(sum, x, 0x1.2f46100252061p-6);
    sum = fma(sum, x, 0x1.00e891bb97e8fp-5);
    sum = fma(sum, x, 0x1.bd3ffd743b6fdp-5);
    sum = fma(sum, x, 0x1.b2b36e2de4d5ap-4);
    sum = fma(sum, x, 0x1.975d94b5e2c11p-3);
    sum = fma(sum, x, 0x1.4a10cf58dc342p-2);
    return fma(sum, x, 0x1.4d57c9e19aed5p+1);
}

// lgamma(x) / ((x - 1) (x - 2)), of (x - 1.75) / (x + 1.75), with an error of 0.415.
static real lgamma_near_polynomial(real x) {
    real sum = -0x1.4191ad252d356p-5;
    sum = fma(sum, x, 0x1.4304779fa574bp-5);
    sum = fma(sum, x, -0x1.ee0f8ed8c6d6dp-6);
    sum = fma(sum, x, 0x1.e49a729112653p-6);
    sum = fma(sum, x, -0x1.2d2fb973e699bp-5);
    sum = fma(sum, x, 0x1.2809c34afda42p-5);
    sum = fma(sum, x, -0x1.5fbf6ce0f8b8ep-5);
    sum = fma(sum, x, 0x1.58160270dc8c5p-5);
    sum = fma(sum, x, -0x1.a98e8293f2082p-5);
    sum = fma(sum, x, 0x1.9d5bed6d8f2a8p-5);
    sum = fma(sum, x, -0x1.0d7dacf95a298p-4);
    sum = fma(sum, x, 0x1.02840989f9e4p-4);
    sum = fma(sum, x, -0x1.7088ef285fb23p-4);
    sum = fma(sum, x, 0x1.589852ec3f5dp-4);
    sum = fma(sum, x, -0x1.27ad0d4071c7bp-3);
    sum = fma(sum, x, 0x1.047c26c1d0d27p-3);
    sum = fma(sum, x, -0x1.ac38d56a6a1e2p-2);
    return fma(sum, x, 0x1.ccf151e09cde9p-2);
}

// x times what lgamma(x) has beyond Stirling's formula, of 1 / x^2, with an error of 0.097.
static real lgamma_far_polynomial(real x) {
    real sum = -0x1.c383a3d4331c7p-5;
    sum = fma(sum, x, 0x1.64b4a89244db7p-5);
    sum = fma(sum, x, -0x1.231e90bf234e9p-6);
    sum = fma(sum, x, 0x1.71ee2b75132c5p-8);
    sum = fma(sum, x, -0x1.ed8e942d9c2bcp-10);
    sum = fma(sum, x, 0x1.b8c5c72608386p-11);
    sum = fma(sum, x, -0x1.3810e5a23974ap-11);
    sum = fma(sum, x, 0x1.a019faac6c359p-11);
    sum = fma(sum, x, -0x1.6c16c169f1714p-9);
    return fma(sum, x, 0x1.55555555554f1p-4);
}
