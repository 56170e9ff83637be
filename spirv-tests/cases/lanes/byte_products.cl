// Products that stay in bytes, and pixels whose last channel nobody reads, up to the very end of their buffer.
//! uchar a[1024] = i * 37 + 5
//! uchar b[1024] = i * 11 + 200
//! uchar products[1024]
//! uchar packed[768]
//! run multiply(products, a, b) global 64
//! run drop_alpha(packed, a) global 64
//! expect products = ((a[i] ^ b[i]) * b[i] + a[i] * 17) % 256
//! expect packed = a[i / 3 * 4 + i % 3]

kernel void multiply(global uchar16 *out, global const uchar16 *a, global const uchar16 *b) {
    size_t i = get_global_id(0);
    out[i] = (a[i] ^ b[i]) * b[i] + a[i] * (uchar)17;
}

kernel void drop_alpha(global uchar *out, global const uchar16 *in) {
    size_t i = get_global_id(0);
    vstore8(in[i].s01245689, 0, out + 12 * i);
    vstore4(in[i].sacde, 0, out + 12 * i + 8);
}
