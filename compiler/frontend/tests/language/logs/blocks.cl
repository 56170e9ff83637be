kernel void k() { void (^block)(void) = ^{}; }

kernel void k() { enqueue_kernel(get_default_queue(), 0, ndrange_1D(1), 0); }

// options: -cl-std=CL2.0
typedef int (^Block)(void);
Block unset;
extern Block elsewhere;
Block make(void);
void take(Block block);
Block *pointer;
Block array[2];
struct Holder { Block block; };
int (^variadic)(int, ...) = ^(int x, ...) { return x; };
clk_event_t lasting;
kernel void k(ndrange_t range) {}

// options: -cl-std=CL2.0
kernel void k(int n) {
    int (^one)(void) = ^{ return 1; }, (^two)(void) = ^{ return n; };
    one = two;
    (n ? one : two)();
    &one;
    *one;
    sizeof(one);
    one(1);
    ^{ two(); };
    ^{ n = 1; };
    ^{ if (n) return 1; return 2.0f; };
    for (;;) ^{ break; };
    static int (^lasting)(void) = ^{ return n; };
    float (^other)(void) = one;
    __block int shared;
}

// options: -cl-std=CL2.0
kernel void k(queue_t queue, local int *tile) {
    int array[2] = { 0 };
    enqueue_kernel(queue, 0, ndrange_1D(1), ^{ *tile = 1; });
    enqueue_kernel(queue, 0, ndrange_1D(1), ^{ array[0]++; });
    enqueue_kernel(queue, 0, ndrange_1D(1), ^{ return 1; });
    enqueue_kernel(queue, 0, ndrange_1D(1), ^(global int *p) {}, 4);
    enqueue_kernel(queue, 0, ndrange_1D(1), ^(local void *p) {});
    enqueue_kernel(queue, 0, ndrange_1D(1), ^(local void *p) {}, 1.5f);
    enqueue_kernel(queue, ndrange_1D(1), ^{});
    enqueue_kernel(queue, 0, 1, ^{});
    ndrange_2D(array);
    release_event();
}
