#define QUARTER(a, b, c, d)                 \
    a += b; d = rotate(d ^ a, (uint8)16);   \
    c += d; b = rotate(b ^ c, (uint8)12);   \
    a += b; d = rotate(d ^ a, (uint8)8);    \
    c += d; b = rotate(b ^ c, (uint8)7);

// ChaCha's rounds on two blocks side by side. A vector holds a row of each, and swizzles line up the diagonals.
kernel void stream_cipher(global uint8 *out, global const uint8 *in, constant uint4 *state, uint pairs) {
    for (uint pair = get_global_id(0); pair < pairs; pair += get_global_size(0)) {
        uint8 a0 = (uint8)(state[0], state[0]), b0 = (uint8)(state[1], state[1]), c0 = (uint8)(state[2], state[2]);
        uint8 d0 = (uint8)(2 * pair, state[3].yzw, 2 * pair + 1, state[3].yzw);
        uint8 a = a0, b = b0, c = c0, d = d0;
        for (int round = 0; round < 20; round += 2) {
            QUARTER(a, b, c, d)
            b = b.s12305674; c = c.s23016745; d = d.s30127456;
            QUARTER(a, b, c, d)
            b = b.s30127456; c = c.s23016745; d = d.s12305674;
        }
        a += a0; b += b0; c += c0; d += d0;
        out[4 * pair] = in[4 * pair] ^ (uint8)(a.lo, b.lo);
        out[4 * pair + 1] = in[4 * pair + 1] ^ (uint8)(c.lo, d.lo);
        out[4 * pair + 2] = in[4 * pair + 2] ^ (uint8)(a.hi, b.hi);
        out[4 * pair + 3] = in[4 * pair + 3] ^ (uint8)(c.hi, d.hi);
    }
}
