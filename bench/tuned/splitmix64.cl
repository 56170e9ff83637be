kernel void splitmix64(global ulong *out, int draws) {
    ulong state = get_global_id(0), sum = 0;
    for (int n = 0; n < draws; n++) {
        ulong z = state += 0x9E3779B97F4A7C15;
        z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9;
        z = (z ^ z >> 27) * 0x94D049BB133111EB;
        sum += (z ^ z >> 31) % 1000003;
    }
    out[get_global_id(0)] = sum;
}
