// One step of a sorting network, in which each key looks at its partner.
kernel void bitonic_step(global float *out, global const float *in, int distance, int size) {
    int i = get_global_id(0), partner = i ^ distance;
    float mine = in[i], theirs = in[partner];
    bool keep_smaller = ((i & size) == 0) == (i < partner);
    out[i] = keep_smaller ? fmin(mine, theirs) : fmax(mine, theirs);
}
