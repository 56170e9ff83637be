// Sorts each block of 512 keys in local memory.
kernel void bitonic_local(global uint *out, global const uint *in) {
    local uint keys[512];
    uint me = get_local_id(0), base = get_group_id(0) * 512;
    keys[me] = in[base + me];
    keys[me + 256] = in[base + me + 256];
    for (uint size = 2; size <= 512; size <<= 1) {
        bool rising = (me & (size / 2)) == 0;
        for (uint stride = size / 2; stride > 0; stride >>= 1) {
            barrier(CLK_LOCAL_MEM_FENCE);
            uint at = 2 * me - (me & (stride - 1));
            uint a = keys[at], b = keys[at + stride];
            if ((a > b) == rising) {
                keys[at] = b;
                keys[at + stride] = a;
            }
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    out[base + me] = keys[me];
    out[base + me + 256] = keys[me + 256];
}
