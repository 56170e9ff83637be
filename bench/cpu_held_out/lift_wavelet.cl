#define LENGTH 2048

// Three levels of the reversible 5/3 wavelet on each line, in local memory. The coarsest band ends up first.
kernel void lift_wavelet(global short *out, global const short *in, int lines) {
    local short line[LENGTH], low[LENGTH / 2], high[LENGTH / 2];
    for (int y = get_group_id(0); y < lines; y += get_num_groups(0)) {
        event_t copied = async_work_group_copy(line, in + y * LENGTH, LENGTH, 0);
        wait_group_events(1, &copied);
        for (int pairs = LENGTH / 2; pairs >= LENGTH / 8; pairs /= 2) {
            for (int i = 0; i < pairs - 1; i++) high[i] = line[2 * i + 1] - ((line[2 * i] + line[2 * i + 2]) >> 1);
            high[pairs - 1] = line[2 * pairs - 1] - line[2 * pairs - 2];
            low[0] = line[0] + ((high[0] + 1) >> 1);
            for (int i = 1; i < pairs; i++) low[i] = line[2 * i] + ((high[i - 1] + high[i] + 2) >> 2);
            for (int i = 0; i < pairs; i++) {
                line[i] = low[i];
                line[pairs + i] = high[i];
            }
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        copied = async_work_group_copy(out + y * LENGTH, line, LENGTH, 0);
        wait_group_events(1, &copied);
    }
}
