// Two pointers swap their parts in each step. They lead into two buffers, or into one, a few elements apart.
//! int a[200] = i * i % 23
//! int b[200] = 0
//! int shared[203] = i * i % 23
//! int digest[2] = 0
//! run steps(digest, a, b, int(0), int(200), int(5))
//! expect digest = -1430335813, -1908833505
//! run steps(digest, shared, shared, int(3), int(200), int(5))
//! expect digest = -1932428763, 1402250065

kernel void steps(global uint *digest, global int *a, global int *b, int distance, int n, int steps) {
    global int *from = a, *to = b + distance;
    for (int step = 0; step < steps; step++) {
        for (int i = 0; i < n - 1; i++) to[i] = (from[i] + 3 * from[i + 1] + step) & 1023;
        global int *written = to;
        to = from, from = written;
    }
    for (int i = 0; i < n; i++) digest[0] = digest[0] * 31 + from[i], digest[1] = digest[1] * 31 + to[i];
}
