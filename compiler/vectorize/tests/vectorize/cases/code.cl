// All the code for a divergent branch, and for a value of each kind across a barrier. A work-group is one register.
//! lanes 4
//! local 4
//! prefer vectors
//! show code
kernel void branch(global int *data) {
    size_t id = get_local_id(0);
    if (data[id] > 0) data[id] = 0;
}

kernel void across_a_barrier(global int *data, global int *count) {
    size_t recomputed = get_local_id(0);
    int shared = *count, own = data[recomputed];
    barrier(CLK_GLOBAL_MEM_FENCE);
    data[recomputed] = shared * own;
}
