// The last pass of an exclusive scan: each core starts from the totals of the blocks before its own.
kernel void offsets_from_sizes(global uint *offsets, global const uint *sizes, global const uint *totals, ulong count) {
    size_t core = get_global_id(0), cores = get_global_size(0);
    uint offset = 0;
    for (size_t before = 0; before < core; before++) offset += totals[before];
    for (size_t i = count * core / cores; i < count * (core + 1) / cores; i++) {
        offsets[i] = offset;
        offset += sizes[i];
    }
}
