// The last group in each dimension is smaller than the others.
//! int out[91]
//! run reverse(out) global 13, 7 local 5, 4
//! expect out = (i % 13 < 10 ? 4 - i % 13 % 5 : 12 - i % 13) + 10 * (i / 13 < 4 ? 3 - i / 13 : 6 - i / 13) + 500

kernel void reverse(global int *out) {
    local int tile[4][5];
    int x = get_local_id(0), y = get_local_id(1);
    tile[y][x] = x + 10 * y + 100 * get_enqueued_local_size(0);
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_linear_id()] = tile[get_local_size(1) - 1 - y][get_local_size(0) - 1 - x];
}
