// The steps of a scan are counted from the local size, which changes from launch to launch.
//! int in[192] = i % 7
//! int out[192] = -1
//! run scan(out, in) global 192 local 64 times 2
//! expect out = sum(k, i / 64 * 64, i + 1, in[k])
//! run scan(out, in) global 192 local 24 times 2
//! expect out = sum(k, i / 24 * 24, i + 1, in[k])

kernel void scan(global int *out, global const int *in) {
    local int sums[64];
    int me = get_local_id(0);
    sums[me] = in[get_global_id(0)];
    for (int gap = 1; gap < get_local_size(0); gap *= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        int left = me >= gap ? sums[me - gap] : 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        sums[me] += left;
    }
    out[get_global_id(0)] = sums[me];
}
