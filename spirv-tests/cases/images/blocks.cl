// Blocks of each width are read from an image, partly beyond its edges, and written to another.
// Clang 15 lacks some of these functions.
//! producers source
//! needs cl_intel_subgroups_char cl_intel_subgroups_short cl_intel_subgroups_long
//! image from[8, 4] rgba uchar = i
//! image to[8, 4] rgba uchar = 255
//! uint edge[8]
//! run copy(from, to, edge) global 8 local 8
//! expect to = i < 8 ? i + 1 : i < 32 ? 255 : i < 36 ? 255 : i < 52 ? i - 2 : i < 64 ? 255 : i < 68 ? 255 : i < 96 ? i - 4 : i < 100 ? i : i - 4
//! expect edge = 0x63626160 + 0x04040404 * max(i - 2, 0)

__attribute__((intel_reqd_sub_group_size(8)))
kernel void copy(read_only image2d_t from, write_only image2d_t to, global uint *edge) {
    intel_sub_group_block_write_uc(to, (int2)(0, 0), intel_sub_group_block_read_uc(from, (int2)(1, 0)));
    intel_sub_group_block_write_us(to, (int2)(4, 1), intel_sub_group_block_read_us(from, (int2)(2, 1)));
    ulong2 rows = intel_sub_group_block_read_ul2(from, (int2)(0, 2));
    intel_sub_group_block_write_ul(to, (int2)(4, 2), rows.x);
    intel_sub_group_block_write_ul2(to, (int2)(-4, 3), intel_sub_group_block_read_ul2(from, (int2)(-8, 3)));
    edge[get_global_id(0)] = intel_sub_group_block_read(from, (int2)(-8, 9));
}
