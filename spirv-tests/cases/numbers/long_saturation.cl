// Saturation where no wider type can help.
//! long x[8] = 0, 1, -1, 3037000500, -3037000500, 9223372036854775807, -9223372036854775808, -4294967296
//! long sum[64]
//! long difference[64]
//! long product[64]
//! run longs(x, sum, difference, product) global 64
//! expect sum = max(x[6], min(x[5], x[i / 8] + x[i % 8]))
//! expect difference = max(x[6], min(x[5], x[i / 8] - x[i % 8]))
//! expect product = max(x[6], min(x[5], x[i / 8] * x[i % 8] + x[(i + 3) % 8]))

kernel void longs(global long *x, global long *sum, global long *difference, global long *product) {
    size_t i = get_global_id(0);
    sum[i] = add_sat(x[i / 8], x[i % 8]);
    difference[i] = sub_sat(x[i / 8], x[i % 8]);
    product[i] = mad_sat(x[i / 8], x[i % 8], x[(i + 3) % 8]);
}
