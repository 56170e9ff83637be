// Each work-item, or each group, waits for the one before it.
//! needs cpu
//! int chain[96]
//! run items(chain) global 96 local 1
//! expect chain = i + 1
//! int again[96]
//! run items(again) global 96 local 32
//! expect again = i + 1
//! int plane[64]
//! run groups(plane) global 16, 4 local 4, 4
//! expect plane = i % 16 / 4 + 1
//! int state[2]
//! int order[64]
//! run tickets_across_barrier(state, order) global 2, 32 local 2, 32
//! expect order = i

kernel void items(volatile global int *chain) {
    int id = get_global_id(0), before = 0;
    if (id) while (!(before = chain[id - 1])) {}
    chain[id] = before + 1;
}

// It uses global ids alone, but its first row waits for the last row of the group before.
kernel void groups(global atomic_int *plane) {
    int x = get_global_id(0), y = get_global_id(1), before = 0;
    if (x >= 4) while (!(before = atomic_load(&plane[3 * 16 + (x & ~3) - 1]))) {}
    atomic_store(&plane[y * 16 + x], before + 1);
}

kernel void tickets_across_barrier(global atomic_int *state, global int *order) {
    int ticket = atomic_fetch_add(&state[0], 1);
    barrier(CLK_GLOBAL_MEM_FENCE);
    while (atomic_load(&state[1]) != ticket) {}
    order[ticket] = ticket;
    atomic_store(&state[1], ticket + 1);
}
