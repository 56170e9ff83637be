// With few work-items, this challenger tries the outer loop, whose rows it gathers. `inner_challenger.cl` has many.
//! prefer iterations
//! global 2
//! local 1
//! buffers 1048576
kernel void row_sums(global int *out, global int *in, int n, int rows) {
    for (int row = 0; row < rows; row++) {
        int sum = 0;
        for (int j = 0; j < n; j++) sum += in[row * n + j] * in[j];
        out[row] = sum;
    }
}
