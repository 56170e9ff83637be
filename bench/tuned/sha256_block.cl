#define RIGHT(x, n) rotate(x, 32u - n)
kernel void sha256_block(global uint *digest, global const uint *message, constant uint *k) {
    int id = get_global_id(0);
    uint w[64];
    for (int i = 0; i < 16; i++) w[i] = message[id * 16 + i];
    for (int i = 16; i < 64; i++) {
        uint x = w[i - 15], y = w[i - 2];
        w[i] = w[i - 16] + w[i - 7] + (RIGHT(x, 7) ^ RIGHT(x, 18) ^ x >> 3) + (RIGHT(y, 17) ^ RIGHT(y, 19) ^ y >> 10);
    }
    uint a = 1, b = 2, c = 3, d = 4, e = 5, f = 6, g = 7, h = 8;
    for (int i = 0; i < 64; i++) {
        uint first = h + (RIGHT(e, 6) ^ RIGHT(e, 11) ^ RIGHT(e, 25)) + bitselect(g, f, e) + k[i] + w[i];
        uint second = (RIGHT(a, 2) ^ RIGHT(a, 13) ^ RIGHT(a, 22)) + ((a & b) ^ (a & c) ^ (b & c));
        h = g, g = f, f = e, e = d + first, d = c, c = b, b = a, a = first + second;
    }
    vstore8((uint8)(a, b, c, d, e, f, g, h), id, digest);
}
