// The extremes, the energy and the count of clipped samples in each core's part of a recording.
kernel void signal_levels(global long4 *levels, global const short *samples, int count, int clip) {
    int core = get_global_id(0), block = count / get_global_size(0);
    int end = core == get_global_size(0) - 1 ? count : (core + 1) * block;
    short low = SHRT_MAX, high = SHRT_MIN;
    long energy = 0;
    int clipped = 0;
    for (int i = core * block; i < end; i++) {
        short sample = samples[i];
        low = min(low, sample);
        high = max(high, sample);
        energy += sample * sample;
        clipped += abs(sample) >= clip;
    }
    levels[core] = (long4)(low, high, energy, clipped);
}
