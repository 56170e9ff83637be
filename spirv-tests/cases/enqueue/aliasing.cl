// One block, launched on buffers that are apart and then on one that overlaps itself. Code for the first is wrong for the second.
//! options -cl-std=CL2.0
//! needs __opencl_c_device_enqueue
//! int source[65] = i
//! int copy[64]
//! run both(source, copy)
//! expect copy = i + 1
//! expect source = i

void add_one(global const int *from, global int *to, int length) {
    enqueue_kernel(get_default_queue(), CLK_ENQUEUE_FLAGS_NO_WAIT, ndrange_1D(1), ^{
        for (int k = 0; k < length; k++) to[k] = from[k] + 1;
        if (to != from + 1) {
            global int *same = (global int *)from;
            for (int k = 1; k <= length; k++) same[k] = -1;
            add_one(same, same + 1, length);
        }
    });
}

kernel void both(global int *source, global int *copy) { add_one(source, copy, 64); }
