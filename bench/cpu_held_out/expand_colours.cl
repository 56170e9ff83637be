// Expands RGB565 pixels, whose bytes are swapped, to RGBA with eight bits each. A work-item has a row.
kernel void expand_colours(global uchar *out, global const uchar *in, int width, uint opacity) {
    size_t row = get_global_id(0) * width;
    for (int x = 0; x < width / 8; x++) {
        ushort8 pixels = as_ushort8(vload16(x, in + 2 * row).s1032547698badcfe);
        ushort8 red = pixels >> (ushort)11, green = pixels >> (ushort)5 & (ushort)63, blue = pixels & (ushort)31;
        red = red << (ushort)3 | red >> (ushort)2;
        green = green << (ushort)2 | green >> (ushort)4;
        blue = blue << (ushort)3 | blue >> (ushort)2;
        uint8 words = upsample(blue | (ushort)(opacity << 8), red | green << (ushort)8);
        vstore16(as_uchar16(words.lo), 2 * x, out + 4 * row);
        vstore16(as_uchar16(words.hi), 2 * x + 1, out + 4 * row);
    }
}
