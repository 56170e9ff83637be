// Loops over the offsets that stay within a row. Their bounds are the same for all work-items but those near its ends.
//! int in[200] = i * i
//! int out[400]
//! run offsets(out, in, int(3)) global 200
//! expect out = sum(k, 0, 200, k >= i % 200 - 3 && k <= i % 200 + 3 ? k * k * (i < 200 ? k - i : i - 200 + 3 - k) : 0)

kernel void offsets(global int *out, global const int *in, int r) {
    int x = get_global_id(0), n = get_global_size(0), centred = 0, flipped = 0;
    for (int d = max(-r, -x); d <= min(r, n - 1 - x); d++) centred += d * in[x + d];
    for (int d = x + r >= n ? x + r + 1 - n : 0; d < (x - r < 0 ? x + r + 1 : 2 * r + 1); d++) flipped += d * in[x + r - d];
    out[x] = centred;
    out[n + x] = flipped;
}
