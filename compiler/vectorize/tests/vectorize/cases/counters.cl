// The first three kernels have their bins privatized. Each of the others breaks one condition.
//! buffers 1024
#define ID get_global_id(0)
#define COUNT atomic_inc(&bins[ID % 256])

kernel void histogram(global int *bins, global int *in) { atomic_inc(&bins[in[ID]]); }

kernel void after_a_barrier(global int *bins, global int *in, global int *other) {
    local int own[64];
    own[get_local_id(0)] = (ID & 1 ? in : other)[ID];
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_add(&bins[get_local_id(0)], own[63 - get_local_id(0)]);
}

kernel void one_ordered_update(global atomic_int *bins) { atomic_fetch_add(&bins[ID % 256], 1); }

kernel void reads_a_result(global int *bins, global int *out) { out[ID] = COUNT; }

kernel void reads_a_bin(global int *bins, global int *out) { COUNT; out[ID] = bins[0]; }

kernel void mixes_operations(global int *bins) { COUNT; atomic_max(bins, 5); }

kernel void hands_out_its_pointer(global int *bins, global ulong *out) { COUNT; *out = (ulong)bins; }

kernel void pointer_from_memory(global int *bins, global int *global *saved, global int *out) { COUNT; out[ID] = **saved; }

global int *global kept;
kernel void pointer_in_a_variable(global int *bins, global int *out) { COUNT; out[ID] = *kept; }

kernel void atomic_through_a_variable(global int *bins) { COUNT; atomic_max(kept, 5); }

kernel void pointer_from_integers(global int *bins, global int *out, uint high, uint low) {
    COUNT;
    out[ID] = *(global int *)upsample(high, low);
}

kernel void far_offset(global int *bins, global int *out, global long *distance) { COUNT; out[ID] = out[*distance]; }

kernel void fence_then_flag(global int *bins, global int *done) {
    COUNT;
    mem_fence(CLK_GLOBAL_MEM_FENCE);
    atomic_inc(done);
}

kernel void released_flag(global int *bins, global atomic_int *done) {
    COUNT;
    atomic_fetch_add_explicit(done, 1, memory_order_release, memory_scope_all_devices);
}

kernel void ordered_updates_in_a_loop(global atomic_int *bins, int n) {
    while (n--) atomic_fetch_add(&bins[n], 1);
}

kernel void volatile_flag(global int *bins, volatile global int *done) { COUNT; done[ID] = 1; }

kernel void stored_flag(global int *bins, global atomic_int *done) { COUNT; atomic_store(done, 1); }
