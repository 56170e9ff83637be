//! global 1
//! buffers 1048576
//! keep components

kernel void independent(global float8 *a, int n) {
    for (int i = 0; i < n; i++) {
        float8 x = a[i];
        for (int k = 0; k < n; k++)
            x = x * x + 1;
        a[i] = x;
    }
}

kernel void one_apart(global float8 *a, int n) {
    for (int i = 0; i < n; i++)
        a[i + 1] = a[i] * a[i] + 1;
}

kernel void taking_different_ways(global float8 *a, int n) {
    for (int i = 0; i < n; i++) {
        float8 x = a[i];
        while (x.s0 < n)
            x = x * x + 1;
        a[i] = x;
    }
}
