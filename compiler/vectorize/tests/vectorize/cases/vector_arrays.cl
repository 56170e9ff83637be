//! global 1
//! buffers 1048576
//! keep components
//! show operations

// An array of up to 32 vectors is freed by unrolling, however many bytes it has.
#define PANEL(name, rows)                                                                     \
    kernel void name(global float8 *c, global const float *a, global const float8 *b, int n) { \
        float8 sums[rows] = {0};                                                              \
        for (int k = 0; k < n; k++)                                                           \
            for (int r = 0; r < rows; r++) sums[r] += a[r * n + k] * b[k];                    \
        for (int r = 0; r < rows; r++) c[r] = sums[r];                                        \
    }
PANEL(in_registers, 32)
PANEL(in_memory, 33)
