// The largest value within a radius, as far as the picture reaches.
kernel void dilate_window(global float *out, global const float *in, int width, int height, int radius) {
    int x = get_global_id(0), y = get_global_id(1);
    float largest = 0;
    for (int row = max(y - radius, 0); row <= min(y + radius, height - 1); row++) {
        for (int column = max(x - radius, 0); column <= min(x + radius, width - 1); column++) {
            largest = fmax(largest, in[row * width + column]);
        }
    }
    out[y * width + x] = largest;
}
