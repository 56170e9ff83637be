// A call under a mask, in a divergent loop, to a function that diverges itself.
//! int out[41] = -1
//! run call(out) global 41
//! expect out = i % 3 ? sum(k, 0, i % 6, (i + k) / 4) : -1

__attribute__((noinline)) int quarter(int n) {
    for (int k = 0;; k++)
        if (4 * k + 4 > n) return k;
}

__attribute__((noinline)) void store(global int *to, int value) { *to = value; }

kernel void call(global int *out) {
    int id = get_global_id(0), total = 0;
    if (id % 3 == 0) return;
    for (int k = 0; k < id % 6; k++) total += quarter(id + k);
    store(out + id, total);
}
