// The components of a long computation on a uint16 become a loop, whose results cross a barrier and a divergent exit.
//! uint in[320] = i * 2654435761
//! uint same[20]
//! run compare(in, same, int(3)) global 20 local 10 times 2
//! expect same = 16

#define STEP(x, y) x += y ^ x >> 3; y -= x << 5 ^ y >> 1;
#define FOUR(what) what what what what
#define MIX(x, y) FOUR(FOUR(FOUR(STEP(x, y) STEP(y, x))))

kernel void compare(global uint *in, global uint *same, int rounds) {
    int id = get_global_id(0);
    uint16 x = vload16(id, in), y = id;
    for (int round = 0; round <= id % rounds; round++) {
        MIX(x, y)
    }
    barrier(CLK_GLOBAL_MEM_FENCE);
    uint results[16];
    vstore16(x ^ y, 0, results);
    for (int component = 0; component < 16; component++) {
        uint a = in[16 * id + component], b = id;
        for (int step = 0; step < 64 * (1 + id % rounds); step++) {
            STEP(a, b) STEP(b, a)
        }
        same[id] = (component ? same[id] : 0) + (results[component] == (a ^ b));
    }
}
