// Every query in three dimensions, with offsets.
//! int out[1344]
//! run ids(out) global 6, 4, 4 local 3, 2, 4 offset 5, 1000, 7
//! expect out = 5 + i / 14 % 6, 1000 + i / 84 % 4, 7 + i / 336, i / 14 % 3, i / 84 % 2, i / 336,
//!   i / 42 % 2, i / 168 % 2, 0, 122, 423, 1012, 3, i / 14 % 3 + i / 84 % 2 * 3 + i / 336 * 6

kernel void ids(global int *out) {
    out += 14 * get_global_linear_id();
    for (uint axis = 0; axis < 3; axis++) {
        out[axis] = get_global_id(axis);
        out[3 + axis] = get_local_id(axis);
        out[6 + axis] = get_group_id(axis);
    }
    out[9] = get_num_groups(0) + 10 * get_num_groups(1) + 100 * get_num_groups(2);
    out[10] = get_local_size(0) + 10 * get_local_size(1) + 100 * get_local_size(2);
    out[11] = get_global_offset(0) + get_global_offset(1) + get_global_offset(2);
    out[12] = get_work_dim();
    out[13] = get_local_linear_id();
}
