// Work-items leave loops at different times and by different exits, and use what the loop left behind.
// At -O2 clang makes `freeze`, which llvm-spirv-15 cannot translate.
//! producers source clang-o0
//! int out[70] = -1
//! run counter_after_exit(out, int(50)) global 70
//! expect out = min(i, 50) * 7
//! run collatz(out) global 70
//! expect out = 0, 1, 7, 2, 5, 8, 16, 3, 19, 6, 14, 9, 9, 17, 17, 4, 12, 20, 20, 7, 7, 15, 15, 10, 23, 10, 111, 18, 18,
//!   18, 106, 5, 26, 13, 13, 21, 21, 21, 34, 8, 109, 8, 29, 16, 16, 16, 104, 11, 24, 24, 24, 11, 11, 112, 112, 19, 32,
//!   19, 32, 19, 19, 107, 107, 6, 27, 27, 27, 14, 14, 14
//! run nested(out) global 70 local 35
//! expect out = 1000, 1004, 1004, 1017, 48, 1026, 55, 1000, 1004, 1004, 1025, 1026, 55, 48, 1000, 1000, 1025, 1017,
//!   1017, 48, 52, 1000, 1004, 1004, 1017, 48, 1026, 18, 1000, 1004, 1004, 1025, 1026, 13, 48, 1000, 1000, 1025, 1017,
//!   1017, 48, 52, 1000, 1004, 1004, 1017, 48, 1026, 55, 1000, 1004, 1004, 1025, 1026, 55, 48, 1000, 1000, 1025, 1017,
//!   1017, 48, 52, 1000, 1004, 1004, 1017, 48, 1026, 14

kernel void counter_after_exit(global int *out, int limit) {
    int id = get_global_id(0), k = 0, scaled = 0;
    for (; k < limit; k++, scaled += 7)
        if (k == id) break;
    out[id] = scaled;
}

kernel void collatz(global int *out) {
    int steps = 0;
    for (uint n = get_global_id(0) + 1; n != 1; steps++) n = n % 2 ? 3 * n + 1 : n / 2;
    out[get_global_id(0)] = steps;
}

kernel void nested(global int *out) {
    int id = get_global_id(0), total = 0;
    for (int a = 0; a < id % 7; a++) {
        if ((a + id) % 3 == 0) continue;
        for (int b = a; b < 6; b++) {
            total += a * b + 1;
            if (total % 11 == 5) break;
            if (total > 40 + id % 5) goto done;
            if (a == 4 && id % 2) return;
        }
        total ^= 1;
    }
    total += 1000;
done:
    out[id] = total;
}
