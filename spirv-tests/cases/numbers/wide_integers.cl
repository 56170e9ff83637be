//! ulong in[35] = (i + 1) * 0x9E3779B97F4A7C15
//! ulong out[175]
//! run wide(in, out) global 35
//! expect out = in[i / 5] * 0x100000001B3, in[i / 5] * 0x123456789ABCDEF >> 64, long(in[i / 5]) >> i / 5 * 3 % 64,
//!   in[i / 5] % 1000003, long(in[i / 5]) / (i / 5 + 1)

kernel void wide(global ulong *in, global ulong *out) {
    int id = get_global_id(0);
    ulong x = in[id];
    out += id * 5;
    out[0] = x * 0x100000001B3;
    out[1] = mul_hi(x, 0x123456789ABCDEFul);
    out[2] = (long)x >> id * 3;
    out[3] = x % 1000003;
    out[4] = (long)x / (id + 1);
}
