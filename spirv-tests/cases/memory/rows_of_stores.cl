// Each work-item stores along a row of its own. No strip may pass the end of a row, whether that has a whole one or not.
//! int rows[1280] = -1
//! run fill(rows, int(37)) global 32
//! expect rows = i % 40 < 37 ? i / 40 + i % 40 * (i % 40 + 1) / 2 : -1
//! int stubs[1280] = -1
//! run fill(stubs, int(3)) global 29
//! expect stubs = i < 29 * 40 && i % 40 < 3 ? i / 40 + i % 40 * (i % 40 + 1) / 2 : -1

kernel void fill(global int *rows, int n) {
    int id = get_global_id(0), sum = id;
    for (int k = 0; k < n; k++) rows[id * 40 + k] = sum += k;
}
