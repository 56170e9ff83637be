// Each group reverses its own elements.
//! int in[24] = i * i
//! int out[24] = -1
//! run reverse(in, out, local 48, int(5)) global 24 local 12
//! expect out = in[i / 12 * 12 + 11 - i % 12] + 5

kernel void reverse(global int *in, global int *out, local int *tile, int bias) {
    tile[get_local_id(0)] = in[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = tile[get_local_size(0) - 1 - get_local_id(0)] + bias;
}
