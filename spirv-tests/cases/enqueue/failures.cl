// A launch fails if a descendant waits for an event that fails, or that is never set. Other descendants still run.
//! options -cl-std=CL2.0
//! needs __opencl_c_device_enqueue
//! int ran[2]
//! run wait_in_vain(ran, int(-1)) fails
//! run wait_in_vain(ran, int(0)) fails
//! expect ran = 0, 2

kernel void wait_in_vain(global int *ran, int status) {
    clk_event_t event = create_user_event();
    enqueue_kernel(get_default_queue(), CLK_ENQUEUE_FLAGS_NO_WAIT, ndrange_1D(1), 1, &event, NULL, ^{ ran[0]++; });
    enqueue_kernel(get_default_queue(), CLK_ENQUEUE_FLAGS_NO_WAIT, ndrange_1D(1), ^{ ran[1]++; });
    if (status) set_user_event_status(event, status);
    release_event(event);
}
