#define MOST_ROWS 512

// A recursive blur down and up each column of RGBA pixels, which is gathered into local memory first.
kernel void smooth_columns(global float4 *out, global const float4 *in, int width, int height, float keep) {
    local float4 column[MOST_ROWS];
    int groups = get_num_groups(0), group = get_group_id(0);
    for (int x = width * group / groups; x < width * (group + 1) / groups; x++) {
        event_t copied = async_work_group_strided_copy(column, in + x, height, width, 0);
        wait_group_events(1, &copied);
        float4 level = column[0];
        for (int y = 0; y < height; y++) column[y] = level = mix(column[y], level, keep);
        for (int y = height - 1; y >= 0; y--) {
            level = mix(column[y], level, keep);
            column[y] = (float4)(level.xyz * level.w, level.w);
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        copied = async_work_group_strided_copy(out + x, column, height, width, 0);
        wait_group_events(1, &copied);
    }
}
