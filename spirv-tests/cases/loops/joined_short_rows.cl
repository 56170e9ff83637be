// Two rows of four bytes, which lie apart, fill only half of a register of sixteen lanes. The other half stores nothing.
//! uchar out[64] = 99
//! run rows(out) global 1, 4
//! expect out = i < 40 && i % 10 < 4 ? i / 10 : 99

kernel void rows(global uchar *out) {
    vstore4((uchar4)((uchar)get_global_id(1)), 0, out + (long)get_global_id(1) * 10);
}
