// Sharpens each row of 32 weights and scales it to a sum of one, again and again, by the best means that the driver has.
// Unlike `row_sums`, it spends its time on the sums and not on memory.
__attribute__((reqd_work_group_size(256, 1, 1)))
kernel void sharpen_rows(global float *out, global const float *weights, int rounds) {
    local float4 partial[2][64];
    int id = get_global_id(0);
    float weight = weights[id];
    for (int round = 0; round < rounds; round++) {
        weight *= 1 + weight;
#ifdef cl_intel_subgroups
        float sum = sub_group_reduce_add(weight);
#else
        local float4 *all = partial[round % 2];
        int me = get_local_id(0);
        ((local float *)all)[me] = weight;
        barrier(CLK_LOCAL_MEM_FENCE);
        float4 sums = 0;
        for (int i = 0; i < 8; i++) sums += all[me / 32 * 8 + i];
        float sum = sums.x + sums.y + sums.z + sums.w;
#endif
        weight *= native_recip(sum);
    }
    out[id] = weight;
}
