// With -g, a refused enqueue says why. Nothing that is refused runs. llvm-spirv-15 cannot translate a null queue.
//! options -cl-std=CL3.0 -g -cl-uniform-work-group-size
//! producers source
//! needs __opencl_c_device_enqueue
//! int codes[13] = 9
//! run refused(codes)
//! expect codes = -102, -160, -160, -160, -57, -57, -57, -51, -5, -57, 0, 0, 9

kernel void refused(global int *codes) {
    queue_t queue = get_default_queue();
    void (^never)(void) = ^{ codes[12] = 0; };
    void (^with_memory)(local int *) = ^(local int *memory) { codes[12] = 0; };
    clk_event_t released = create_user_event(), unused;
    release_event(released);
    codes[0] = enqueue_kernel(CLK_NULL_QUEUE, 0, ndrange_1D(1), never);
    codes[1] = enqueue_kernel(queue, 0, ndrange_1D(10, 3), never);
    codes[2] = enqueue_kernel(queue, 0, ndrange_1D(1 << 20, 1 << 20), never);
    codes[3] = enqueue_kernel(queue, 0, ndrange_1D(ULONG_MAX, 2, 1), never);
    codes[4] = enqueue_kernel(queue, 0, ndrange_1D(1), 1, NULL, NULL, never);
    codes[5] = enqueue_kernel(queue, 0, ndrange_1D(1), 0, &released, NULL, never);
    codes[6] = enqueue_kernel(queue, 0, ndrange_1D(1), 1, &released, NULL, never);
    codes[7] = enqueue_kernel(queue, 0, ndrange_1D(1), with_memory, 0);
    codes[8] = enqueue_kernel(queue, 0, ndrange_1D(1), with_memory, 1 << 30);
    codes[9] = enqueue_marker(queue, 0, NULL, &unused);
    codes[10] = is_valid_event(released) || is_valid_event(CLK_NULL_EVENT);
    codes[11] = enqueue_kernel(queue, 0, ndrange_1D(0), never);
}
