// Indices that are consecutive in most vectors, but not in all.
//! int in[256] = i * 5 + 1
//! int out[420]
//! run gather(in, out, int(50)) global 70
//! expect out = in[(i / 6 + 250) % 256], in[char(i / 6 + 100) + 128], in[max(min(i / 6 - 3, 49), 0)],
//!   in[(i / 6 + 45) % 50], in[255 - i / 6 * 3], in[i / 6 ^ 5]

kernel void gather(global int *in, global int *out, int n) {
    int id = get_global_id(0);
    out += id * 6;
    out[0] = in[(uchar)(id + 250)];
    out[1] = (in + 128)[(char)(id + 100)];
    out[2] = in[clamp(id - 3, 0, n - 1)];
    out[3] = in[(id + 45) % n];
    out[4] = in[255 - id * 3];
    out[5] = in[id ^ 5];
}
