// Writing images. A write outside the image does nothing.

#include "image.h"

// A NaN becomes zero.
static float saturate(float x) { return __weft_intrinsic_fmin_f32(__weft_intrinsic_fmax_f32(x, 0), 1); }

// The low bits of the integer nearest to x, which must be small.
static uint round_to_bits(float x, uint bits) { return as_uint(x + 0x1.8p23f) & ones(bits); }

float __weft_image_to_srgb(float linear) {
    float curve = fma(powr(__weft_intrinsic_fmax_f32(linear, 0.003f), 1 / 2.4f), 1.055f, -0.055f);
    return linear < 0.0031308f ? 12.92f * linear : curve;
}

// The encodings other than unsigned fractions. `value` is the bits of a float, or an integer.
APART uint __weft_image_encode(Encoding encoding, uint value, uint bits) {
    float x = as_float(value);
    int largest = ones(bits - 1);
    if (bits == 32) return value;
    if (encoding == FLOATING) return as_ushort((half)x);
    if (encoding == UNSIGNED) return min(value, ones(bits));
    if (encoding == SIGNED) return clamp((int)value, ~largest, largest) & ones(bits);
    float scaled = x == x ? x * largest : 0;
    return round_to_bits(__weft_intrinsic_fmin_f32(__weft_intrinsic_fmax_f32(scaled, ~largest), largest), bits);
}

// A component's field, in its place within a word.
uint __weft_image_field(Image image, int component, uint value) {
    uint start = first_bit(image, component), bits = bit_count(image, component);
    Encoding encoding = encoding_of(image);
    // Intensity and luminance repeat one channel, which takes the red.
    if (bits == 0 || (component != 0 && bit_count(image, 0) != 0 && start == first_bit(image, 0))) return 0;
    if (encoding != UNSIGNED_NORMALIZED && encoding != SRGB) return __weft_image_encode(encoding, value, bits) << start % 32;
    float fraction = saturate(as_float(value));
    if (encoding == SRGB && component != ALPHA) fraction = __weft_image_to_srgb(fraction);
    return round_to_bits(fraction * ones(bits), bits) << start % 32;
}

// Stores as many bytes of the words as a texel has.
APART void __weft_image_store(Image image, int x, int y, int z, uint first, uint second, uint third, uint fourth) {
    global uchar *texel = texel_address(image, x, y, z);
    global uint *words = (global uint *)texel;
    if (texel_bytes(image) == 4) words[0] = first;
    else if (texel_bytes(image) == 16) words[0] = first, words[1] = second, words[2] = third, words[3] = fourth;
    else if (texel_bytes(image) == 8) words[0] = first, words[1] = second;
    else if (texel_bytes(image) == 2) *(global ushort *)texel = first;
    else *texel = first;
}

void __weft_image_write_i32(Image image, int dims, int arrayed, int x, int y, int z, uint r, uint g, uint b, uint a) {
    int slice = dims == 3 ? z : !arrayed ? 0 : dims == 1 ? y : z, row = dims == 1 ? 0 : y;
    bool inside = is_inside(image, 0, x);
    if (dims > 1) inside &= is_inside(image, 1, row);
    if (dims == 3 || arrayed) inside &= is_inside(image, arrayed ? LAYERS : 2, slice);
    r = __weft_image_field(image, 0, r);
    g = __weft_image_field(image, 1, g);
    b = __weft_image_field(image, 2, b);
    a = __weft_image_field(image, 3, a);
    if (!inside) return;

    // A texel of several words is in the order red, green, blue, alpha.
    bool has_pairs = texel_bytes(image) == 8 && bit_count(image, 0) == 16;
    uint first = texel_bytes(image) <= 4 ? r | g | b | a : has_pairs ? r | g : r;
    __weft_image_store(image, x, row, slice, first, has_pairs ? b | a : g, b, a);
}

void __weft_image_write_f32(Image image, int dims, int arrayed, int x, int y, int z, float r, float g, float b, float a) {
    __weft_image_write_i32(image, dims, arrayed, x, y, z, as_uint(r), as_uint(g), as_uint(b), as_uint(a));
}
