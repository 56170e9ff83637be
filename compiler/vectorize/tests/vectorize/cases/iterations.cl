//! global 1
//! buffers 1048576

// Each kind of loop that can put its iterations in lanes.

kernel void map(global float *out, global const float *in, int n) {
    for (int i = 0; i < n; i++)
        out[i] = 2 * in[i] + 1;
}

kernel void count(global int *out, global const int *in, int n) {
    int count = 0;
    for (int i = 0; i < n; i++)
        count += in[i] == 7;
    out[get_global_id(0)] = count;
}

kernel void position_of_least(global int *out, global const float *in, int n) {
    float least = in[0];
    int position = 0;
    for (int i = 1; i < n; i++)
        if (in[i] < least) {
            least = in[i];
            position = i;
        }
    out[get_global_id(0)] = position;
}

kernel void sum_in_order(global float *out, global const float *in, int n) {
    float sum = 0;
    for (int i = 0; i < n; i++)
        sum += exp(in[i]);
    out[get_global_id(0)] = sum;
}

kernel void conditional_sum(global float *out, global const float *in, int n) {
    float sum = 0;
    for (int i = 0; i < n; i++)
        if (in[i] > 0)
            sum += out[i] = exp(in[i]);
    out[n] = sum;
}

kernel void outer_loop(global float *out, global const float *in, int n, int taps) {
    for (int i = 0; i < n; i++) {
        float sum = 0;
        for (int k = 0; k < taps; k++)
            sum += in[i + k];
        out[i] = sum;
    }
}

kernel void find(global int *out, global const uchar *text) {
    int i = 0;
    while (text[i] != '\n')
        i++;
    out[get_global_id(0)] = i;
}

kernel void eight_apart(global int *a, int n) {
    for (int i = 0; i < n; i++)
        a[i + 8] = 3 * a[i];
}

kernel void any_distance_apart(global int *a, int n, int distance) {
    for (int i = 0; i < n; i++)
        a[i + distance] = 3 * a[i];
}

kernel void different_speeds(global int *a, int n, int k) {
    for (int i = 0; i < n; i++)
        a[i] = a[2 * n - i] * a[k];
}

// And each reason why one cannot.

kernel void seven_apart(global int *a, int n) {
    for (int i = 0; i < n; i++)
        a[i + 7] = 3 * a[i];
}

kernel void copy_until_zero(global int *out, global const int *in, int n) {
    for (int i = 0; i < n && in[i] != 0; i++)
        out[i] = in[i];
}

kernel void with_atomic(global int *total, global const int *in, int n) {
    for (int i = 0; i < n; i++)
        total[2] += atomic_add(total, in[i]);
}
