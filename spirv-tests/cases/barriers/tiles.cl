// Tiled matrix multiplication, in groups narrower than a vector.
//! float a[144] = i % 7 - 3
//! float b[144] = i % 5 * 0.5
//! float c[144]
//! run multiply(a, b, c, int(12)) global 12, 12 local 4, 4
//! expect c = sum(k, 0, 12, a[i / 12 * 12 + k] * b[k * 12 + i % 12])

kernel void multiply(global float *a, global float *b, global float *c, int n) {
    local float left[4][4], right[4][4];
    int x = get_local_id(0), y = get_local_id(1), column = get_global_id(0), row = get_global_id(1);
    float total = 0;
    for (int start = 0; start < n; start += 4) {
        left[y][x] = a[row * n + start + x];
        right[y][x] = b[(start + y) * n + column];
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int k = 0; k < 4; k++) total += left[y][k] * right[k][x];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    c[row * n + column] = total;
}
