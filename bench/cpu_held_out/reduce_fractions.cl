// Stein's algorithm, for numbers above zero.
uint common_divisor(uint a, uint b) {
    uint twos = ctz(a | b);
    a >>= ctz(a);
    do {
        b >>= ctz(b);
        uint gap = abs_diff(a, b);
        a = min(a, b);
        b = gap;
    } while (b != 0);
    return a << twos;
}

// Puts each fraction in its lowest terms.
kernel void reduce_fractions(global uint2 *out, global const uint2 *in, uint count) {
    uint block = (count + get_global_size(0) - 1) / get_global_size(0), first = get_global_id(0) * block;
    for (uint i = first; i < min(first + block, count); i++) out[i] = in[i] / common_divisor(in[i].x, in[i].y);
}
