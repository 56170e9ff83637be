// Each work-item merges two sorted runs. Where its first loop leaves off, the others go on, which differs between neighbours.
//! uint in[256] = i / 8 % 2 ? 2 * (i % 8) * (i / 16 % 3 + 1) + 1 : 4 * (i % 8) + 2 * (i / 16 % 5)
//! uint out[256]
//! run merge(out, in, uint(8)) global 16
//! expect out = sum(k, i / 16 * 16, i / 16 * 16 + 16, sum(j, i / 16 * 16, i / 16 * 16 + 16, in[j] < in[k]) == i % 16 ? in[k] : 0)

kernel void merge(global uint *out, global const uint *in, uint length) {
    uint left = get_global_id(0) * length * 2, middle = left + length, right = middle, end = middle + length, to = left;
    while (left < middle && right < end) out[to++] = in[right] < in[left] ? in[right++] : in[left++];
    while (left < middle) out[to++] = in[left++];
    while (right < end) out[to++] = in[right++];
}
