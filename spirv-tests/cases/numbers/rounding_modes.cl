// Each direction of rounding, at ties, at the limits of a type, and where rounding twice would go wrong.
//! long n[4] = 16777217, -16777219, 9223372036854775807, -9223372036854775807
//! double d[4] = 1.0004882812500002, -65519.9, 1e-30, -1e300
//! float f[4] = 2.5, -0.5, 3e9, NaN
//! long from_long[12]
//! ushort halves[16]
//! int integers[16]
//! run modes(n, d, f, from_long, halves, integers) global 4
//! expect from_long = 8388608, 8388609, 8388608, -8388609, -8388609, -8388610,
//!     4611685743549480960, 4611686018427387904, 4611685743549480960,
//!     -4611685743549480960, -4611685743549480960, -4611686018427387904
//! expect halves = 0x3c01, 0x3c00, 0x3c01, 0x3c00, 0xfbff, 0xfbff, 0xfbff, 0xfc00, 0, 0, 1, 0, 0xfc00, 0xfbff, 0xfbff, 0xfc00
//! expect integers = 2, 2, 3, 2, 0, 0, 0, -1, 2147483647, 255, 65535, 127, 0, 0, 0, 0

#pragma OPENCL EXTENSION cl_khr_fp16 : enable

kernel void modes(global long *n, global double *d, global float *f, global long *from_long, global half *halves,
                  global int4 *integers) {
    size_t i = get_global_id(0);
    float3 rounded = {convert_float_rtz(n[i]), convert_float_rtp(n[i]), convert_float_rtn(n[i])};
    vstore3(convert_long3(rounded / 2), i, from_long);
    vstore_half_rte(d[i], 4 * i, halves);
    vstore_half_rtz(d[i], 4 * i + 1, halves);
    vstore_half_rtp(d[i], 4 * i + 2, halves);
    vstore_half_rtn(d[i], 4 * i + 3, halves);
    float x = f[i];
    integers[i] = (int4)(convert_int_sat_rte(x), convert_uchar_sat(x), convert_ushort_sat_rtp(x), convert_char_sat_rtn(x));
}
