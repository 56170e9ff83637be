// A float4 holds a 2x2 matrix, row after row.
float4 times(float4 a, float4 b) {
    return a.xxzz * b.xyxy + a.yyww * b.zwzw;
}

float4 inverse(float4 a) {
    return a.wyzx * (float4)(1, -1, -1, 1) / (a.x * a.w - a.y * a.z);
}

// Inverts 4x4 matrices by their 2x2 blocks, with the Schur complement.
kernel void invert_matrices(global float16 *out, global const float16 *in, uint count) {
    size_t block = (count + get_global_size(0) - 1) / get_global_size(0), first = get_global_id(0) * block;
    for (size_t i = first; i < first + block && i < count; i++) {
        float16 m = in[i];
        float4 a = inverse(m.s0145), ab = times(a, m.s2367), ca = times(m.s89cd, a);
        float4 lower_right = inverse(m.sabef - times(m.s89cd, ab));
        float4 upper_right = -times(ab, lower_right), lower_left = -times(lower_right, ca);
        float4 upper_left = a - times(upper_right, ca);
        out[i] = (float16)(upper_left.lo, upper_right.lo, upper_left.hi, upper_right.hi,
                           lower_left.lo, lower_right.lo, lower_left.hi, lower_right.hi);
    }
}
