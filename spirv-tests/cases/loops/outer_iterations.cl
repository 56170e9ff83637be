// Outer loops with stores in their inner loops, and loops whose accesses move at different speeds. In each pair the first
// may run in lanes, and the second is one element too close.
//! int apart[40 * 20] = 0
//! int touching[40 * 20] = 0
//! int columns[20 * 8 + 40] = 0
//! int mirrored[70 * 200] = i % 200
//! int scaled[70 * 200] = 1
//! run rows(apart, touching, int(39))
//! expect apart = i < 780 ? i / 20 + 1 : 0
//! expect touching = i > 780 ? 0 : i == 780 ? 39 : i > 0 && i % 20 == 0 ? 2 * (i / 20) + 1 : i / 20 + 1
//! run narrow_columns(columns, int(40))
//! expect columns = i >= 192 ? 0 : i < 32 ? i / 8 + 1 : i < 160 ? 5 : 24 - i / 8
//! run speeds(mirrored, scaled, int(64)) global 70
//! expect mirrored = i % 200 >= 64 ? i % 200 : 2 * (i % 200) > 100 + i / 200 ? i % 200 : 100 + i / 200 - i % 200
//! expect scaled = i % 200 >= 64 ? 1 : i % 200 > i / 200 ? 3 : 2

kernel void rows(global int *apart, global int *touching, int n) {
    for (int y = 0; y < n; y++)
        for (int x = 0; x < 20; x++) apart[y * 20 + x] += y + 1;
    for (int y = 0; y < n; y++)
        for (int x = 0; x <= 20; x++) touching[y * 20 + x] += y + 1;
}

kernel void narrow_columns(global int *a, int n) {
    for (int x = 0; x < n; x++)
        for (int y = 0; y < 20; y++) a[y * 8 + x]++;
}

// Each work-item has a distance of its own.
kernel void speeds(global int *mirrored, global int *scaled, int n) {
    int id = get_global_id(0), row = id * 200;
    for (int i = 0; i < n; i++) mirrored[row + i] = mirrored[row + 100 + id - i];
    for (int i = 0; i < n; i++) scaled[row + i] += scaled[row + id];
}
