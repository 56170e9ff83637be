// The kernels that get tables come first.
#define ID get_global_id(0)
#define ME get_local_id(0)

kernel void window(global float *a, float width) { a[ID] *= cos(ME / width); }

kernel void after_a_bounds_check(global float *a, int n) {
    if (ID < n) a[ID] *= sin((float)ME);
}

kernel void of_an_argument(global float *a, float angle) { a[ID] *= sin(angle); }

kernel void weights(global float *a, global const float *in, float decay) {
    float sum = 0;
    for (int j = 0; j < 40; j++) sum += in[ID + j] * exp(decay * j);
    a[ID] = sum;
}

kernel void twiddles(global float *a, constant float *table) {
    for (int span = 1; span < 64; span *= 2) {
        a[ID] *= table[(ME & (span - 1)) * (64 / span)];
        barrier(CLK_GLOBAL_MEM_FENCE);
    }
}

kernel void differs_by_group(global float *a) { a[ID] *= cos((float)(ME + get_group_id(0))); }

kernel void reads_writable_memory(global float *a, global float *b) { a[ID] *= cos(b[ME]); }

kernel void too_cheap(global float *a, constant float *table) { a[ID] *= table[ME] * ME + 1; }

kernel void seldom_needed(global float *a) {
    float x = a[ID];
    if (x < 0) x *= cos((float)ME);
    a[ID] = x;
}

kernel void unknown_trip_count(global float *a, int n) {
    for (int j = 0; j < n; j++) a[ID] *= cos((float)(ME * j));
}

kernel void too_large(global float *a) {
    for (int j = 0; j < 1000; j++) a[ID] *= cos((float)(ME * j));
}

kernel void load_may_fault(global float *a, constant float *table, int n) {
    if (ID < n) a[ID] *= table[ME * ME];
}
