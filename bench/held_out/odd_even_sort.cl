// Sorts each block of 128 keys by transposition.
kernel void odd_even_sort(global int *out, global const int *in, local int *keys) {
    int me = get_local_id(0), size = get_local_size(0);
    keys[me] = in[get_global_id(0)];
    for (int phase = 0; phase < size; phase++) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if ((me & 1) == (phase & 1) && me + 1 < size && keys[me] > keys[me + 1]) {
            int larger = keys[me];
            keys[me] = keys[me + 1];
            keys[me + 1] = larger;
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = keys[me];
}
