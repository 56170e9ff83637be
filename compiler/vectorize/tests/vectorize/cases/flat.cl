// With groups of two, only a flat kernel can fill its vectors.
//! local 2
//! prefer vectors
kernel void flat(global int *out) { out[get_group_id(0) * get_local_size(0) + get_local_id(0)] = 1; }
kernel void another_factor(global int *out) { out[get_group_id(0) * 3 + get_local_id(0)] = 1; }
kernel void stores_its_local_id(global int *out) { out[get_global_id(0)] = get_local_id(0); }
