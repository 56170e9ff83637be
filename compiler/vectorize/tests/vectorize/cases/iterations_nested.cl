//! global 1
//! buffers 1048576
//! show operations

#define EACH __attribute__((opencl_unroll_hint(1))) for (int c = 0; c < 3; c++)

kernel void seamless(global float *out, global const float *in, int width) {
    for (int x = 0; x < width; x++)
        EACH out[3 * x + c] = exp(in[3 * x + c]);
}

// These two stay nests, whose outer loops have the lanes.

kernel void with_gaps(global float *out, global const float *in, int width) {
    for (int x = 0; x < width; x++)
        EACH out[4 * x + c] = exp(in[4 * x + c]);
}

kernel void by_channel(global float *out, global const float *in, int width) {
    for (int x = 0; x < width; x++)
        EACH out[3 * x + c] = exp(in[3 * x + c] + c);
}

// Each lane walks along a row, in strips.
kernel void rows(global float *out, global const float *in, int height, int width) {
    for (int y = 0; y < height; y++) {
        float product = 1;
        for (int x = 0; x < width; x++)
            product = product * in[y * width + x] + product;
        out[y] = product;
    }
}
