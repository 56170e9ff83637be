// Indices that repeat a pattern, in phase and out of it, and up to both ends of their buffers. Row `y` shifts them by `y - 4`,
// so that the first rows also divide negative numbers.
//! int words[128] after guard = i * 3
//! uchar bytes[128] = i * 7 % 256
//! int loaded[9 * 96] = 0
//! int stored[9 * 256] = -1
//! run shifted(loaded, stored, words, bytes) global 96, 9
//! expect loaded = words[(i % 96 + i / 96 - 4) / 2 + 2] + 1000 * bytes[(i % 96 + i / 96 - 4) / 4 * 2 + 78]
//!   + 1000000 * words[(i % 96 + i / 96) ^ 3]
//! expect stored = i % 8 < 4 && i % 256 / 8 * 4 + i % 4 >= i / 256 && i % 256 / 8 * 4 + i % 4 < i / 256 + 96
//!   ? i % 256 / 8 * 4 + i % 4 - i / 256 : -1
//! short pairs[256] = i
//! short swapped[256] = 0
//! run exchange(swapped, pairs) global 128
//! expect swapped = i ^ 2

kernel void shifted(global int *loaded, global int *stored, global const int *words, global const uchar *bytes) {
    int x = get_global_id(0), y = get_global_id(1), at = x + y;
    loaded[y * 96 + x] = words[(at - 4) / 2 + 2] + 1000 * bytes[(at - 4) / 4 * 2 + 78] + 1000000 * words[at ^ 3];
    stored[y * 256 + (at >> 2 << 3 | (at & 3))] = x;
}

kernel void exchange(global short2 *out, global const short2 *in) {
    size_t i = get_global_id(0);
    out[i ^ 1] = in[i];
}
