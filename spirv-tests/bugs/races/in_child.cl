//! options -cl-std=CL2.0
//! needs __opencl_c_device_enqueue
//! int out[8]
//! run parent(out) fails

kernel void parent(global int *out) {
    enqueue_kernel(get_default_queue(), CLK_ENQUEUE_FLAGS_NO_WAIT, ndrange_1D(8, 8), ^(local void *memory) {
        local int *tile = memory;
        tile[get_local_id(0)] = get_local_id(0); // <- other
        out[get_local_id(0)] = tile[0]; // <- race
    }, 32u);
}
