// Private arrays that are used as vectors, as by a tensor compiler. In `shifting`, a lane needs its neighbour.
//! int x[40] = i % 7 - 3
//! int weights[40 * 32] = i * i % 11
//! int out[2 * 32] = -1
//! int shifted[16] = -1
//! run layer(out, x, weights, int(20)) global 2 local 1
//! expect out = max(0, 5 + sum(k, 0, 20, x[i / 32 * 20 + k] * weights[32 * k + i % 32]))
//! run shifting(shifted, weights, int(9))
//! expect shifted = 40, 192, 91, 125, 183, 197, 254, 157, 208, 136, 252, 76, 160, 132, 193, 152

kernel void layer(global int *out, global const int *x, global const int *weights, int n) {
    int id = get_global_id(0), sums[32];
    for (int c = 0; c < 32; c++) sums[c] = 5;
    for (int k = 0; k < n; k++)
        for (int c = 0; c < 32; c++) sums[c] += x[id * n + k] * weights[32 * k + c];
    for (int c = 0; c < 32; c++) out[32 * id + c] = max(sums[c], 0);
}

kernel void shifting(global int *out, global const int *weights, int n) {
    int sums[17] = {0};
    for (int k = 0; k < n; k++)
        for (int c = 0; c < 16; c++) sums[c + 1] = (sums[c] + sums[c + 1] + weights[16 * k + c]) & 255;
    for (int c = 0; c < 16; c++) out[c] = sums[c + 1];
}
