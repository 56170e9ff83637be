// Lays an RGBA picture over a BGRA one, four pixels at a time. A work-item has a row.
kernel void blend_over(global uchar *out, global const uchar *top, global const uchar *bottom, int width) {
    size_t row = get_global_id(0) * width * 4;
    for (int x = 0; x < width / 4; x++) {
        uchar16 over = vload16(x, top + row).s21036547a98bedcf, under = vload16(x, bottom + row);
        uchar16 opacity = over.s33337777bbbbffff;
        if (all(opacity == (uchar16)0)) {
            vstore16(under, x, out + row);
            continue;
        }
        ushort16 alpha = convert_ushort16(opacity);
        ushort16 sum = convert_ushort16(over) * alpha + convert_ushort16(under) * ((ushort)255 - alpha) + (ushort)128;
        vstore16(convert_uchar16_sat((sum + (sum >> 8)) >> 8), x, out + row);
    }
}
