// A work-item gives one row a mean of 0 and a variance of 1.
kernel void standardize_rows(global float *out, global const float *in, int columns) {
    in += get_global_id(0) * columns;
    out += get_global_id(0) * columns;
    float mean = 0, variance = 0;
    for (int c = 0; c < columns; c++) mean += in[c];
    mean /= columns;
    for (int c = 0; c < columns; c++) variance += (in[c] - mean) * (in[c] - mean);
    float scale = rsqrt(variance / columns + 1e-6f);
    for (int c = 0; c < columns; c++) out[c] = (in[c] - mean) * scale;
}
