// Each launch splits its span in three until it is short, so the children have many sizes and offsets.
//! options -cl-std=CL2.0
//! needs __opencl_c_device_enqueue
//! int in[1000] = i * 7 % 13
//! int out[1000] = -1
//! run split(in, out, int(1000)) global 3 times 2
//! expect out = in[i] * 3 + i

void split_span(global const int *in, global int *out, int start, int length) {
    int part = get_global_id(0), from = start + length * part / 3, count = start + length * (part + 1) / 3 - from;
    if (count > 20 + from % 30) {
        enqueue_kernel(get_default_queue(), CLK_ENQUEUE_FLAGS_NO_WAIT, ndrange_1D(3), ^{ split_span(in, out, from, count); });
    } else {
        enqueue_kernel(get_default_queue(), CLK_ENQUEUE_FLAGS_WAIT_KERNEL, ndrange_1D(from, count, 4), ^{
            size_t id = get_global_id(0);
            out[id] = in[id] * 3 + id;
        });
    }
}

kernel void split(global const int *in, global int *out, int length) { split_span(in, out, 0, length); }
