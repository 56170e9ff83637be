// A `shuffle` whose table is loaded, and the same for all work-items.
//! uchar tables[32] = i * 37 + 11
//! uchar in[1600] = i * 5
//! uchar out[1600]
//! run nibbles(out, in, tables) global 100
//! expect out = ((i * 5 % 16 * 37 + 11) ^ ((i * 5 % 256 / 16 + 16) * 37 + 11)) % 256

kernel void nibbles(global uchar16 *out, global const uchar16 *in, global const uchar16 *tables) {
    uchar16 x = in[get_global_id(0)];
    out[get_global_id(0)] = shuffle(tables[0], x) ^ shuffle(tables[1], x >> (uchar)4);
}
