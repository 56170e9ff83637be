//! global 4096
//! buffers 1048576

// Indices that drift by at most a word from lane to lane.

kernel void a_third(global float *out, global const float *in) {
    int x = get_global_id(0);
    out[x] = in[x / 3];
}

kernel void scaled(global float *out, global const float *in, float scale, int width) {
    int x = get_global_id(0);
    out[x] = in[get_global_id(1) * width + min((int)(x * scale), width - 1)];
}

kernel void fewer_bytes(global float *out, global const uchar *in) {
    int x = get_global_id(0);
    out[x] = sqrt((float)in[x * 10 / 3]);
}

// And those that leap.

kernel void fewer_words(global float *out, global const float *in) {
    int x = get_global_id(0);
    out[x] = exp(in[x * 5 / 3]);
}

kernel void down_a_column(global float *out, global const float *in, float scale, int width) {
    int x = get_global_id(0);
    out[x] = exp(in[(int)(x * scale) * width]);
}

kernel void by_data(global float *out, global const float *in) {
    int x = get_global_id(0);
    out[x] = exp(in[(int)out[x]]);
}
