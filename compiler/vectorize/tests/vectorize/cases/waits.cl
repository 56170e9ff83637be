// Every kernel here may wait for another work-item. Those without sub-groups must be scalar.
#define ID get_global_id(0)

kernel void exchange_lock(global int *lock, global int *total) {
    while (atomic_xchg(lock, 1)) {}
    *total += ID;
    atomic_xchg(lock, 0);
}

kernel void lock_that_expects_zero(global int *lock, global int *total) {
    for (bool done = false; !done;) {
        if (atomic_cmpxchg(lock, 0, 1) == 0) {
            *total += ID;
            done = atomic_xchg(lock, 0);
        }
    }
}

kernel void lock_that_expects_what_it_saw(global atomic_int *lock, global int *total) {
    int seen;
    do seen = atomic_load(lock);
    while (seen & 1 || !atomic_compare_exchange_strong(lock, &seen, seen | 1));
    *total += ID;
    atomic_fetch_and(lock, ~1);
}

kernel void semaphore(global int *users, global int *total) {
    while (atomic_inc(users) >= 1) atomic_dec(users);
    *total += ID;
    atomic_dec(users);
}

kernel void polls_by_adding_zero(global int *turn) {
    while (atomic_add(turn, 0) < ID) {}
    atomic_inc(turn);
}

kernel void polls_a_volatile(volatile global int *flags) {
    while (!flags[ID]) {}
    flags[ID + 1] = 1;
}

kernel void polls_behind_a_fence(global int *flags) {
    while (!flags[ID]) mem_fence(CLK_GLOBAL_MEM_FENCE);
    flags[ID + 1] = 1;
}

kernel void polls_through_a_private_array(global atomic_int *flags, int slot) {
    int seen[64] = {0};
    do seen[ID % 64] = atomic_load(&flags[ID]);
    while (!seen[slot]);
    atomic_store(&flags[ID + 1], 1);
}

kernel void polls_with_a_timeout(volatile global int *flags, int patience) {
    for (int tries = 0; tries < patience && !flags[ID]; tries++) {}
    flags[ID + 1] = 1;
}

kernel void steps_only_when_it_gets_the_lock(global int *lock, global int *totals, int n) {
    for (int i = 0; i < n;) {
        if (!atomic_xchg(lock, 1)) {
            totals[i++] += ID;
            atomic_xchg(lock, 0);
        }
    }
}

kernel void only_the_region_that_waits(global atomic_int *flags, global float *data) {
    data[ID] *= 2;
    barrier(CLK_GLOBAL_MEM_FENCE);
    while (!atomic_load(&flags[ID])) {}
    atomic_store(&flags[ID + 1], 1);
}
