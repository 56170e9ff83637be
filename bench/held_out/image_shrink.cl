kernel void image_shrink(global float4 *out, read_only image2d_t in) {
    const sampler_t smooth = CLK_NORMALIZED_COORDS_TRUE | CLK_ADDRESS_CLAMP | CLK_FILTER_LINEAR;
    int x = get_global_id(0), y = get_global_id(1), w = get_global_size(0), h = get_global_size(1);
    out[y * w + x] = read_imagef(in, smooth, (float2)((x + 0.5f) / w, (y + 0.5f) / h));
}
