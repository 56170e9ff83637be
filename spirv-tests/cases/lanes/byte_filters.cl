// Windows over bytes and shorts, in rows that are no multiple of a tile.
//! uchar in[2100] = i * i * 37 / 5 + i * 11
//! ushort deep[2100] = i * i * 977 + i
//! uchar least[1400] = 1
//! uchar mean[1400] = 1
//! uchar edges[1400] = 1
//! uint distances[1400] = 1
//! ushort blurred[1400] = 1
//! run erode(in, least, int(200)) global 200, 7 times 3
//! run box(in, mean, int(200)) global 200, 7 times 3
//! run gradient(in, edges, int(200)) global 200, 7 times 3
//! run block_distance(in, distances, int(100)) global 1400 times 3
//! run blur(deep, blurred) global 1400 times 3
//! expect least = min(min(min(in[i], in[i + 1]), min(in[i + 2], in[i + 3])),
//!   min(min(in[i + 200], in[i + 201]), min(in[i + 202], in[i + 203])))
//! expect mean = sum(k, 0, 9, in[i + k / 3 * 200 + k % 3]) / 9
//! expect edges = min(255, 2 * max(in[i + 2] - in[i], in[i] - in[i + 2]) + max(in[i + 400] - in[i], in[i] - in[i + 400]))
//! expect distances = sum(k, 0, 96, max(in[i + k / 16 * 100 + k % 16] - in[k], in[k] - in[i + k / 16 * 100 + k % 16]))
//! expect blurred = ushort(deep[i] + 2 * deep[i + 1] + deep[i + 2]) >> 2

kernel void erode(global const uchar *in, global uchar *out, int pitch) {
    int at = get_global_id(1) * pitch + get_global_id(0);
    uchar least = UCHAR_MAX;
    for (int k = 0; k < 8; k++) least = min(least, in[at + k / 4 * pitch + k % 4]);
    out[at] = least;
}

kernel void box(global const uchar *in, global uchar *out, int pitch) {
    int at = get_global_id(1) * pitch + get_global_id(0), total = 0;
    for (int k = 0; k < 9; k++) total += in[at + k / 3 * pitch + k % 3];
    out[at] = total / 9;
}

kernel void gradient(global const uchar *in, global uchar *out, int pitch) {
    int at = get_global_id(1) * pitch + get_global_id(0);
    out[at] = convert_uchar_sat(abs(2 * in[at + 2] - 2 * in[at]) + abs(in[at + 2 * pitch] - in[at]));
}

kernel void block_distance(global const uchar *in, global uint *out, int pitch) {
    uint total = 0;
    for (int y = 0; y < 6; y++)
        for (int x = 0; x < 16; x++) total += abs(in[get_global_id(0) + y * pitch + x] - in[16 * y + x]);
    out[get_global_id(0)] = total;
}

kernel void blur(global const ushort *in, global ushort *out) {
    size_t i = get_global_id(0);
    out[i] = (ushort)(in[i] + 2 * in[i + 1] + in[i + 2]) >> 2;
}
