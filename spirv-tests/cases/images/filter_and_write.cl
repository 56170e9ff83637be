// A linear read halfway between pixels, written under a mask to an image of another format.
//! image source[20, 2] rgba unorm8 = i / 4 * 6 + i % 4 * 2
//! image target[19, 2] rgba float = -1
//! run blend(source, target) global 19, 2
//! expect target within 0.002 = i / 4 % 19 % 3 ? (source[i + i / 76 * 4] + 3) / 255.0 : -1

constant sampler_t linear = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_LINEAR;

kernel void blend(read_only image2d_t source, write_only image2d_t target) {
    int x = get_global_id(0), y = get_global_id(1);
    if (x % 3) write_imagef(target, (int2)(x, y), read_imagef(source, linear, (float2)(x + 1, y + 0.5f)));
}
