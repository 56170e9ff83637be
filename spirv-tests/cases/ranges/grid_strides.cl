// A grid-stride loop is dropped for the launches that cover its limit, and only for those.
//! int a[100]
//! int last[48] = -1
//! run count(a, last, int(40)) global 48 times 4
//! expect a = i < 40 ? 4 : 0
//! expect last = i < 40 ? i + 48 : i
//! run count(a, last, int(48)) global 48
//! run count(a, last, int(49)) global 48
//! run count(a, last, int(100)) global 48
//! run count(a, last, int(-5)) global 48
//! expect a = (i < 40) * 4 + (i < 48) + (i < 49) + 1
//! expect last = i
//! int b[100]
//! run plane(b, {ulong(7), ulong(10)}) global 8, 10 times 4
//! run plane(b, {ulong(10), ulong(10)}) global 8, 10
//! run plane(b, {ulong(10), ulong(10)}) global 10, 3
//! expect b = (i < 70) * 4 + 2
//! int c[16]
//! run wrap(c, uint(16), int(3)) global 16 times 4
//! expect c = 4

kernel void count(global int *a, global int *last, int n) {
    int i = get_global_id(0);
    for (; i < n; i += get_global_size(0)) a[i]++;
    last[get_global_id(0)] = i;
}

typedef struct {
    ulong width, height;
} Extent;

kernel void plane(global int *b, Extent extent) {
    for (size_t y = get_global_id(1); y < extent.height; y += get_global_size(1))
        for (size_t x = get_global_id(0); x < extent.width; x += get_global_size(0)) b[y * extent.width + x]++;
}

// The test fails at first, but the loop goes on, and then it holds.
kernel void wrap(global int *c, uint n, int rounds) {
    uint i = get_global_id(0);
    for (int round = 0; round < rounds; round++) {
        c[get_global_id(0)] += i + (uint)get_global_size(0) < n;
        i -= get_global_size(0);
    }
}
