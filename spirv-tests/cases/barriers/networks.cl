// Sorting networks, whose spans are stepped by nested loops. The barrier stands after each step, or ahead of it. The last
// kernel enters its loops with only some work-items, and then never reaches their barrier.
//! int keys[384] = i * 37 % 128 + i / 128 * 128
//! int exchanged[384] = 0
//! int spread[384] = 0
//! int untouched[128] = 0
//! run by_exchange(exchanged, keys, local 512) global 384 local 128
//! run by_spread(spread, keys, local 512) global 192 local 64
//! run no_steps(untouched, local 512, int(1)) global 128 local 128
//! expect exchanged = i
//! expect spread = i
//! expect untouched = i % 3 ? 1 : 2

kernel void by_exchange(global int *out, global const int *in, local int *keys) {
    int id = get_local_id(0);
    keys[id] = in[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int size = 2; size <= get_local_size(0); size *= 2) {
        for (int span = size / 2; span > 0; span /= 2) {
            int other = id ^ span;
            if (other > id && (keys[id] > keys[other]) == ((id & size) == 0)) {
                int own = keys[id];
                keys[id] = keys[other];
                keys[other] = own;
            }
            barrier(CLK_LOCAL_MEM_FENCE);
        }
    }
    out[get_global_id(0)] = keys[id];
}

kernel void by_spread(global int *out, global const int *in, local int *keys) {
    uint id = get_local_id(0), n = get_local_size(0), first = 2 * n * get_group_id(0);
    keys[id] = in[first + id];
    keys[id + n] = in[first + id + n];
    for (uint size = 2; size <= 2 * n; size <<= 1) {
        for (uint span = size / 2; span > 0; span >>= 1) {
            barrier(CLK_LOCAL_MEM_FENCE);
            uint low = 2 * id - (id & (span - 1));
            int a = keys[low], b = keys[low + span];
            if ((a > b) == ((low & size) == 0)) keys[low] = b, keys[low + span] = a;
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    out[first + id] = keys[id];
    out[first + id + n] = keys[id + n];
}

kernel void no_steps(global int *out, local int *keys, int n) {
    int id = get_local_id(0), visits = 1;
    if (id % 3 == 0) {
        for (int size = 1; size <= n; size *= 2, visits++) {
            for (int span = size / 2; span > 0; span /= 2) {
                keys[id ^ span] = id;
                barrier(CLK_LOCAL_MEM_FENCE);
            }
        }
    }
    out[id] = visits;
}
