// Every query in three dimensions, with offsets, and for a dimension that the range lacks.
//! int out[1440]
//! run ids(out) global 6, 4, 4 local 3, 2, 4 offset 5, 1000, 7
//! expect out = 5 + i / 15 % 6, 1000 + i / 90 % 4, 7 + i / 360, i / 15 % 3, i / 90 % 2, i / 360,
//!   i / 45 % 2, i / 180 % 2, 0, 122, 423, 1012, 3, i / 15 % 3 + i / 90 % 2 * 3 + i / 360 * 6, 3

kernel void ids(global int *out) {
    out += 15 * get_global_linear_id();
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
    out[14] = get_global_id(3) + get_local_id(9) + get_global_size(3) + get_local_size(4) + get_num_groups(5);
}
