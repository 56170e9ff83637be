// In a partial sub-group a bit field is still read up to the size of a full one.
//! needs cl_khr_subgroup_ballot
//! int out[35] = -1
//! run search(out) global 35 local 35
//! expect out = 0

kernel void search(global int *out) {
    uint full = get_max_sub_group_size();
    uint4 all = ~0u;
    out[get_global_id(0)] = (sub_group_ballot_find_msb(all) ^ (full - 1)) | (sub_group_ballot_bit_count(all) ^ full);
}
