// Lanes of one vector collide on local and on global counters.
//! int in[150] = i * i % 7
//! int bins[7]
//! int extremes[3] = 1000, -1000, 0
//! run histogram(in, bins, extremes) global 150 local 50
//! expect bins = sum(k, 0, 150, k % 5 && in[k] == i)
//! expect extremes = -20, 129, 0x7FFFFFFF

kernel void histogram(global int *in, global int *bins, global int *extremes) {
    local int counts[7];
    int id = get_global_id(0), place = get_local_id(0);
    if (place < 7) counts[place] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (id % 5) atomic_inc(&counts[in[id]]);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (place < 7) atomic_add(&bins[place], counts[place]);
    atomic_min(&extremes[0], id - 20);
    atomic_max(&extremes[1], id - 20);
    atomic_or(&extremes[2], 1 << id % 31);
}
