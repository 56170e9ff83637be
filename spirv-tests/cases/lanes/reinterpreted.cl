// Vectors that are read as others with larger or smaller lanes: straight from memory, at odd addresses, and in between.
//! uchar in[1281] = i * 37 % 251
//! uchar out[3841] = 0
//! run pieces(out, in, int(80)) global 2 local 1
//! expect out = i == 0 ? 0
//!     : i < 1281 ? (i % 2 ? in[i + 1] : in[i - 1])
//!     : i < 2561 ? in[i - 1281 ^ 3] ^ 1
//!     : (i - 2561) % 8 == 0 ? 0 : in[i - 2562] | 2

kernel void pieces(global uchar *out, global const uchar *in, int count) {
    for (int i = get_global_id(0) * count / 2; i < (get_global_id(0) + 1) * count / 2; i++) {
        ushort8 shorts = as_ushort8(vload16(i, in + 1));
        vstore16(as_uchar16(rotate(shorts, (ushort8)8)), i, out + 1);

        uchar16 bytes = vload16(i, in);
        uint4 words = as_uint4(bytes ^ (uchar)1);
        vstore16(as_uchar16(words).s32107654ba98fedc, i, out + 1281);

        float4 floats = as_float4(bytes | (uchar)2);
        vstore16(as_uchar16(as_ulong2(floats) << 8), i, out + 2561);
    }
}
