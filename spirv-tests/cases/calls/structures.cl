// Structures by value, into a kernel and through functions. Each callee and each work-item has its own copy.
//! long out[27]
//! run pass(out, char(-2), {char(3), long(1 << 40), {short(1), short(2), short(3)}, float2(0.5, 8)}) global 27
//! expect out = (1 << 40) + i + 2 * (i % 3 + 1) + 100 + 3 + 8 - 2

typedef struct { char tag; long wide; short parts[3]; float2 pair; } Mixed;

__attribute__((noinline)) Mixed changed(Mixed copy, int index) {
    copy.parts[index] += 100;
    return copy;
}

kernel void pass(global long *out, char bias, Mixed given) {
    int id = get_global_id(0);
    given.wide += id;
    Mixed other = changed(given, id % 3);
    out[id] = other.wide + given.parts[id % 3] + other.parts[id % 3] + other.tag + (long)other.pair.y + bias;
}
