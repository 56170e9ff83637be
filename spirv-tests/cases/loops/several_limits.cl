// Loops that any of several counters can end. Each work-item meets another limit first.
//! int x[400] = i * 3 + 1
//! int out[12 * 3] = -1
//! run limits(out, x, int(130), int(97)) global 12
//! expect out = 0, 1597, 14162, 442, 21504, 14162, 1751, 40544, 14162, 3927, 58717, 14162, 6970, 76023, 14162, 10880,
//!   92462, 14162, 15657, 108034, 15657, 21301, 108344, 21301, 25415, 108344, 27812, 25415, 108344, 35190, 25415,
//!   108344, 43435, 25415, 108344, 52547

kernel void limits(global int *out, global const int *x, int n, int room) {
    int id = get_global_id(0), end = 17 * id, sum = 0, i, j;
    out += 3 * id;
    for (i = 0; i < end && i < n; i++) sum += x[i];
    out[0] = sum + i;
    for (i = 0, j = 399, sum = 0; i <= end; i++, j -= 2) {
        sum += x[i];
        if (j < 2 * room) break;
        sum += x[j];
    }
    out[1] = sum + i + j;
    // This one goes on while either test holds.
    for (i = 0, sum = 0; i < end || i < room; i++) sum += x[i];
    out[2] = sum + i;
}
