// A small picture is mostly edge. The lanes of a tile disagree on the padding, and its rows, which have a filter each, agree.
//! int in[600] = i % 23
//! int weights[48] = i - 20
//! int out[4800]
//! run filters(out, in, weights, int(2)) global 30, 10, 16
//! expect out = sum(k, 0, 6, i % 30 + k % 3 - 1 < 0 || i % 30 + k % 3 - 1 >= 30 ? 0
//!     : in[k / 3 * 300 + i % 300 + k % 3 - 1] * weights[i / 300 * 3 + k % 3])

kernel void filters(global int *out, global const int *in, global const int *weights, int channels) {
    int x = get_global_id(0), y = get_global_id(1), filter = get_global_id(2), sum = 0;
    for (int c = 0; c < channels; c++)
        for (int tap = 0; tap < 3; tap++)
            if (x + tap - 1 >= 0 && x + tap - 1 < 30) sum += in[(c * 10 + y) * 30 + x + tap - 1] * weights[3 * filter + tap];
    out[(filter * 10 + y) * 30 + x] = sum;
}
