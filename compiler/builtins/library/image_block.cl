// A sub-group's block of an image: one unconverted word for each work-item, from a column that is given in bytes.

#include "image.h"

static int row_bytes(Image image) { return size_along(image, 0) * texel_bytes(image); }
static int own_column(int x) { return x + 4 * (int)get_sub_group_local_id(); }

// Outside the image, the texels at its edge repeat.
uint __weft_image_block_read(Image image, int x, int y) {
    global uchar *row = texel_address(image, 0, clamp(y, 0, size_along(image, 1) - 1), 0);
    int column = own_column(x), width = row_bytes(image), texel = texel_bytes(image);
    if (column >= 0 && column <= width - 4) return as_uint(vload4(0, row + column));
    uint word = 0;
    for (int byte = 0; byte < 4; byte++) {
        int within = (column + byte) & (texel - 1);
        word |= (uint)row[clamp(column + byte - within, 0, width - texel) + within] << 8 * byte;
    }
    return word;
}

// Outside the image, nothing is written.
void __weft_image_block_write(Image image, int x, int y, uint word) {
    int column = own_column(x), width = row_bytes(image);
    if (column < 0 || !is_inside(image, 1, y)) return;
    global uchar *place = texel_address(image, 0, y, 0) + column;
    if (column <= width - 4) {
        *(global uint *)place = word;
        return;
    }
    for (int byte = 0; byte < width - column; byte++) place[byte] = word >> 8 * byte;
}
