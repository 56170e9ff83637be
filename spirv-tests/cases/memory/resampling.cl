// Indices that rise or fall by an eighth of an element to five elements from one work-item to the next, and that end at
// either end of the buffer. Each row of the range has a speed of its own.
//! int words[320] = i * 3
//! ushort shorts[320] = i * 201
//! uchar bytes[384] after guard = i * 7 % 256
//! int rising[40 * 64] = 0
//! int falling[40 * 64] = 0
//! int wrapping[40 * 64] = 0
//! run resample(rising, falling, wrapping, words, shorts, bytes) global 64, 40
//! expect rising = words[i % 64 * (i / 64 + 1) / 8] + bytes[i % 64 * (i / 64 + 1) / 8] + bytes[i % 64 * (i / 64 + 1) / 8 + 1]
//! expect falling = words[319 - i % 64 * (i / 64 + 1) / 8] + shorts[319 - i % 64 * (i / 64 + 1) / 8]
//! expect wrapping = i % 64 % 13 == 12 ? 0 : words[(i % 64 * (i / 64 + 1) / 8 + 315) % 320]
//! uchar records[512] = i % 251
//! int odd[256] = 0
//! run unaligned(odd, records) global 256
//! expect odd = records[i / 3 * 4 + 1] + 256 * records[i / 3 * 4 + 2]

typedef struct __attribute__((packed)) { uchar tag; ushort value; uchar padding; } Record;

kernel void unaligned(global int *out, global const Record *in) {
    int i = get_global_id(0);
    out[i] = in[i / 3].value;
}

kernel void resample(global int *rising, global int *falling, global int *wrapping, global const int *words,
                     global const ushort *shorts, global const uchar *bytes) {
    int x = get_global_id(0), y = get_global_id(1), at = x * (y + 1) / 8;
    rising[y * 64 + x] = words[at] + bytes[at] + bytes[at + 1];
    falling[y * 64 + x] = words[319 - at] + shorts[319 - (int)(x * 0.125f * (y + 1))];
    if (x % 13 != 12) wrapping[y * 64 + x] = words[(at + 315) % 320];
}
