// Loops that carry more vectors than there are registers. In the second kernel, work-items leave at different times.
//! uint keys[48] = i * 2654435761
//! ulong out[70] = 0
//! int x[70 * 5] = i % 11 - 5
//! int sums[70] = 0
//! run rounds(out, keys, int(7)) global 70
//! expect out = 28151, 17454, 10589, 64708, 18013, 1485, 25091, 12409, 6631, 53224, 13479, 12226, 1047, 31439, 40850,
//!   30756, 64458, 55761, 30491, 1480, 23004, 47643, 11912, 27360, 17697, 61858, 1972, 11573, 16272, 45674, 55774,
//!   62037, 43856, 7443, 46218, 16481, 37550, 52348, 43065, 26766, 10727, 20325, 40354, 63481, 24933, 26162, 64819,
//!   48899, 62041, 14487, 42691, 28650, 46129, 52971, 5402, 5779, 29116, 58411, 2475, 28222, 42840, 27000, 64224,
//!   29305, 33554, 53960, 61410, 47623, 49220, 37801
//! run many_sums(sums, x, keys) global 70
//! expect sums = 0, 40542, 53039, 1526, 53039, 10970, 0, 12496, 26519, 12496, 0, 54565, 0, 14022, 0, 53039, 12496,
//!   39016, 0, 51513, 39016, 64009, 54565, 53039, 0, 53039, 12496, 39016, 37490, 1526, 0, 24993, 51513, 14022, 14022,
//!   51513, 0, 26519, 24993, 24993, 26519, 0, 0, 64009, 28045, 0, 39016, 14022, 0, 0, 37490, 40542, 51513, 64009, 0,
//!   1526, 40542, 51513, 28045, 12496, 0, 39016, 14022, 26519, 10970, 26519, 0, 40542, 53039, 1526

kernel void rounds(global ulong *out, global const uint *keys, int n) {
    ulong state[25], digest = 0;
    for (int i = 0; i < 25; i++) state[i] = get_global_id(0) * 31 + i;
    for (int round = 0; round < n; round++)
        for (int i = 0; i < 25; i++) state[i] = rotate(state[i] + keys[round], 17ul) ^ state[(i + 7) % 25];
    for (int i = 0; i < 25; i++) digest = digest * 33 + state[i];
    out[get_global_id(0)] = digest & 0xffff;
}

kernel void many_sums(global int *out, global const int *x, global const uint *keys) {
    uint id = get_global_id(0), sums[48] = {0}, digest = 0;
    for (int k = 0; k < id % 6; k++)
        for (int i = 0; i < 48; i++) sums[i] += x[70 * k + id] * keys[i];
    for (int i = 0; i < 48; i++) digest = digest * 33 + sums[i];
    out[id] = digest >> 16;
}
