kernel void crc32_table(global uint *out, global const uchar *data, constant uint *table, int length) {
    size_t start = get_global_id(0) * length;
    uint crc = ~0u;
    for (int i = 0; i < length; i++) crc = table[(crc ^ data[start + i]) & 0xff] ^ (crc >> 8);
    out[get_global_id(0)] = ~crc;
}
