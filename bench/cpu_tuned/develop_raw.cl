// Unpacks a camera's 12-bit samples, two in three bytes, then takes off the black level and balances the white.
// A work-item has a row of the colour mosaic, in which two gains alternate. A gain of 1 is 4096.
kernel void develop_raw(global ushort *out, global const uchar *packed, constant ushort2 *gains, int width, int black) {
    size_t row = get_global_id(0);
    global const uchar *source = packed + row * width * 3 / 2;
    ushort2 pair = gains[row & 1];
    uint8 gain = convert_uint8((ushort8)(pair, pair, pair, pair));
    for (int x = 0; x < width; x += 8, source += 12) {
        uchar16 bytes = vload16(0, source);
        ushort8 pairs = as_ushort8(shuffle(bytes, (uchar16)(0, 1, 1, 2, 3, 4, 4, 5, 6, 7, 7, 8, 9, 10, 10, 11)));
        ushort8 samples = (pairs >> (ushort8)(0, 4, 0, 4, 0, 4, 0, 4)) & (ushort)0xfff;
        uint8 balanced = convert_uint8(sub_sat(samples, (ushort8)black)) * gain >> 8;
        vstore8(convert_ushort8_sat(balanced), 0, out + row * width + x);
    }
}
