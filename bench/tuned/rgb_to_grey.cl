kernel void rgb_to_grey(global uchar *grey, global const uchar *rgb, int pixels) {
    int i = get_group_id(0) * get_local_size(0) + get_local_id(0);
    if (i < pixels) grey[i] = (77 * rgb[3 * i] + 150 * rgb[3 * i + 1] + 29 * rgb[3 * i + 2]) >> 8;
}
