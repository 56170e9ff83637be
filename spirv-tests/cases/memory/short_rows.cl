// A loop along each work-item's row that is too large to unroll for its own sake, and becomes a single strip.
//! int in[600] = i * i % 101
//! int out[40]
//! run weigh(in, out) global 40
//! expect out = sum(k, 2, 15, (in[i * 15 + k] * k + (in[i * 15 + k] >> 2) ^ k) % 7)

kernel void weigh(global int *in, global int *out) {
    int id = get_global_id(0), sum = 0;
    for (int k = 2; k < 15; k++) sum += (in[id * 15 + k] * k + (in[id * 15 + k] >> 2) ^ k) % 7;
    out[id] = sum;
}
