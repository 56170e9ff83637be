// Indices that move the bits of an id by a uniform amount, which are contiguous only while it is large.
//! int in[128] = i * i
//! int pairs[1536] = -1
//! long sums[768] = -1
//! short traded[384] = -1
//! run stages(in, pairs, sums, traded) global 64 times 2
//! expect pairs = i / 2 >> i / 256 & 1 ? -1 : in[i / 2 % 128 + (i % 2 << i / 256)]
//! expect sums = i >> i / 128 & 1 && i % 3 ? in[i % 128] + in[i % 128 - (1 << i / 128)] : -1
//! expect traded = i % 64 ^ 1 << i / 64 ? in[i % 64] + (i % 64 ^ 1 << i / 64) : -1
// Then the same with the span as an argument: small, large, and no power of two.
//! int ends[128] = i * 3
//! int out[7 * 128] = -1
//! run pass(out, ends, int(1), int(0)) global 64
//! run pass(out, ends, int(2), int(1)) global 64
//! run pass(out, ends, int(4), int(2)) global 64
//! run pass(out, ends, int(8), int(3)) global 64
//! run pass(out, ends, int(16), int(4)) global 64
//! run pass(out, ends, int(32), int(5)) global 64
//! run pass(out, ends, int(22), int(6)) global 64
//! expect out = i % 64 % 5 == 4 ? -1 : i % 128 < 64
//!   ? ends[2 * (i % 64) - (i % 64 & (i / 128 < 6 ? 1 << i / 128 : 22) - 1)]
//!   : ends[i % 64 ^ (i / 128 < 6 ? 1 << i / 128 : 22)]
// A constant mask is no span, and its operand may fall.
//! int masked[640] = 0
//! run falling(masked, ends) global 640
//! expect masked = ends[1000 - i & 127]

kernel void falling(global int *out, global const int *in) {
    int id = get_global_id(0);
    out[id] = in[(1000 - id) & 127];
}

kernel void pass(global int *out, global const int *in, int span, int row) {
    int id = get_global_id(0);
    if (id % 5 == 4) return;
    out[128 * row + id] = in[2 * id - (id & (span - 1))];
    out[128 * row + 64 + id] = in[id ^ span];
}

kernel void stages(global int *in, global int2 *pairs, global long *sums, global short *traded) {
    int id = get_global_id(0);
#pragma nounroll
    for (int level = 0; level < 6; level++) {
        int span = 1 << level, low = 2 * id - (id & (span - 1)), high = id >> level << (level + 1) | id % span | span;
        pairs[128 * level + low] = (int2)(in[low], in[high]);
        if ((128 * level + high) % 3) sums[128 * level + high] = in[low] + in[high];
        if (id) traded[64 * level + (id ^ span)] = in[id ^ span] + id;
    }
}
