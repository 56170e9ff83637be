// The Box-Muller transform, sixteen pairs at a time, with the tails cut off.
kernel void normal_deviates(global float16 *out, global const uint16 *bits, int pairs, float limit) {
    for (int i = get_global_id(0) * pairs; i < (get_global_id(0) + 1) * pairs; i++) {
        float16 u = (convert_float16(bits[2 * i] >> 9) + 0.5f) * 0x1p-23f;
        float16 angle = convert_float16(bits[2 * i + 1] >> 8) * (0x1p-23f * M_PI_F);
        float16 radius = sqrt(-2 * log(u));
        radius = select(radius, (float16)limit, radius > limit);
        out[2 * i] = radius * cos(angle);
        out[2 * i + 1] = radius * sin(angle);
    }
}
