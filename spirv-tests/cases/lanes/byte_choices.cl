// Comparisons of bytes: with thresholds within and beyond any narrow type, under a branch, and in a loop.
//! char text[1100] = i * 7 + i / 256
//! uchar in[3000] = i * i * 13 / 3 + i
//! char upper[1000] = 1
//! uchar some[1000] = 1
//! uchar all[1000] = 1
//! uchar none[1000] = 1
//! char peaks[1000] = 1
//! uchar grey[1000] = 1
//! run to_upper(text, upper) global 1000 times 3
//! run threshold(in, some, int(100)) global 1000 times 3
//! run threshold(in, all, int(-65436)) global 1000 times 3
//! run threshold(in, none, int(65636)) global 1000 times 3
//! run peak(text, peaks, int(3)) global 1000 times 3
//! run to_grey(in, grey) global 1000 times 3
//! expect upper = text[i] >= 97 && text[i] <= 122 ? text[i] - 32 : 1
//! expect some = in[i] > 100 ? 255 : 0
//! expect all = 255
//! expect none = 0
//! expect peaks = max(text[i], max(text[i + 30], text[i + 60]))
//! expect grey = (54 * in[3 * i] + 183 * in[3 * i + 1] + 19 * in[3 * i + 2] + 128) >> 8

kernel void to_upper(global const char *text, global char *out) {
    size_t i = get_global_id(0);
    if (text[i] >= 'a' && text[i] <= 'z') out[i] = text[i] - 32;
}

kernel void threshold(global const uchar *in, global uchar *out, int limit) {
    size_t i = get_global_id(0);
    out[i] = in[i] > limit ? 255 : 0;
}

kernel void peak(global const char *in, global char *out, int frames) {
    char highest = CHAR_MIN;
    for (int frame = 0; frame < frames; frame++) highest = max(highest, in[get_global_id(0) + 30 * frame]);
    out[get_global_id(0)] = highest;
}

kernel void to_grey(global const uchar *rgb, global uchar *out) {
    size_t i = get_global_id(0);
    out[i] = (54 * rgb[3 * i] + 183 * rgb[3 * i + 1] + 19 * rgb[3 * i + 2] + 128) >> 8;
}
