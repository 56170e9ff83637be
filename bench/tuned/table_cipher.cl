// Ten rounds in the manner of AES, with one table in local memory.
#define MIX(a, b, c, d) \
    (t[a & 255] ^ rotate(t[(b >> 8) & 255], 8u) ^ rotate(t[(c >> 16) & 255], 16u) ^ rotate(t[d >> 24], 24u))
kernel void table_cipher(global uint4 *out, global const uint4 *in, global const uint *table, constant uint4 *key) {
    local uint t[256];
    t[get_local_id(0)] = table[get_local_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    uint4 s = in[get_global_id(0)];
    for (int round = 0; round < 10; round++)
        s = key[round] ^ (uint4)(MIX(s.x, s.y, s.z, s.w), MIX(s.y, s.z, s.w, s.x), MIX(s.z, s.w, s.x, s.y),
                                 MIX(s.w, s.x, s.y, s.z));
    out[get_global_id(0)] = s;
}
