// Loops whose limit is their start plus a constant or an argument. Where that sum wraps, they make no iteration.
// At -O2 clang sums the counter in closed form, with 33-bit integers that SPIR-V lacks.
//! producers source clang-o0
//! uint out[400] = 7
//! run windows(out, uint(4294967250), uint(2)) global 80
//! expect out = i < 80 ? (i >= 42 && i < 46 ? 0 : 4 * (4294967250 + i) + 6)
//!     : i < 160 ? (i - 80 < 2 ? 0 : 4 * (i - 80) - 2)
//!     : i < 240 ? (i - 160 < 3 ? 0 : 3 * (i - 160) - 3)
//!     : i < 320 ? (i - 240 >= 40 && i - 240 < 46 ? 0 : 3 * (4294967250 + i - 240) + 6)
//!     : sum(k, 0, 80, k >= i - 322 && k <= i - 318 ? k : 0)

kernel void windows(global uint *out, uint start, uint radius) {
    uint id = get_global_id(0), first = start + id, sums[5] = {0};
    for (uint x = first; x < first + 4; x++) sums[0] += x;
    for (uint x = id - radius; x < id + radius; x++) sums[1] += x;
    for (uint x = id; x > id - 3; x--) sums[2] += x;
    for (uint x = first; x < first + 6; x += 2) sums[3] += x;
    for (int x = max((int)(id - radius), 0); x <= min((int)(id + radius), 79); x++) sums[4] += x;
    for (int k = 0; k < 5; k++) out[80 * k + id] = sums[k];
}
