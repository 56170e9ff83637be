// Each work-item walks along its own words, in strips and then one by one. The last row ends where the buffer does.
//! int matrix[1184] = i * i % 97
//! int weights[37] = i % 5 + 1
//! int out[32]
//! run multiply(matrix, weights, out, int(37)) global 32 times 2
//! expect out = sum(k, 0, 37, matrix[i * 37 + k] * weights[k])
//! run multiply(matrix, weights, out, int(3)) global 29
//! expect out = i < 29 ? sum(k, 0, 3, matrix[i * 3 + k] * weights[k]) : sum(k, 0, 37, matrix[i * 37 + k] * weights[k])

kernel void multiply(global int *matrix, global int *weights, global int *out, int n) {
    int id = get_global_id(0), sum = 0;
    for (int k = 0; k < n; k++) sum += matrix[id * n + k] * weights[k];
    out[id] = sum;
}
