// Each iteration reads what one a distance before it wrote, or what one after it will write. Each work-item has a row
// and a distance of its own, so both sides of the boundary at which iterations may share a vector are met.
//! int ahead[70 * 300] = 0
//! int behind[70 * 300] = i % 300
//! int fixed[3 * 200] = 0
//! int in_place[300] = i
//! int shifted[300] = 0
//! int keys[100] = i * 7 % 10
//! int last[11] = -1
//! run distances(ahead, behind, int(200)) global 70
//! expect ahead = i % 300 < 200 + i / 300 + 1 ? i % 300 / (i / 300 + 1) : 0
//! expect behind = i % 300 < 200 ? i % 300 + i / 300 + 1 : i % 300
//! run constant_distances(fixed, int(150))
//! expect fixed = i < 200 ? (i < 153 ? i / 3 : 0) : i < 400 ? (i < 358 ? (i - 200) / 8 : 0) : i < 567 ? (i - 400) / 17 : 0
//! run increment(in_place, in_place, int(0), int(299))
//! expect in_place = i < 299 ? i + 1 : i
//! run increment(shifted, shifted, int(2), int(298))
//! expect shifted = i / 2
//! run last_writer(last, keys, int(100))
//! expect last = i == 10 ? 99 : 90 + i * 3 % 10

kernel void distances(global int *ahead, global int *behind, int n) {
    int distance = get_global_id(0) + 1, row = get_global_id(0) * 300;
    for (int i = row; i < row + n; i++) ahead[i + distance] = ahead[i] + 1;
    for (int i = row; i < row + n; i++) behind[i] = behind[i + distance];
}

kernel void constant_distances(global int *a, int n) {
    for (int i = 0; i < n; i++) a[i + 3] = a[i] + 1;
    for (int i = 200; i < 200 + n; i++) a[i + 8] = a[i] + 1;
    for (int i = 400; i < 400 + n; i++) a[i + 17] = a[i] + 1;
}

kernel void increment(global int *to, global const int *from, int distance, int n) {
    for (int i = 0; i < n; i++) to[i + distance] = from[i] + 1;
}

kernel void last_writer(global int *last, global const int *keys, int n) {
    for (int i = 0; i < n; i++) last[keys[i]] = i;
    for (int i = 0; i < n; i++) last[10 + keys[i] / 10] = i;
}
