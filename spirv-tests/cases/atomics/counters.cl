// A hot kernel counts into private copies of the buffers that it only updates. `seen` is also read, and is shared.
//! int in[300] = i * 7 % 11
//! int bins[11] = 5
//! int low[3] = 1000
//! uint bits[1]
//! int mixed[2]
//! int seen[2] = 0, 3
//! run count(in, bins, low, bits, mixed, seen) global 300 times 4
//! expect bins = 5 - 4 * sum(k, 0, 300, in[k] == i ? k : 0)
//! expect low = -7 + i
//! expect bits = 0x7FF
//! expect mixed = 1200, 299
//! expect seen = 3600, 3

kernel void count(global int *in, global int *bins, global int *low, global uint *bits, global int *mixed,
                  global int *seen) {
    int id = get_global_id(0);
    atomic_sub(&bins[in[id]], id);
    atomic_min(&low[id % 3], id - 7);
    atomic_or(bits, 1 << in[id]);
    atomic_inc(&mixed[0]);
    atomic_max(&mixed[1], id);
    atomic_add(&seen[0], seen[1]);
}
