// A sub-group's block of an image: one unconverted integer of `size` bytes for each work-item, from a column that is
// given in bytes. The size is a constant once these are inlined.

#include "image.h"

static int row_bytes(Image image) { return size_along(image, 0) * texel_bytes(image); }
static int own_column(int x, int size) { return x + size * (int)get_sub_group_local_id(); }

APART ulong __weft_image_load_bytes(Image image, int column, int y, int size) {
    global uchar *place = texel_address(image, 0, y, 0) + column;
    if (size == 1) return *place;
    if (size == 2) return as_ushort(vload2(0, place));
    return size == 4 ? as_uint(vload4(0, place)) : as_ulong(vload8(0, place));
}

// A block that is written starts at a multiple of four bytes.
APART void __weft_image_store_bytes(Image image, int column, int y, int size, ulong bits) {
    global uchar *place = texel_address(image, 0, y, 0) + column;
    if (size == 1) *place = bits;
    else if (size == 2) *(global ushort *)place = bits;
    else if (size == 4) *(global uint *)place = bits;
    else vstore2(as_uint2(bits), 0, (global uint *)place);
}

// Outside the image, the texels at its edge repeat.
ulong __weft_image_block_read(Image image, int x, int y, int size) {
    int row = clamp(y, 0, size_along(image, 1) - 1);
    int column = own_column(x, size), width = row_bytes(image), texel = texel_bytes(image);
    if (column >= 0 && column <= width - size) return __weft_image_load_bytes(image, column, row, size);
    ulong bits = 0;
    for (int byte = 0; byte < size; byte++) {
        int within = (column + byte) & (texel - 1);
        bits |= __weft_image_load_bytes(image, clamp(column + byte - within, 0, width - texel) + within, row, 1) << 8 * byte;
    }
    return bits;
}

// Outside the image, nothing is written.
void __weft_image_block_write(Image image, int x, int y, int size, ulong bits) {
    int column = own_column(x, size), width = row_bytes(image);
    if (!is_inside(image, 1, y)) return;
    if (column >= 0 && column <= width - size) {
        __weft_image_store_bytes(image, column, y, size, bits);
        return;
    }
    for (int byte = 0; byte < size; byte++) {
        if (column + byte >= 0 && column + byte < width) __weft_image_store_bytes(image, column + byte, y, 1, bits >> 8 * byte);
    }
}
