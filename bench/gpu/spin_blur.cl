constant sampler_t smooth = CLK_NORMALIZED_COORDS_TRUE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_LINEAR;
kernel void spin_blur(global float4 *out, read_only image2d_t in, int steps) {
    int x = get_global_id(0), y = get_global_id(1), width = get_global_size(0);
    float2 arm = (float2)(x, y) / width - 0.5f;
    float4 sum = 0;
    for (int step = 0; step < steps; step++) {
        sum += read_imagef(in, smooth, arm + 0.5f);
        arm += 0.002f * (float2)(-arm.y, arm.x);
    }
    out[y * width + x] = sum / steps;
}
