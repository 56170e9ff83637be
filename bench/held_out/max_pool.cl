// One flat index for the whole tensor.
kernel void max_pool(global float *out, global const float *in, int side, int window) {
    int i = get_global_id(0), pooled = side / 2, x = i % pooled, y = i / pooled % pooled, plane = i / pooled / pooled;
    float largest = -FLT_MAX;
    for (int row = 2 * y; row < min(2 * y + window, side); row++)
        for (int column = 2 * x; column < min(2 * x + window, side); column++)
            largest = max(largest, in[(plane * side + row) * side + column]);
    out[i] = largest;
}
