// The wait is in a function that is too large to be inlined.
//! needs cpu
//! int state[2]
//! int total[2]
//! run plain(state, total) global 64 local 32
//! expect total = 64 * 63 / 2, 0
//! run with_sub_groups(state, total) global 64 local 32
//! expect total = 64 * 63, 64

#define STIR x = x * x + (x >> 3); x ^= x >> 7; x = x * x + (x >> 5); x ^= x >> 11;
#define STIR_MUCH STIR STIR STIR STIR STIR STIR STIR STIR

__attribute__((noinline)) uint take(global atomic_int *state, uint x) {
    int ticket = atomic_fetch_add(&state[0], 1);
    while (atomic_load(&state[1]) != ticket) {}
    STIR_MUCH STIR_MUCH STIR_MUCH STIR_MUCH
    return x;
}

kernel void plain(global atomic_int *state, global int *total) {
    take(state, get_global_id(0));
    total[0] += get_global_id(0);
    atomic_fetch_add(&state[1], 1);
}

kernel void with_sub_groups(global atomic_int *state, global int *total) {
    take(state, get_global_id(0));
    total[0] += get_global_id(0);
    atomic_fetch_add(&state[1], 1);
    int count = sub_group_reduce_add(1);
    if (get_sub_group_local_id() == 0) atomic_add(&total[1], count);
}
