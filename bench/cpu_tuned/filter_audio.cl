#define BLOCK 1024
#define TAPS 16

// A fixed-point FIR filter. The next block of samples is fetched while this one is filtered.
kernel void filter_audio(global short *out, global const short *in, constant short *taps, int blocks) {
    local short samples[2][BLOCK + TAPS], filtered[BLOCK];
    in += get_group_id(0) * blocks * BLOCK;
    out += get_group_id(0) * blocks * BLOCK;
    event_t fetched = async_work_group_copy(samples[0], in, BLOCK + TAPS, 0);
    for (int block = 0; block < blocks; block++) {
        wait_group_events(1, &fetched);
        if (block + 1 < blocks)
            fetched = async_work_group_copy(samples[~block & 1], in + (block + 1) * BLOCK, BLOCK + TAPS, 0);
        for (int i = 0; i < BLOCK; i++) {
            int sum = 1 << 14;
            for (int tap = 0; tap < TAPS; tap++) sum += samples[block & 1][i + tap] * taps[tap];
            filtered[i] = convert_short_sat(sum >> 15);
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        event_t stored = async_work_group_copy(out + block * BLOCK, filtered, BLOCK, 0);
        wait_group_events(1, &stored);
    }
}
