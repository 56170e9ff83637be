//! global 1
//! buffers 1048576

// What an iteration loads from the one before is kept in a register, which lets the loop run in lanes.

kernel void running_sum(global int *a, global const float *x, int n) {
    for (int i = 1; i < n; i++) a[i] = a[i - 1] + (int)exp(x[i]);
}

kernel void best_index(global int *out, global const float *x, int n) {
    int at = 0;
    for (int i = 1; i < n; i++)
        if (fabs(x[i]) > fabs(x[at])) at = i;
    *out = at;
}

// In these it cannot be.

kernel void skipping_a_store(global int *a, global const float *x, int n) {
    for (int i = 1; i < n; i++) {
        int next = a[i - 1] + (int)exp(x[i]);
        if (next > 0) a[i] = next;
    }
}

kernel void storing_in_between(global int *a, global const float *x, int n, int other) {
    for (int i = 1; i < n; i++) {
        a[i] = a[i - 1] + (int)exp(x[i]);
        a[other] = 0;
    }
}

kernel void unlike_sides(global int *out, global const float *x, int n) {
    int at = 0;
    for (int i = 1; i < n; i++)
        if (x[i] > fabs(x[at])) at = i;
    *out = at;
}

kernel void changing_what_it_searches(global int *out, global float *x, int n) {
    int at = 0;
    for (int i = 1; i < n; i++) {
        if (x[i] > x[at]) at = i;
        x[i] = 0;
    }
    *out = at;
}
