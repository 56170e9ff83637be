// Indices that are mirrored at both ends of a row, by a choice and by a minimum.
//! int in[200] = i * i
//! int out[400]
//! run mirrored(out, in, int(200), int(37)) global 200
//! expect out = in[min(max(i % 200 - 37, 37 - i % 200), 199)] + 3 * in[min(i % 200 + 37, 361 - i % 200)]

int by_choice(int i, int n) {
    i = i < 0 ? -i : i;
    return i >= n ? 2 * n - 2 - i : i;
}

int by_minimum(int i, int n) {
    i = max(i, -i);
    return min(i, 2 * n - 2 - i);
}

kernel void mirrored(global int *out, global const int *in, int n, int r) {
    int x = get_global_id(0);
    int first = in[by_choice(x - r, n)] + 3 * in[by_choice(x + r, n)];
    int second = in[by_minimum(x - r, n)] + 3 * in[by_minimum(x + r, n)];
    out[x] = first;
    out[n + x] = second;
}
