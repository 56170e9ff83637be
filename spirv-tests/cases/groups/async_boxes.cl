// Rectangles and boxes are copied to local memory and out again, with a fence in place of a wait between.
// SPIR-V has no such copies, so clang's would not translate.
//! producers source
//! needs cl_khr_extended_async_copies
//! short in[240] = i
//! short flat[48] = -1
//! run rectangles(in, flat, int(3)) global 14 local 7
//! expect flat = i % 8 >= 5 ? -1 : 1 + i / 24 * 30 + i % 24 / 8 * 10 + i % 8
//! short deep[32] = -1
//! run box(in, deep) global 4, 2 local 4, 2
//! expect deep = i % 4 == 3 ? -1 : 12 + i / 8 * 50 + i % 8 / 4 * 10 + i % 4
//! run rectangles(deep, flat, int(0)) global 14 local 7
//! expect flat = i % 8 >= 5 ? -1 : 1 + i / 24 * 30 + i % 24 / 8 * 10 + i % 8
//! short moved[8] = -1
//! run shift(in, moved) global 7 local 7
//! expect moved = i + 3

kernel void rectangles(global const short *in, global short *out, int lines) {
    local short tile[20];
    size_t group = get_group_id(0);
    event_t done = async_work_group_copy_2D2D(tile, 2, in, 1 + 30 * group, sizeof(short), 5, lines, 10, 6, 0);
    async_work_group_copy_fence(CLK_LOCAL_MEM_FENCE);
    done = async_work_group_copy_2D2D(out, 24 * group, tile, 2, sizeof(short), 5, lines, 6, 8, done);
    wait_group_events(1, &done);
}

kernel void box(global const void *in, global short *out) {
    local short tile[24];
    event_t done = async_work_group_copy_3D3D(tile, 0, in, 12, sizeof(short), 3, 2, 4, 10, 50, 3, 6, 0);
    wait_group_events(1, &done);
    done = async_work_group_copy_3D3D(out, 0, tile, 0, sizeof(short), 3, 2, 4, 3, 6, 4, 8, 0);
    wait_group_events(1, &done);
}

// Where work-items share a copy out, each reads here what another has written.
kernel void shift(global const short *in, global short *out) {
    local short tile[11];
    event_t done = async_work_group_copy(tile, in, 11, 0);
    async_work_group_copy_fence(CLK_LOCAL_MEM_FENCE);
    done = async_work_group_copy(out, tile + 3, 8, done);
    wait_group_events(1, &done);
}
