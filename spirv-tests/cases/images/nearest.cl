// Reads beyond each edge, in each addressing mode.
//! image source[4, 3] r int = i + 1
//! int out[42]
//! run read(source, sampler edge nearest, out) global 7, 6
//! expect out = source[min(max(i / 7 - 1, 0), 2) * 4 + min(max(i % 7 - 1, 0), 3)]
//! run read(source, sampler clamp nearest, out) global 7, 6
//! expect out = i % 7 >= 1 && i % 7 <= 4 && i / 7 >= 1 && i / 7 <= 3 ? source[(i / 7 - 1) * 4 + i % 7 - 1] : 0
//! run read_normalized(source, sampler normalized repeat nearest, out) global 7, 6
//! expect out = source[(i / 7 + 2) % 3 * 4 + (i % 7 + 3) % 4]

kernel void read(read_only image2d_t source, sampler_t sampler, global int *out) {
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    out[get_global_linear_id()] = read_imagei(source, sampler, at - 1).x;
}

kernel void read_normalized(read_only image2d_t source, sampler_t sampler, global int *out) {
    float2 at = (float2)(get_global_id(0), get_global_id(1)) - 0.5f;
    out[get_global_linear_id()] = read_imagei(source, sampler, at / convert_float2(get_image_dim(source))).x;
}
