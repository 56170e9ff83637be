//! options -cl-std=CL2.0
//! needs __opencl_c_device_enqueue
//! int out[16]
//! run parent(out) fails

kernel void parent(global int *out) {
    enqueue_kernel(get_default_queue(), CLK_ENQUEUE_FLAGS_NO_WAIT, ndrange_1D(17), ^{
        out[get_global_id(0)] = 1; // <- out-of-bounds: offset 64
    });
}
