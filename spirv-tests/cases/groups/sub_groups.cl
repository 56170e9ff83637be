// The last sub-group of each group is partial.
//! int in[40] = i * 13 % 23
//! int out[200]
//! run collectives(in, out) global 40 local 20
//! expect out = i / 5 % 20 / 8 * 100 + i / 5 % 20 % 8 * 10 + (i / 5 % 20 < 16 ? 8 : 4),
//!   sum(k, i / 100 * 20, i / 100 * 20 + 20, k % 20 / 8 == i / 5 % 20 / 8 ? in[k] : 0),
//!   sum(k, i / 5 - i / 5 % 20 % 8, i / 5, in[k]), in[i / 5 - i / 5 % 20 % 8 + 2], i / 5 % 20 / 8 == 1

__attribute__((intel_reqd_sub_group_size(8)))
kernel void collectives(global int *in, global int *out) {
    int value = in[get_global_id(0)];
    out += get_global_id(0) * 5;
    out[0] = get_sub_group_id() * 100 + get_sub_group_local_id() * 10 + get_sub_group_size();
    out[1] = sub_group_reduce_add(value);
    out[2] = sub_group_scan_exclusive_add(value);
    out[3] = sub_group_broadcast(value, 2);
    out[4] = sub_group_any(get_local_id(0) == 9) != 0;
}
