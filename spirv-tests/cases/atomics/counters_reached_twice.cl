// The bins are also read through another pointer, so a hot kernel must not count into copies of them.
//! int bins[64]
//! ulong saved[1]
//! int seen[192]
//! run save(bins, saved)
//! run through_memory(bins, saved, seen) global 64 times 3
//! run through_variable(bins, seen) global 64 times 3
//! run through_offset(bins, saved, seen) global 64 times 3
//! expect bins = 9
//! expect seen = 3 + i / 64 * 3

global int *global kept;

kernel void save(global int *bins, global ulong *saved) {
    kept = bins;
    *saved = (ulong)bins;
}

kernel void through_memory(global int *bins, global ulong *saved, global int *seen) {
    int id = get_global_id(0);
    atomic_inc(&bins[id]);
    seen[id] = ((global int *)*saved)[id];
}

kernel void through_variable(global int *bins, global int *seen) {
    int id = get_global_id(0);
    atomic_inc(&bins[id]);
    seen[64 + id] = kept[id];
}

kernel void through_offset(global int *bins, global ulong *saved, global int *seen) {
    int id = get_global_id(0);
    atomic_inc(&bins[id]);
    seen[128 + id] = *(global int *)((global char *)saved + (*saved - (ulong)saved) + 4 * id);
}
