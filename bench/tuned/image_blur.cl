constant sampler_t edge = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;
kernel void image_blur(global float4 *out, read_only image2d_t in, int radius) {
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    float4 sum = 0;
    for (int dy = -radius; dy <= radius; dy++)
        for (int dx = -radius; dx <= radius; dx++) sum += read_imagef(in, edge, at + (int2)(dx, dy));
    out[at.y * get_image_width(in) + at.x] = sum / ((2 * radius + 1) * (2 * radius + 1));
}
