// Every way to count a loop's iterations, with each count up to 69, and limits at the ends of their types' ranges.
//! int ones[80] = 1
//! int out[70 * 8] = -1
//! run counts(out, ones) global 70
//! expect out = i % 8 == 1 ? i / 8 + 1 : i % 8 == 3 ? (i / 8 + 2) / 3 : i % 8 == 4 ? max(i / 8, 1) : i / 8

kernel void counts(global int *out, global const int *ones) {
    int n = get_global_id(0), sums[8] = {0};
    for (int i = 0; i < n; i++) sums[0] += ones[i];
    for (int i = 0; i <= n; i++) sums[1] += ones[i];
    for (int i = n - 1; i >= 0; i--) sums[2] += ones[i];
    for (int i = 0; i < n; i += 3) sums[3] += ones[i];
    int i = 0;
    do sums[4] += ones[i]; while (++i < n);
    for (global const int *p = ones; p != ones + n; p++) sums[5] += *p;
    for (uint u = UINT_MAX - n; u < UINT_MAX; u++) sums[6] += ones[UINT_MAX - u];
    for (int j = INT_MAX - n; j < get_global_size(0) - 70 + INT_MAX; j++) sums[7] += ones[INT_MAX - j];
    for (int k = 0; k < 8; k++) out[n * 8 + k] = sums[k];
}
