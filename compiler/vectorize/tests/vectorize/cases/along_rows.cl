//! global 4096
//! buffers 1048576

// Many work-items, each with a row of its own.

// A sum of floats keeps its order, so iterations in lanes would wait for each other.
kernel void float_sum(global float *out, global const float *in, global const float *weights, int n) {
    int row = get_global_id(0);
    float sum = 0;
    for (int j = 0; j < n; j++) sum = fma(in[row * n + j], weights[j], sum);
    out[row] = sum;
}

kernel void integer_sum(global int *out, global const int *in, global const int *weights, int n) {
    int row = get_global_id(0), sum = 0;
    for (int j = 0; j < n; j++) sum += in[row * n + j] * weights[j];
    out[row] = sum;
}
