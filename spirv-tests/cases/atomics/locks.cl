// Locks of several kinds, taken by every work-item, in groups of several sizes. A value that is read under a lock is
// the work-item's own, also after a barrier.
//! needs cpu
//! int state[4]
//! int total[1]
//! run locks(state, total) global 48 local 1
//! run locks(state, total) global 48 local 24 times 3
//! expect total = 4 * 4 * 48 * 49 / 2
//! int next[1]
//! int taken[48]
//! run across_barrier(state, next, taken) global 48 local 48
//! expect taken = 1

kernel void locks(global atomic_int *state, global int *total) {
    int amount = get_global_id(0) + 1;
    int ticket = atomic_fetch_add(&state[1], 1);
    while (atomic_load(&state[2]) != ticket) {}
    *total += amount;
    atomic_store(&state[2], ticket + 1);

    ticket = atomic_fetch_add(&state[1], 1);
    while (atomic_fetch_add(&state[2], 0) != ticket) {}
    *total += amount;
    while (atomic_fetch_or(&state[0], 1)) {}
    *total += amount;
    atomic_store(&state[0], 0);
    while (atomic_fetch_add(&state[3], 1)) atomic_fetch_sub(&state[3], 1);
    *total += amount;
    atomic_fetch_sub(&state[3], 1);
    atomic_store(&state[2], ticket + 1);
}

kernel void across_barrier(global atomic_int *lock, global int *next, global int *taken) {
    while (atomic_exchange(lock, 1)) {}
    int mine = (*next)++;
    atomic_store(lock, 0);
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_inc(&taken[mine]);
}
