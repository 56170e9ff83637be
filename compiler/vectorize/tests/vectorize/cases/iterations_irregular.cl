//! global 1
//! buffers 1048576

// Each kernel whose loop runs wholly in lanes, or skips iterations, is followed by one that just fails to.

kernel void two_limits(global int *out, global const int *x, int n, int room) {
    for (int i = 0; i < n && i < room; i++) out[i] = x[i] * 3;
}
kernel void either_limit(global int *out, global const int *x, int n, int room) {
    for (int i = 0; i < n || i < room; i++) out[i] = x[i] * 3;
}

kernel void byte_sum(global uchar *out, global const uchar *x, int n) {
    uchar sum = 0;
    for (int i = 0; i < n; i++) sum += x[i];
    *out = sum;
}
kernel void masked_maximum(global int *out, global const int *x, int n) {
    int most = 0;
    for (int i = 0; i < n; i++) most = max(most, x[i]) & 255;
    *out = most;
}

kernel void last_match(global int *out, global const int *x, int n) {
    int at = -1;
    for (int i = 0; i < n; i++) at = x[i] * x[i] == 49 ? i : at;
    *out = at;
}
kernel void match_of_the_last(global int *out, global const int *x, int n) {
    int at = -1;
    for (int i = 0; i < n; i++) at = x[i] * x[i] == at ? i : at;
    *out = at;
}

kernel void rare_work(global int *out, global const uchar *text, int n) {
    for (int i = 0, count = 1; i < n; i++)
        if (text[i] == 10) out[count] = i + out[count / 2], count++;
}
kernel void steady_work(global int *out, global const uchar *text, int n) {
    for (int i = 0, count = 1; i < n; i++)
        out[count] = i + out[count / 2], count += text[i] == 10;
}

kernel void loading_ahead(global int *a, int n) {
    for (int i = 0; i < n; i++) a[i] = a[i + 1] * 3;
}
kernel void loading_behind(global int *a, int n) {
    for (int i = 0; i < n; i++) a[i + 2] = a[i] * 3;
}

// Either pointer may lead to `a` or to `b`. Only in the second kernel may `table` too.
#define STEPS(name, table)                                                                  \
    kernel void name(global int *a, global int *b, global const int *c, int n, int steps) { \
        global int *from = a, *to = b;                                                      \
        while (steps--) {                                                                   \
            for (int i = 0; i < n; i++) to[i] = exp((float)table[from[i]]);                 \
            global int *written = to;                                                       \
            to = from, from = written;                                                      \
        }                                                                                   \
    }
STEPS(swapped_rows, c)
STEPS(swapped_table, a)
