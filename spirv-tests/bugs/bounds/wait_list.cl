//! options -cl-std=CL2.0
//! needs __opencl_c_device_enqueue
//! ulong times[1]
//! run parent(times) fails

kernel void parent(global ulong *times) {
    clk_event_t gate = create_user_event(), marker;
    enqueue_marker(get_default_queue(), 2, &gate, &marker); // <- out-of-bounds: offset 8
    enqueue_marker(get_default_queue(), 1, &gate, &marker);
    capture_event_profiling_info(marker, CLK_PROFILING_COMMAND_EXEC_TIME, times); // <- out-of-bounds: offset 8
    set_user_event_status(gate, CL_COMPLETE);
}
