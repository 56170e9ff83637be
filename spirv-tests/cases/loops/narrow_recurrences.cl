// Sums and scans that are cut down to a byte or a short in each iteration. In `masked`, the first value has more bits than
// the mask keeps, and stays as it is until an iteration adds something.
//! uchar bytes[700] = i * i * 7 + i / 3
//! short shorts[700] = i * i * 311 - 20000
//! int out[7] = -1
//! uchar running[700] = 0
//! int kept[3] = -1
//! run totals(out, running, bytes, shorts, int(677))
//! expect out = 60, 241, 49, -14501, 14503, -32644, 32636
//! expect running = i < 677 ? 200 + sum(k, 0, i + 1, bytes[k]) : 0
//! run masked(kept, bytes, int(4660), int(677))
//! expect kept = 4660, (4660 + sum(k, 0, 677, bytes[k] > 250 ? bytes[k] : 0)) & 255, (52 + sum(k, 0, 677, bytes[k])) & 255

kernel void totals(global int *out, global uchar *running, global const uchar *bytes, global const short *shorts, int n) {
    uchar sum = 200, product = 3;
    char parity = -5;
    short total = -7, least = 100, greatest = -32768;
    ushort alternating = 9;
    for (int i = 0; i < n; i++) running[i] = sum += bytes[i];
    for (int i = 0; i < n; i++) product *= bytes[i] | 1;
    for (int i = 0; i < n; i++) parity ^= bytes[i];
    for (int i = 0; i < n; i++) total += shorts[i], alternating -= shorts[i];
    for (int i = 0; i < n; i++) {
        if (shorts[i] < least) least = shorts[i];
        greatest = max(greatest, shorts[i]);
    }
    out[0] = sum, out[1] = product, out[2] = parity, out[3] = total, out[4] = alternating, out[5] = least, out[6] = greatest;
}

int add_above(global const uchar *bytes, int sum, int n, int threshold) {
    for (int i = 0; i < n; i++)
        if (bytes[i] > threshold) sum = (sum + bytes[i]) & 255;
    return sum;
}

kernel void masked(global int *out, global const uchar *bytes, int first, int n) {
    out[0] = add_above(bytes, first, n, n);
    out[1] = add_above(bytes, first, n, 250);
    out[2] = add_above(bytes, first & 255, n, -1);
}
