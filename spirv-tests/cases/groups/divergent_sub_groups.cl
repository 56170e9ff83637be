// Only the work-items that take a branch take part in what it holds.
//! needs cl_khr_subgroup_ballot cl_khr_subgroup_non_uniform_arithmetic cl_khr_subgroup_shuffle
//! uint out[96]
//! run partial(out) global 32 local 32
//! expect out = i / 3 % 2 ? 0xAAAA : 0, i / 3 % 4 ? 0 : 24 + i / 48 * 64, i / 3 ^ 3

__attribute__((intel_reqd_sub_group_size(16)))
kernel void partial(global uint *out) {
    uint id = get_global_id(0);
    if (id % 2) out[3 * id] = sub_group_ballot(1).x;
    if (id % 4 == 0) out[3 * id + 1] = sub_group_non_uniform_reduce_add(id);
    out[3 * id + 2] = sub_group_shuffle_xor(id, 3);
}
