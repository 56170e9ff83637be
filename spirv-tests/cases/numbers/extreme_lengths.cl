// Lengths whose squares overflow or vanish, beside ordinary ones.
//! float points[12] = 3, 4, 3e30, -4e30, 3e-30, 4e-30, 0, 0, -inf, 7, 0, 2
//! float scales[6] = 1, 1e-30, 1e30, 1, 1, 1
//! float lengths[6]
//! float units[12]
//! run measure(points, scales, lengths, units) global 6
//! expect lengths within 1e-6 = 5, 5, 5, 0, inf, 2
//! expect units within 1e-6 = 0.6, 0.8, 0.6, -0.8, 0.6, 0.8, 0, 0, -1, 0, 0, 1

kernel void measure(global float2 *points, global float *scales, global float *lengths, global float2 *units) {
    size_t i = get_global_id(0);
    lengths[i] = length(points[i]) * scales[i];
    units[i] = normalize(points[i]);
}
