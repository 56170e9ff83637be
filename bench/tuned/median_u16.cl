kernel void median_u16(global ushort *out, global const ushort *in, int w, int h) {
    int x = get_global_id(0), y = get_global_id(1), count = 0;
    ushort window[9];
    for (int dy = -1; dy <= 1; dy++)
        for (int dx = -1; dx <= 1; dx++) window[count++] = in[clamp(y + dy, 0, h - 1) * w + clamp(x + dx, 0, w - 1)];
    for (int i = 0; i < 5; i++)
        for (int j = i + 1; j < 9; j++)
            if (window[j] < window[i]) {
                ushort larger = window[i];
                window[i] = window[j];
                window[j] = larger;
            }
    out[y * w + x] = window[4];
}
