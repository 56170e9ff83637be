// A 3x3 convolution with zero padding and a rectifier.
kernel void conv_layer(global float *out, global const float *in, global const float *weights, int channels, int side) {
    int x = get_global_id(0), y = get_global_id(1), filter = get_global_id(2);
    float sum = 0;
    for (int c = 0; c < channels; c++)
        for (int dy = 0; dy < 3; dy++)
            for (int dx = 0; dx < 3; dx++) {
                int ix = x + dx - 1, iy = y + dy - 1;
                if (ix >= 0 && ix < side && iy >= 0 && iy < side)
                    sum += in[(c * side + iy) * side + ix] * weights[((filter * channels + c) * 3 + dy) * 3 + dx];
            }
    out[(filter * side + y) * side + x] = fmax(sum, 0.0f);
}
