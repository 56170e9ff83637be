// Strided accesses to the first and the last fields of records, in buffers that start and end at an inaccessible page.
// The gaps after the last element and before the first must not be touched.
//! uchar bytes[65536] = i % 251
//! ushort shorts[32768] = i
//! uint words[16384] = i
//! ulong longs[8192] = i
//! ulong out[512]
//! run ends_uchar(bytes, out) global 64 times 2
//! expect out = bytes[65535 - (63 - i / 8) * (i % 8 * 2 + 2)] + bytes[i / 8 * (i % 8 * 2 + 1)]
//! run ends_ushort(shorts, out) global 64 times 2
//! expect out = 32767 - (63 - i / 8) * (i % 8 * 2 + 2) + i / 8 * (i % 8 * 2 + 1)
//! run ends_uint(words, out) global 64 times 2
//! expect out = 16383 - (63 - i / 8) * (i % 8 * 2 + 2) + i / 8 * (i % 8 * 2 + 1)
//! run ends_ulong(longs, out) global 64 times 2
//! expect out = 8191 - (63 - i / 8) * (i % 8 * 2 + 2) + i / 8 * (i % 8 * 2 + 1)
//! uint sums[192]
//! run last_fields(words, bytes, sums) global 64 times 2
//! expect sums = 4 * (16380 - (63 - i / 3) * 16) + 6, 3 * (16381 - (63 - i / 3) * 12) + 3,
//!   sum(k, 0, 3, bytes[65533 - (63 - i / 3) * 12 + k] + bytes[65533 - (63 - i / 3) * 11 + k])
//! run write_last_fields(words) global 64 times 2
//! expect words = i >= 16384 - 64 * 16 && i % 16 >= 12 ? 7 : i

#define LAST(STRIDE) (65536 / sizeof *in - 1 - 63 * (STRIDE) + id * (STRIDE))
#define BOTH(N) out[id * 8 + N] = (ulong)in[LAST(2 * N + 2)] + in[id * (2 * N + 1)];
#define ENDS(TYPE)                                                   \
    kernel void ends_##TYPE(global TYPE *in, global ulong *out) {    \
        size_t id = get_global_id(0);                                \
        BOTH(0) BOTH(1) BOTH(2) BOTH(3) BOTH(4) BOTH(5) BOTH(6) BOTH(7) \
    }
ENDS(uchar)
ENDS(ushort)
ENDS(uint)
ENDS(ulong)

kernel void last_fields(global uint *words, global uchar *bytes, global uint *sums) {
    size_t id = get_global_id(0);
    uint4 four = vload4(0, words + 16380 - 63 * 16 + id * 16);
    sums[3 * id] = four.x + four.y + four.z + four.w;
    uint3 three = vload3(0, words + 16381 - 63 * 12 + id * 12);
    sums[3 * id + 1] = three.x + three.y + three.z;
    three = convert_uint3(vload3(0, bytes + 65533 - 63 * 12 + id * 12)) +
            convert_uint3(vload3(0, bytes + 65533 - 63 * 11 + id * 11));
    sums[3 * id + 2] = three.x + three.y + three.z;
}

kernel void write_last_fields(global uint *words) {
    vstore4((uint4)7, 0, words + 16380 - 63 * 16 + get_global_id(0) * 16);
}
