// Offsets that do not fit 32 bits. Each kernel adds 2^40 in one place and takes it away in another, or goes from a
// buffer to a variable, which lies far from it.
//! int in[64] = i + 100
//! long offsets[64]
//! int out[256]
//! run measure(in, offsets) global 64
//! run follow(in, offsets, out) global 64
//! expect out = 1000 + i % 64
//! run by_argument(in, out, long(0x10000000000)) global 64
//! expect out = i < 64 ? in[i] : 1000 + i % 64

global int far[64];

kernel void measure(global char *base, global long *offsets) {
    int id = get_global_id(0);
    far[id] = 1000 + id;
    offsets[id] = (long)&far[id] - (long)base;
}

kernel void follow(global char *base, global long *offsets, global int *out) {
    int id = get_global_id(0);
    out[id] = *(global int *)(base + offsets[id]);
    out[64 + id] = ((global int *)base)[offsets[0] / 4 + id];
    out[128 + id] = *(global int *)(base + ((long)far - (long)base) + 4 * id);
    uint2 halves = vload2(id, (global uint *)offsets);
    out[192 + id] = *(global int *)(base + upsample(halves.y, halves.x));
}

kernel void by_argument(global int *in, global int *out, long distance) {
    int id = get_global_id(0);
    out[id] = (in - 0x10000000000)[distance + id];
}
