// What iterations hand on: reductions, searches with ties, and sums whose order shows in their bits.
//! int in[203] = i * 37 % 101 - 50
//! int out[9] = 0
//! float zeros[100] = i % 9 == 4 ? NaN : i == 70 ? -0.0 : i == 21 || i == 61 ? 0.0 : 1.0 + i
//! float uneven[100] = i == 0 ? 16777216 : i == 99 ? -16777216 : 1
//! uint bits[4] = 1
//! run integers(out, in, int(203))
//! expect out = 5 + sum(k, 0, 203, in[k]), sum(k, 0, 203, in[k] > 9), -50, 0, 202, 1,
//!     sum(k, 0, 203, in[k] > 0 ? 2 * in[k] : 0), 50, 30
//! run floats(bits, zeros, uneven, int(100))
//! expect bits = 0, 2147483648, 21, 0
//! run conditional_sums(bits, in, int(203))
//! expect bits = 2147483648, sum(k, 0, 203, in[k] > 0 ? 2 * in[k] + (in[k] > 9) : 0),
//!     sum(k, 0, 203, in[k] > 0 ? in[k] * in[k] : 0), sum(k, 0, 203, in[k] > 0 ? 0 : -in[k])

kernel void integers(global int *out, global const int *in, int n) {
    int total = 5, least = INT_MAX, first = -1, last = -1, also_least = INT_MAX, doubled = 0, most = INT_MIN, at = -1;
    ulong count = 0;
    bool found = false;
    for (int i = 0; i < n; i++) {
        int x = in[i];
        total += x;
        if (x > 9) count++;
        if (x < least) least = x, first = i;
        if (x <= also_least) also_least = x, last = i;
        if (x > most) most = x, at = i;
        found |= x == 17;
        for (int twice = 0; twice < (x > 0) * 2; twice++) doubled += x;
    }
    out[0] = total, out[1] = count, out[2] = least, out[3] = first, out[4] = last;
    out[5] = found, out[6] = doubled, out[7] = most, out[8] = at;
}

kernel void floats(global uint *bits, global const float *zeros, global const float *uneven, int n) {
    float first = INFINITY, last = INFINITY, sum = 0;
    int at = -1;
    for (int i = 0; i < n; i++)
        if (zeros[i] < first) first = zeros[i], at = i;
    for (int i = 0; i < n; i++)
        if (zeros[i] <= last) last = zeros[i];
    for (int i = 0; i < n; i++) sum += uneven[i] * uneven[1];
    bits[0] = as_uint(first), bits[1] = as_uint(last), bits[2] = at, bits[3] = as_uint(sum);
}

// The stores keep the branches from becoming selects. The first sum is never added to, and must stay -0.0.
kernel void conditional_sums(global uint *out, global int *in, int n) {
    float untouched = -0.0f, twice = 0, squares = 0, negated = 0;
    for (int i = 0; i < n; i++) {
        float x = in[i];
        if (x > 0) {
            twice += x;
            twice = x + twice;
            squares = fma(x, x, squares);
            if (x > 9) twice += 1, in[i] = x;
            if (x > 99) untouched = fma(x, x, untouched) - x, in[i] = 0;
        } else {
            negated -= x;
        }
    }
    out[0] = as_uint(untouched), out[1] = twice, out[2] = squares, out[3] = negated;
}
