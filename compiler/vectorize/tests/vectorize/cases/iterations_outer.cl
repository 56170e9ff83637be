//! global 1
//! buffers 1048576

// Outer loops whose inner loops store. The inner ones cannot have the lanes, since each iteration needs the last one's `s`.

#define SMOOTH(at) a[at] = s = sqrt(s + a[at]) * 0.5f + exp(-s)

kernel void columns(global float *a, int n) {
    for (int x = 0; x < n; x++) {
        float s = 0;
        for (int y = 0; y < 100; y++) SMOOTH(y * 640 + x);
    }
}

kernel void columns_eight_apart(global float *a, int n) {
    for (int x = 0; x < n; x++) {
        float s = 0;
        for (int y = 0; y < 100; y++) SMOOTH(y * 8 + x);
    }
}

kernel void rows(global float *a, int n) {
    for (int y = 0; y < n; y++) {
        float s = 0;
        for (int x = 99; x >= 0; x--) SMOOTH(y * 100 + x);
    }
}

kernel void triangles(global float *a, int n) {
    for (int y = 0; y < n; y++) {
        float s = 0;
        for (int i = 0; i <= 100; i++)
            for (int x = 0; x < i; x++) SMOOTH(y * 100 + x);
    }
}

// And those whose iterations may meet.

kernel void columns_three_apart(global float *a, int n) {
    for (int x = 0; x < n; x++) {
        float s = 0;
        for (int y = 0; y < 100; y++) SMOOTH(y * 3 + x);
    }
}

kernel void rows_one_too_long(global float *a, int n) {
    for (int y = 0; y < n; y++) {
        float s = 0;
        for (int x = 100; x >= 0; x--) SMOOTH(y * 100 + x);
    }
}

kernel void rows_of_any_length(global float *a, int n, int length) {
    for (int y = 0; y < n; y++) {
        float s = 0;
        for (int x = 0; x < length; x++) SMOOTH(y * 100 + x);
    }
}

// Its step is so large that it wraps before it passes the limit.
kernel void counter_wraps(global float *a, int n) {
    for (int x = 0; x < n; x++) {
        float s = 0;
        __attribute__((opencl_unroll_hint(1)))
        for (int y = 5, k = 0; y < 1000; y = (uint)y + 0x7fffffffu, k++) SMOOTH(x + k);
    }
}
