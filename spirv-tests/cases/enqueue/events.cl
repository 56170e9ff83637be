// Each work-item's steps run in the order of their events, which is not that of their enqueues. A step's event waits for
// its descendants.
//! options -cl-std=CL2.0
//! needs __opencl_c_device_enqueue
//! int digits[21]
//! ulong times[42]
//! int timed[21]
//! run order(digits, times, timed) global 21
//! expect digits = 12345
//! expect timed = 1

#define LATER(...) enqueue_kernel(get_default_queue(), CLK_ENQUEUE_FLAGS_NO_WAIT, ndrange_1D(1), __VA_ARGS__)

void append(global int *digits, int digit) { *digits = 10 * *digits + digit; }

kernel void order(global int *digits, global ulong *times, global int *timed) {
    digits += get_global_id(0);
    times += 2 * get_global_id(0);
    timed += get_global_id(0);
    clk_event_t gate = create_user_event(), both[2], marker;
    LATER(1, &gate, &both[0], ^{
        append(digits, 2);
        LATER(^{
            append(digits, 3);
            LATER(^{ append(digits, 4); });
        });
    });
    capture_event_profiling_info(both[0], CLK_PROFILING_COMMAND_EXEC_TIME, times);
    LATER(0, NULL, &both[1], ^{
        append(digits, 1);
        set_user_event_status(gate, CL_COMPLETE);
        release_event(gate);
    });
    enqueue_marker(get_default_queue(), 2, both, &marker);
    retain_event(marker);
    release_event(marker);
    if (is_valid_event(marker)) {
        LATER(1, &marker, NULL, ^{
            append(digits, 5);
            *timed = times[0] > 0 && times[1] >= times[0];
        });
    }
    release_event(marker);
    release_event(both[0]);
    release_event(both[1]);
}
