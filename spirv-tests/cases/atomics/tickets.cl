// Each work-item gets another old value, even from a uniform address and operand.
//! int next[1]
//! int taken[100]
//! run take(next, taken) global 100 local 20
//! expect next = 66
//! expect taken = i < 66
//! int product[1] = 1
//! ulong total[1]
//! run retry(product, total) global 100
//! expect product = 1 << 20
//! expect total = 4950 << 32

#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#pragma OPENCL EXTENSION cl_khr_int64_extended_atomics : enable

kernel void take(global atomic_int *next, global int *taken) {
    if (get_global_id(0) % 3) taken[atomic_fetch_add_explicit(next, 1, memory_order_relaxed)]++;
}

kernel void retry(global atomic_int *product, global atomic_ulong *total) {
    atomic_fetch_add(total, (ulong)get_global_id(0) << 32);
    if (get_global_id(0) % 5) return;
    int seen = atomic_load(product);
    while (!atomic_compare_exchange_weak(product, &seen, seen * 2)) {}
}
