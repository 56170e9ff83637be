// Vectors that stay whole, in every length, and next to a buffer's end, which their padding must not touch.
//! float in[16 * 6] = i
//! float out[16 * 6] = -1
//! uchar bytes[4 * 32] = i
//! int flags[32] = -1
//! run swizzles(out, in, int(3)) global 2
//! expect out = i % 16 < 4 ? 3 * in[i ^ 3] : i % 16 < 8 ? in[i] + in[i + 4] : i % 16 < 12 ? in[i / 16 * 16 + 8 + i % 2] : in[i - 12] * 2
//! run narrow(bytes, flags, int(16)) global 2
//! expect bytes = min(i + 200, 255)
//! expect flags = 4 * i + 3 > 55
//! run through_a_call(flags)
//! expect flags = i < 4 ? 2 * (3 - i) : 4 * i + 3 > 55
//! run counting(flags, int(7))
//! expect flags = i < 28 ? i : 1
//! int chains[4 * 120] = 0
//! run overlapping(chains, int(37))
//! expect chains = i < 160 ? (i < 152 ? i / 4 : 0) : i < 320 ? (i < 316 ? (i - 160) / 8 : 0) : i >= 323 && i < 471 ? (i - 323) / 4 + 1 : 0

kernel void swizzles(global float16 *out, global const float16 *in, int n) {
    for (int i = get_global_id(0) * n; i < (get_global_id(0) + 1) * n; i++) {
        float16 x = in[i];
        float4 sum = 0;
        for (int k = 0; k < n; k++) sum += x.s3210;
        double4 wide = convert_double4(x.lo.lo);
        float4 picked = shuffle(x.hi.lo, (uint4)(0, 1, 4, 5) + 4 * n);
        out[i] = (float16)(sum, x.lo.hi + x.hi.lo, picked, convert_float4(wide + wide));
    }
}

kernel void narrow(global uchar4 *bytes, global int *flags, int n) {
    for (int i = get_global_id(0) * n; i < (get_global_id(0) + 1) * n; i++) {
        flags[i] = any(bytes[i] > (uchar4)55);
        bytes[i] = add_sat(bytes[i], (uchar4)200);
    }
}

// One vector apart, two apart, and less than one.
kernel void overlapping(global int4 *a, int n) {
    for (int i = 0; i < n; i++) a[i + 1] = a[i] + 1;
    for (int i = 40; i < 40 + n; i++) a[i + 2] = a[i] + 1;
    global int *words = (global int *)(a + 80);
    for (int i = 0; i < n; i++) vstore4(vload4(i, words).xxxx + 1, i, words + 3);
}

// A function takes a vector as scalars, and puts it together again.
__attribute__((noinline)) void store_doubled(global int *to, int4 x) {
    vstore4(x.wzyx + x.wzyx, 0, to);
}

kernel void through_a_call(global int *out) {
    store_doubled(out, (int4)(0, 1, 2, 3) + (int)get_global_id(0));
}

// A vector that is stepped like an induction variable.
kernel void counting(global int4 *out, int n) {
    int4 next = (int4)(0, 1, 2, 3);
    for (int i = 0; i < n; i++, next += 4) out[i] = next;
}
