// The loop's condition is the same for the whole group, but only because of what its work-items wrote.
//! int in[34] = i * 29 % 31
//! int out[34]
//! run sort(in, out) global 34 local 17
//! expect out = 0, 1, 3, 5, 7, 9, 11, 13, 15, 17, 19, 21, 23, 25, 27, 29, 30, 0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20,
//!   22, 24, 26, 27, 28, 29

kernel void sort(global int *in, global int *out) {
    local int tile[17];
    local int last_swap;
    int id = get_local_id(0);
    tile[id] = in[get_global_id(0)];
    if (id == 0) last_swap = 0;
    for (int round = 1;; round++) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (id % 2 == round % 2 && id < 16 && tile[id] > tile[id + 1]) {
            int larger = tile[id];
            tile[id] = tile[id + 1];
            tile[id + 1] = larger;
            atomic_max(&last_swap, round);
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        if (last_swap + 1 < round) break;
    }
    out[get_global_id(0)] = tile[id];
}
