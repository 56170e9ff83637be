// Rows of every length up to 150. Only a loop that does not load what it stores may run an iteration twice.
//! int in[150] = i * 7 % 23
//! int copies[22650] = -1
//! int sums[22650] = 1
//! int pairs[22650] = -1
//! run rows(copies, sums, pairs, in, int(151)) global 1 local 1
//! expect copies = i % 150 < i / 150 ? in[i % 150] * 3 + i / 150 : -1
//! expect sums = i % 150 < i / 150 ? in[i % 150] + 1 : 1
//! expect pairs = i % 150 == 0 && i / 150 > 1 ? in[0] : i % 150 < i / 150 && i / 150 > 1 ? (i % 150 == i / 150 - 1 ? -in[i % 150 - 1] : in[i % 150]) : -1
//! int both[1000] = i
//! run in_place(both, both, int(1000)) global 1 local 1
//! expect both = i + 1

kernel void in_place(global int *out, constant int *in, int count) {
    for (int i = 0; i < count; i++) out[i] = in[i] + 1;
}

kernel void rows(global int *copies, global int *sums, global int *pairs, global const int *in, int count) {
    for (int length = 0; length < count; length++) {
        for (int x = 0; x < length; x++) copies[150 * length + x] = in[x] * 3 + length;
        for (int x = length - 1; x >= 0; x--) sums[150 * length + x] += in[x];
        // Each iteration overwrites what the one before it has stored.
        for (int x = 0; x < length - 1; x++) {
            pairs[150 * length + x] = in[x];
            pairs[150 * length + x + 1] = -in[x];
        }
    }
}
