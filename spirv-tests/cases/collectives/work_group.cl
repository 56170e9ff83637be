// Collectives, one after another and in a loop, over groups that end in a partial sub-group.
//! options -cl-std=CL2.0
//! int in[210] = i * 7919 % 101 - 50
//! int before[210]
//! long total[210]
//! int chosen[210]
//! run collect(in, before, total, chosen) global 210 local 70
//! expect before = sum(k, i / 70 * 70, i, in[k])
//! expect total = 3 * sum(k, i / 70 * 70, i / 70 * 70 + 70, in[k])
//! expect chosen = in[i / 70 * 70 + 69] + 1000

kernel void collect(global int *in, global int *before, global long *total, global int *chosen) {
    size_t i = get_global_id(0);
    before[i] = work_group_scan_exclusive_add(in[i]);
    for (long round = 1; round <= 2; round++) total[i] += work_group_reduce_add(round * in[i]);
    chosen[i] = work_group_broadcast(in[i], 69) + (work_group_any(get_local_id(0) == 68) ? 1000 : 0);
}
