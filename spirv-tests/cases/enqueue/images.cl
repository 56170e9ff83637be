// A grandchild uses the images and the sampler that its ancestors captured.
//! options -cl-std=CL2.0
//! needs __opencl_c_device_enqueue
//! image first[8, 2] r int = i
//! image second[8, 2] r uchar = 2 * i
//! int out[16]
//! run pass_on(first, second, sampler edge nearest, out)
//! expect out = i / 8 * 8 + min(i % 8 + 1, 7) + 2 * i

kernel void pass_on(read_only image2d_t first, read_only image2d_t second, sampler_t sampler, global int *out) {
    enqueue_kernel(get_default_queue(), CLK_ENQUEUE_FLAGS_NO_WAIT, ndrange_1D(2), ^{
        int y = get_global_id(0);
        enqueue_kernel(get_default_queue(), CLK_ENQUEUE_FLAGS_NO_WAIT, ndrange_1D(8), ^{
            int x = get_global_id(0);
            out[8 * y + x] = read_imageui(second, (int2)(x, y)).x + read_imagei(first, sampler, (int2)(x + 1, y)).x;
        });
    });
}
