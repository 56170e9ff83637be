// Evenly spaced accesses, alone and in clusters.
//! prefer vectors
//! show operations
#define ID get_global_id(0)

kernel void contiguous(global int *in, global int *out) { out[ID] = in[ID]; }
kernel void reversed(global int *in, global int *out, int n) { out[ID] = in[n - ID]; }
kernel void largest_stride_for_one_field(global int *in, global int *out) { out[ID] = in[4 * ID]; }
kernel void too_large_a_stride(global int *in, global int *out) { out[ID] = in[5 * ID]; }
kernel void a_cluster_affords_it(global int *in, global int *out) { out[ID] = in[5 * ID] + in[5 * ID + 1]; }
kernel void a_store_splits_the_cluster(global int *in, global int *out) { out[ID] = in[5 * ID]; out[ID] += in[5 * ID + 1]; }
kernel void gaps_are_not_written(global int *out) { out[2 * ID] = 1; }
kernel void four_bytes_are_a_word(global uchar4 *in, global int *out) { uchar4 v = in[ID]; out[ID] = v.x + v.y + v.z + v.w; }
kernel void three_bytes_are_not(global uchar *in, global int *out) { out[ID] = in[4 * ID] + in[4 * ID + 1] + in[4 * ID + 2]; }
kernel void four_words_are_transposed(global int4 *in, global int *out) { int4 v = in[out[ID]]; out[ID] = v.x + v.y + v.z + v.w; }

kernel void scaled_up_and_down(global float *out, global const float *in, int row) {
    int at = 4 * (int)get_global_id(0) + row;
    out[get_global_id(0)] = in[at >> 2];
}
