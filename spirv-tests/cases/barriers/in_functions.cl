// A barrier two calls deep, in a function that is called twice and asks not to be inlined.
//! int out[30]
//! run shift(out) global 30 local 15
//! expect out = (i + 3) % 15 + 10 * ((i + 2) % 15)

__attribute__((noinline)) void wait_for_group(void) { barrier(CLK_LOCAL_MEM_FENCE); }

__attribute__((noinline)) int from_neighbour(local int *tile, int value, int distance) {
    tile[get_local_id(0)] = value;
    wait_for_group();
    value = tile[(get_local_id(0) + distance) % get_local_size(0)];
    wait_for_group();
    return value;
}

kernel void shift(global int *out) {
    local int tile[15];
    int id = get_local_id(0);
    int near = from_neighbour(tile, id, 2);
    out[get_global_id(0)] = 10 * near + from_neighbour(tile, id, 3);
}
