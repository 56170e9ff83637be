// Blocks of each width go from global memory through local memory and back, with their rows in reverse.
// Clang 15 lacks some of these functions.
//! producers source
//! needs cl_intel_subgroups_char cl_intel_subgroups_short cl_intel_subgroups_long cl_intel_subgroup_local_block_io
//! uchar bytes[256] = i * 7
//! ushort shorts[256] = i * 251
//! uint words[256] = i * 16777259
//! ulong longs[256] = i * 72057594037927931
//! run flip(bytes, shorts, words, longs) global 16 local 16
//! expect bytes = bytes[i ^ 120]
//! expect shorts = shorts[i ^ 120]
//! expect words = i < 128 ? words[i ^ 56] : words[i]
//! expect longs = i < 32 ? longs[i ^ 8] : longs[i]

#define FLIP(type, suffix, rows, reversed, data)                                                                       \
    local type data##_tile[2][8 * rows] __attribute__((aligned(16)));                                                  \
    type##rows data##_block = intel_sub_group_block_read_##suffix##rows(data + own * 8 * rows);                        \
    intel_sub_group_block_write_##suffix##rows(data##_tile[own], data##_block.reversed);                               \
    sub_group_barrier(CLK_LOCAL_MEM_FENCE);                                                                            \
    data##_block = intel_sub_group_block_read_##suffix##rows(data##_tile[own]);                                        \
    intel_sub_group_block_write_##suffix##rows(data + own * 8 * rows, data##_block);

__attribute__((intel_reqd_sub_group_size(8)))
kernel void flip(global uchar *bytes, global ushort *shorts, global uint *words, global ulong *longs) {
    uint own = get_sub_group_id();
    FLIP(uchar, uc, 16, sfedcba9876543210, bytes)
    FLIP(ushort, us, 16, sfedcba9876543210, shorts)
    FLIP(uint, ui, 8, s76543210, words)
    FLIP(ulong, ul, 2, yx, longs)
}
