// Ranges of two and three dimensions, local arguments, and the queries about a block.
//! options -cl-std=CL2.0
//! needs __opencl_c_device_enqueue
//! int flat[48]
//! int deep[24]
//! int answers[4]
//! run launch(flat, deep, answers, uint(6))
//! expect flat = 1000 * (i / 12 * 12 + 11 - i % 12) + 2
//! expect deep = 300 + i % 2 + 1 + 10 * (i / 2 % 3 + 2) + i / 6 + 3
//! expect answers = 1, 1, 1, 0

kernel void launch(global int *flat, global int *deep, global int *answers, uint width) {
    void (^reverse)(local void *, local void *) = ^(local void *first, local void *second) {
        local int *ids = first;
        local char *dimensions = second;
        size_t own = get_local_linear_id();
        ids[own] = get_global_linear_id();
        dimensions[own] = get_work_dim();
        barrier(CLK_LOCAL_MEM_FENCE);
        flat[get_global_linear_id()] = 1000 * ids[11 - own] + dimensions[11 - own];
    };
    size_t plane[2] = { width, 8 }, tile[2] = { width, 2 };
    ndrange_t tiles = ndrange_2D(plane, tile);
    answers[3] = enqueue_kernel(get_default_queue(), CLK_ENQUEUE_FLAGS_WAIT_WORK_GROUP, tiles, reverse, 8 * width, 2 * width);

    size_t offset[3] = { 1, 2, 3 }, box[3] = { 2, 3, 4 }, group[3] = { 2, 2, 3 };
    enqueue_kernel(get_default_queue(), CLK_ENQUEUE_FLAGS_NO_WAIT, ndrange_3D(offset, box, group), ^{
        deep[get_global_linear_id()] = 100 * get_work_dim() + get_global_id(0) + 10 * get_global_id(1) + get_global_id(2);
    });

    uint sub_group = get_kernel_max_sub_group_size_for_ndrange(tiles, reverse);
    answers[0] = get_kernel_work_group_size(reverse) >= 256;
    answers[1] = get_kernel_preferred_work_group_size_multiple(reverse) == sub_group;
    answers[2] = get_kernel_sub_group_count_for_ndrange(tiles, reverse) == (12 + sub_group - 1) / sub_group;
}
