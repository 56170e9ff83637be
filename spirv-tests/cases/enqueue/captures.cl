// An array is captured by reference, and a copy of a block has the same captures. clang takes neither.
//! producers source
//! needs __opencl_c_device_enqueue
//! int out[4]
//! run captures(out, int(5))
//! expect out = 8, 12, 5, 1

kernel void captures(global int *out, int n) {
    const int length = 3;
    int values[length] = { 1, n, 3 };
    int (^second)(void) = ^{ return ^{ return values[1]; }(); };
    values[1] = 8;
    out[0] = second();
    out[1] = ^{ int same[length]; return (int)(sizeof same + sizeof values) / 2; }();
    __auto_type first = ^{ return n; };
    int (^copy)(void) = first;
    n = 0;
    out[2] = copy();
    queue_t none = CLK_NULL_QUEUE;
    out[3] = none == CLK_NULL_QUEUE && get_default_queue() != none;
}
