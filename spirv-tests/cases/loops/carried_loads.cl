// Loops that load what the iteration before has stored or chosen, and others that only seem to.
//! int x[256] = i * i % 101 - 50
//! int sums[256] = 5
//! uchar bytes[256] = 5
//! int sometimes[256] = 1
//! int twice[256] = 1
//! int meddled[256] = 1
//! int untouched[32] after guard = 7
//! int at[5] = -1
//! int spoiled[256] = i * i % 101
//! run running_sums(sums, bytes, x, int(256))
//! expect sums = 5 + sum(k, 1, i + 1, x[k])
//! expect bytes = 5 + sum(k, 1, i + 1, x[k])
//! run skipping_stores(sometimes, int(256))
//! expect sometimes = i % 4 + 1
//! run overwriting(twice, int(256))
//! expect twice = i == 0 ? 1 : i % 8 + (i < 8)
//! run through_another_pointer(meddled, meddled, int(256))
//! expect meddled = i == 0 ? 1 : 1 + 3 * i
//! run never_entered(untouched, int(0))
//! expect untouched = 7
//! run best_index(at, spoiled, x, int(256))
//! expect at = 0, 212, 255, 192, -100000
//! int offers[32] = 5, -1, 0, 0, 5, -1, 0, 0, 5, -1, 0, 0, 5, -1, 0, 0, 3, 9, 0, 0, 3, 9, 0, 0, 3, 9, 0, 0, 3, 9, 0, 0
//! int best[16] = -1
//! run by_neighbours(best, offers, int(2))
//! expect best = 3, 9, 0, 0

kernel void running_sums(global int *sums, global uchar *bytes, global const int *x, int n) {
    for (int i = 1; i < n; i++) sums[i] = sums[i - 1] + x[i];
    for (int i = 1; i < n; i++) bytes[i] = bytes[i - 1] + x[i];
}

kernel void skipping_stores(global int *a, int n) {
    for (int i = 1; i < n; i++) {
        int next = a[i - 1] + 1;
        if (i % 4) a[i] = next;
    }
}

kernel void overwriting(global int *a, int n) {
    for (int i = 1; i < n; i++) {
        a[i] = a[i - 1] + 1;
        a[i & ~7] = i < 8;
    }
}

kernel void through_another_pointer(global int *a, global int *b, int n) {
    for (int i = 1; i < n; i++) {
        a[i] = a[i - 1] + 1;
        b[i] += 2;
    }
}

// The element before the first is in an unmapped page.
kernel void never_entered(global int *a, int n) {
    for (int i = 0; i < n; i++) a[i] = a[i - 1] + 1;
}

kernel void best_index(global int *out, global int *spoiled, global const int *x, int n) {
    int first = 0, last = 0, biased = 0, changed = 0, none = -100000;
    for (int i = 1; i < n; i++)
        if (abs(x[i] - 3) > abs(x[first] - 3)) first = i;
    for (int i = 1; i < n; i++)
        if (x[i] >= x[last]) last = i;
    for (int i = 1; i < n; i++)
        if (x[i] + 30 > x[biased] + 10) biased = i;
    for (int i = 1; i < n; i++) {
        if (spoiled[i] > spoiled[changed]) changed = i;
        spoiled[i / 2] = 0;
    }
    for (int i = n; i < 256; i++)
        if (x[i] > x[none]) none = i;
    out[0] = first, out[1] = last, out[2] = biased, out[3] = changed, out[4] = none;
}

// Each lane is chosen by its neighbour's comparison.
kernel void by_neighbours(global int16 *out, global const int16 *x, int n) {
    int16 best = 0;
    for (int i = 0; i < n; i++) best = x[i].s1032547698badcfe > best.s1032547698badcfe ? x[i] : best;
    *out = best;
}
