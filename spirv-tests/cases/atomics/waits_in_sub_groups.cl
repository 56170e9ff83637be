// Work-items wait for each other between sub-group operations, which must still see whole sub-groups.
//! needs cpu
//! int state[3]
//! int total[1]
//! int whole[64]
//! run locks(state, total, whole, int(3)) global 64 local 32
//! expect total = 3 * 64 + sum(k, 0, 64, k % 4)
//! expect whole = 3
//! int chain[64]
//! run in_order(chain, whole) global 64 local 32
//! expect chain = i + 1
//! expect whole = 1

kernel void locks(global atomic_int *state, global int *total, global int *whole, int rounds) {
    int id = get_global_id(0), agreed = 0;
    for (int round = 0; round < rounds; round++) {
        int one = sub_group_reduce_max(1);
        while (atomic_exchange(&state[0], 1)) {}
        *total += one;
        atomic_store(&state[0], 0);
        agreed += sub_group_reduce_add(one) == get_sub_group_size();
    }
    barrier(CLK_GLOBAL_MEM_FENCE);
    whole[id] = agreed;
    work_group_barrier(CLK_GLOBAL_MEM_FENCE);
    for (int left = id % 4; left > 0; left--) {
        int ticket = atomic_fetch_add(&state[1], 1);
        while (atomic_load(&state[2]) != ticket) {}
        while (atomic_exchange(&state[0], 1)) {}
        ++*total;
        atomic_store(&state[0], 0);
        atomic_store(&state[2], ticket + 1);
    }
}

kernel void in_order(global atomic_int *chain, global int *whole) {
    int id = get_global_id(0), before = 0;
    if (id) while (!(before = atomic_load(&chain[id - 1]))) {}
    atomic_store(&chain[id], before + 1);
    whole[id] = sub_group_reduce_min(before) + get_sub_group_local_id() == id;
}
