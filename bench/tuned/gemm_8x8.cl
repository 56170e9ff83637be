kernel void gemm_8x8(global float *c, global const float *a, global const float *b, int n) {
    local float left[8][8], right[8][8];
    int x = get_local_id(0), y = get_local_id(1), column = get_group_id(0) * 8 + x, row = get_group_id(1) * 8 + y;
    float sum = 0;
    for (int first = 0; first < n; first += 8) {
        left[y][x] = a[row * n + first + x];
        right[y][x] = b[(first + y) * n + column];
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int k = 0; k < 8; k++) sum = mad(left[y][k], right[k][x], sum);
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    c[row * n + column] = sum;
}
