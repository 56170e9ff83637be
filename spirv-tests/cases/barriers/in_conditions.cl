// Barriers that only some groups reach, and early exits that whole groups take.
//! int out[40] = -1
//! run arms(out) global 40 local 10
//! expect out = i / 10 == 3 ? -1 : i / 10 == 1 ? 9 - i % 10 : i / 10 == 2 ? 107 : (i + 1) % 10 * 2
//! run exits(out) global 40 local 10
//! expect out = 6, 10, 14, 18, 22, 26, 30, 24, 18, 12, 20, 28, 36, 44, 52, 40, 48, 36, 24, 32, 64, 80, 76, 72, 88, 84,
//!   60, 56, 72, 68, 132, 144, 156, 148, 140, 132, 144, 156, 148, 140

kernel void arms(global int *out) {
    local int tile[10];
    int id = get_local_id(0), value;
    switch (get_group_id(0)) {
    case 1:
        tile[id] = id;
        barrier(CLK_LOCAL_MEM_FENCE);
        value = tile[9 - id];
        break;
    case 2:
        if (id == 7) tile[0] = 100 + id;
        barrier(CLK_LOCAL_MEM_FENCE);
        value = tile[0];
        break;
    case 3:
        return;
    default:
        tile[id] = id * 2;
        barrier(CLK_LOCAL_MEM_FENCE);
        value = tile[(id + 1) % 10];
    }
    out[get_global_id(0)] = value;
}

kernel void exits(global int *out) {
    local int tile[10];
    int id = get_local_id(0), group = get_group_id(0), value = id;
    for (int round = 0;; round++) {
        if (round == group) continue;
        tile[id] = value;
        barrier(CLK_LOCAL_MEM_FENCE);
        value += tile[(id + round) % 10];
        if (round > group + 1) break;
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    out[get_global_id(0)] = value;
}
