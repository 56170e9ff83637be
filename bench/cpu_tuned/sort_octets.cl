// Each component meets its partner, and those that `upper` marks keep the greater value.
int8 exchange(int8 v, int8 partners, int8 upper) {
    return select(min(v, partners), max(v, partners), upper);
}

// The first pass of a merge sort: a bitonic network puts each run of eight keys in order.
kernel void sort_octets(global int8 *out, global const int8 *in, int count) {
    const int8 ones = (int8)(0, -1, 0, -1, 0, -1, 0, -1), twos = (int8)(0, 0, -1, -1, 0, 0, -1, -1);
    const int8 fours = (int8)((int4)0, (int4)-1);
    int block = (count + get_global_size(0) - 1) / get_global_size(0), first = get_global_id(0) * block;
    for (int i = first; i < min(first + block, count); i++) {
        int8 v = in[i];
        v = exchange(v, v.s10325476, ones);
        v = exchange(v, v.s32107654, twos);
        v = exchange(v, v.s10325476, ones);
        v = exchange(v, v.s76543210, fours);
        v = exchange(v, v.s23016745, twos);
        out[i] = exchange(v, v.s10325476, ones);
    }
}
