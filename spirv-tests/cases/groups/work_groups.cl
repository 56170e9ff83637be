// Collectives of a two-dimensional group, in a loop.
//! int out[60]
//! run collectives(out, int(3)) global 5, 12 local 5, 6
//! expect out = 3 * (sum(k, i / 30 * 30, i + 1, k) + i / 30 * 30 + 29 + i / 30 * 30 + 17) + 3

kernel void collectives(global int *out, int rounds) {
    int id = get_global_linear_id(), total = 0;
    for (int round = 0; round < rounds; round++) {
        total += work_group_scan_inclusive_add(id) + work_group_reduce_max(id);
        total += work_group_broadcast(id, 2, 3) + (work_group_all(id >= 0) != 0);
    }
    out[id] = total;
}
