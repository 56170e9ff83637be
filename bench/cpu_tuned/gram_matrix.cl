float total(float8 v) {
    float4 four = v.lo + v.hi;
    float2 two = four.even + four.odd;
    return two.x + two.y;
}

// The dot products of all pairs of rows. A work-item has two rows, and takes the others four at a time.
kernel void gram_matrix(global float *gram, global const float *a, int rows, int length) {
    int i = 2 * get_global_id(0);
    global const float *upper = a + i * length, *lower = upper + length;
    for (int j = 0; j < rows; j += 4) {
        global const float *other = a + j * length;
        float8 u0 = 0, u1 = 0, u2 = 0, u3 = 0, l0 = 0, l1 = 0, l2 = 0, l3 = 0;
        for (int k = 0; k < length / 8; k++) {
            float8 u = vload8(k, upper), l = vload8(k, lower);
            float8 b0 = vload8(k, other), b1 = vload8(k, other + length);
            float8 b2 = vload8(k, other + 2 * length), b3 = vload8(k, other + 3 * length);
            u0 = mad(u, b0, u0); u1 = mad(u, b1, u1); u2 = mad(u, b2, u2); u3 = mad(u, b3, u3);
            l0 = mad(l, b0, l0); l1 = mad(l, b1, l1); l2 = mad(l, b2, l2); l3 = mad(l, b3, l3);
        }
        vstore4((float4)(total(u0), total(u1), total(u2), total(u3)), 0, gram + i * rows + j);
        vstore4((float4)(total(l0), total(l1), total(l2), total(l3)), 0, gram + (i + 1) * rows + j);
    }
}
