// Barriers in loops of each kind, with values that live across them.
//! int in[96] = i * 37 % 101
//! int out[96]
//! run scan(in, out) global 96 local 24
//! expect out = sum(k, i / 24 * 24, i + 1, in[k])
//! run reduce(in, out) global 96 local 32
//! expect out = sum(k, i / 32 * 32, i / 32 * 32 + 32, in[k])
//! run nested(in, out, int(3)) global 96 local 12
//! expect out = in[i / 12 * 12 + (i + 6) % 12] + 6

kernel void scan(global int *in, global int *out) {
    local int tile[2][24];
    int id = get_local_id(0), side = 0;
    tile[0][id] = in[get_global_id(0)];
    for (int step = 1; step < 24; step *= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        tile[!side][id] = tile[side][id] + (id >= step ? tile[side][id - step] : 0);
        side = !side;
    }
    out[get_global_id(0)] = tile[side][id];
}

kernel void reduce(global int *in, global int *out) {
    local int tile[32];
    size_t id = get_local_id(0), active = get_local_size(0);
    tile[id] = in[get_global_id(0)];
    do {
        barrier(CLK_LOCAL_MEM_FENCE);
        active /= 2;
        if (id < active) tile[id] += tile[id + active];
    } while (active);
    out[get_global_id(0)] = tile[0];
}

kernel void nested(global int *in, global int *out, int rounds) {
    local int tile[12];
    int id = get_local_id(0), value = in[get_global_id(0)];
    for (int round = 0; round < rounds; round++) {
        int turn = 0;
        while (turn++ <= round) {
            tile[id] = value + 1;
            barrier(CLK_LOCAL_MEM_FENCE);
            value = tile[(id + 1) % 12];
            barrier(CLK_LOCAL_MEM_FENCE);
        }
    }
    out[get_global_id(0)] = value;
}
