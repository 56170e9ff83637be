//! int in[64] = i * i
//! int out[32]
//! run copy(in, out) global 16 local 8
//! expect out = in[i * 2] + 1

kernel void copy(global int *in, global int *out) {
    local int tile[16];
    event_t event = async_work_group_strided_copy(tile, in + get_group_id(0) * 32, 16, 2, 0);
    wait_group_events(1, &event);
    for (int k = get_local_id(0); k < 16; k += 8) tile[k]++;
    barrier(CLK_LOCAL_MEM_FENCE);
    event = async_work_group_copy(out + get_group_id(0) * 16, tile, 16, 0);
    wait_group_events(1, &event);
}
