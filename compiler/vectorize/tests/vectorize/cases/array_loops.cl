//! global 1
//! buffers 1048576
//! keep array loops

kernel void layer(global float *out, global const float *x, global const float *weights, int n) {
    float sums[16] = {0};
    for (int k = 0; k < n; k++)
        for (int c = 0; c < 16; c++) sums[c] += x[k] * weights[16 * k + c];
    for (int c = 0; c < 16; c++) out[c] = sums[c];
}

// One element is used on its own, so the loop is unrolled and the array becomes scalars.
kernel void one_element(global float *out, global const float *x, global const float *weights, int n) {
    float sums[16] = {0};
    for (int k = 0; k < n; k++) {
        float factor = x[k] + sums[3];
        for (int c = 0; c < 16; c++) sums[c] += factor * weights[16 * k + c];
    }
    for (int c = 0; c < 16; c++) out[c] = sums[c];
}
