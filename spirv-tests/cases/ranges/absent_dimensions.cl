// In a dimension that the range lacks, ids are 0 and sizes are 1.
// llvm-spirv-15 makes an invalid module of a constant dimension above 2.
//! producers source
//! int out[10]
//! run absent(out) global 10 local 5 offset 3
//! expect out = 111111

kernel void absent(global int *out) {
    uint axis = get_global_id(0) - 2;
    size_t ids = get_global_id(3) + get_local_id(axis) + get_group_id(1) + get_global_offset(axis);
    size_t sizes = get_global_size(3) + 10 * get_local_size(4) + 100 * get_num_groups(2);
    size_t chosen = get_global_size(axis) + 10 * get_local_size(axis) + 100 * get_num_groups(axis);
    out[axis - 1] = ids + sizes + 1000 * chosen;
}
