// Each iteration stores two vectors of bytes, or one with a gap after it. The first output ends at an unmapped page.
//! uchar in[16 * 12] = i * 37
//! uchar digits[32 * 12] = 0
//! uchar sparse[8 * 23] = 9
//! run hexadecimal(digits, in, int(12))
//! expect digits = ((i % 2 ? in[i / 2] % 16 : in[i / 2] / 16) < 10 ? 48 : 87) + (i % 2 ? in[i / 2] % 16 : in[i / 2] / 16)
//! run gaps(sparse, in, int(23))
//! expect sparse = i % 8 < 4 ? in[i / 8 * 4 + 3 - i % 4] + 1 : 9

kernel void hexadecimal(global uchar16 *out, global const uchar16 *in, int n) {
    const uchar16 digits = (uchar16)('0', '1', '2', '3', '4', '5', '6', '7', '8', '9', 'a', 'b', 'c', 'd', 'e', 'f');
    for (int i = 0; i < n; i++) {
        uchar16 high = shuffle(digits, in[i] >> 4), low = shuffle(digits, in[i]), first, second;
        first.even = high.lo, first.odd = low.lo, second.even = high.hi, second.odd = low.hi;
        out[2 * i] = first, out[2 * i + 1] = second;
    }
}

kernel void gaps(global uchar4 *out, global const uchar4 *in, int n) {
    for (int i = 0; i < n; i++) out[2 * i] = in[i].wzyx + (uchar)1;
}
