//! int in[45] = i * 31 % 17
//! int out[45]
//! run histogram(in, out) global 45
//! expect out = sum(k, 0, i, in[k] % 5 == i % 5) + (i % 5 == 1) * 9
//! run large(out) global 45 local 45
//! expect out = i * 70 * i
//! run punned(out) global 45
//! expect out = i + 1 + 0x100 * (i % 4 + 1)

kernel void histogram(global int *in, global int *out) {
    int id = get_global_id(0), bins[5] = {0, 9};
    for (int k = 0; k < id; k++) bins[in[k] % 5]++;
    out[id] = bins[id % 5];
}

kernel void large(global int *out) {
    int id = get_global_id(0), table[4000];
    for (int k = 0; k < 4000; k++) table[k] = k * id;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[id] = table[id * 70];
}

kernel void punned(global int *out) {
    int id = get_global_id(0);
    union { uint words[2]; uchar bytes[8]; } both = {{0x04030201, 0}};
    both.bytes[4] = id + 1;
    both.bytes[5] = both.bytes[id % 4];
    out[id] = both.words[1];
}
