// options: -cl-std=CL3.0
int counter;
global atomic_int total = ATOMIC_VAR_INIT(5);
int *cursor = &counter;

int read(const int *anywhere) {
    static int calls = 1;
    return *anywhere + calls++ + (to_local(anywhere) != NULL) + get_fence(anywhere);
}

kernel void spaces(global int *g, local int *l, read_write image2d_t image) {
    int own = 1;
    int *either = g[0] ? (int *)g : l;
    *(global int *)either = read(g) + read(l) + read(&own) + read(cursor) + (either == g);
    write_imagei(image, (int2)(0), read_imagei(image, (int2)(1)));
}

kernel void atomics(global atomic_uint *u, local atomic_long *l, global atomic_flag *flag, memory_order order) {
    uint expected = atomic_load(u);
    atomic_init(l, 0);
    while (!atomic_compare_exchange_weak_explicit(u, &expected, 1, memory_order_acq_rel, memory_order_relaxed)) {}
    atomic_store_explicit(l, atomic_fetch_min(&total, 2), order, memory_scope_work_group);
    if (atomic_flag_test_and_set(flag)) atomic_flag_clear(flag);
    atomic_work_item_fence(CLK_GLOBAL_MEM_FENCE, memory_order_release, memory_scope_device);
    work_group_barrier(CLK_LOCAL_MEM_FENCE, memory_scope_device);
}

kernel __attribute__((intel_reqd_sub_group_size(8))) void groups(global int *i, global float *f) {
    int x = i[get_global_linear_id()];
    i[0] = work_group_all(x) + work_group_broadcast(x, 0, 1) + work_group_scan_inclusive_min(x);
    f[0] = sub_group_reduce_add(f[1]) + sub_group_broadcast(f[2], get_sub_group_id()) + sub_group_any(x);
    sub_group_barrier(CLK_LOCAL_MEM_FENCE);
    i[1] = sub_group_ballot_bit_count(sub_group_ballot(x) & get_sub_group_lt_mask()) + sub_group_elect();
    i[2] = sub_group_non_uniform_reduce_logical_or(x) + sub_group_clustered_reduce_max(x, 4) + sub_group_shuffle_up(x, 1);
}
