// options: -cl-std=CL2.0
typedef float (^Curve)(float);
constant Curve square = ^(float x) { return x * x; };
int (^constant answer)(void) = ^int { return 42; };
struct Node { global struct Node *next; queue_t queue; ndrange_t range; };

kernel void k(global struct Node *node, queue_t queue, read_only image2d_t image, int n) {
    static void (^nothing)(void) = ^{};
    struct Node copy = *node;
    size_t sizes[3] = { 1, n, 3 };
    clk_event_t events[2] = { create_user_event(), CLK_NULL_EVENT };
    void (^child)(local float *) = ^(local float *tile) { *tile = square(get_image_width(image)) + answer() + (copy.next == node); };
    kernel_enqueue_flags_t flags = CLK_ENQUEUE_FLAGS_WAIT_KERNEL;
    n += enqueue_kernel(queue, flags, ndrange_3D(sizes, sizes, sizes), 1, events, events + 1, child, sizeof(float));
    n += enqueue_kernel(copy.queue, flags, copy.range, nothing) + enqueue_marker(queue, 2, events, events);
    n += get_kernel_work_group_size(child) + get_kernel_sub_group_count_for_ndrange(ndrange_2D(sizes), nothing);
    capture_event_profiling_info(events[1], CLK_PROFILING_COMMAND_EXEC_TIME, node);
    if (events[1] != CLK_NULL_EVENT && is_valid_event(events[0])) set_user_event_status(events[0], n ^ ^{ return sizes[1]; }());
    release_event(events[0]);
}
