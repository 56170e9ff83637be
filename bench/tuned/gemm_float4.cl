// Each work-item makes a 4x4 block.
kernel void gemm_float4(global float4 *c, global const float4 *a, global const float4 *b, int quads) {
    int x = get_global_id(0), y = 4 * get_global_id(1);
    float4 sum[4] = {0};
    for (int k = 0; k < quads; k++) {
        float4 b0 = b[4 * k * quads + x], b1 = b[(4 * k + 1) * quads + x];
        float4 b2 = b[(4 * k + 2) * quads + x], b3 = b[(4 * k + 3) * quads + x];
        for (int i = 0; i < 4; i++) {
            float4 left = a[(y + i) * quads + k];
            sum[i] += left.x * b0 + left.y * b1 + left.z * b2 + left.w * b3;
        }
    }
    for (int i = 0; i < 4; i++) c[(y + i) * quads + x] = sum[i];
}
