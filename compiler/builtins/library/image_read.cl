// Reading and sampling images, and asking about them.
//
// A sample takes three steps: addressing finds the texels along each axis, a fetch loads and decodes each, and the
// filter blends them. Whatever the coordinates, no step reads outside the image.

#include "image_read.h"

int __weft_image_size(Image image, int axis) { return size_along(image, axis); }
int __weft_image_order(Image image) { return channel_order(image); }
int __weft_image_type(Image image) { return channel_type(image); }

// ---- Decoding.

APART float __weft_image_from_srgb(float encoded) {
    float curve = powr(fma(encoded, 1 / 1.055f, 0.055f / 1.055f), 2.4f), line = encoded * (1 / 12.92f);
    float below_one = encoded <= 0.04045f ? line : curve;
    return encoded == 1 ? 1 : below_one;
}

// The encodings other than unsigned fractions.
APART uint __weft_image_decode(Encoding encoding, int component, uint word, uint start, uint bits) {
    uint field = word >> start & ones(bits);
    if (encoding == FLOATING) return bits == 16 ? as_uint((float)as_half((ushort)field)) : field;
    if (encoding == UNSIGNED) return field;
    if (encoding == SRGB) {
        float fraction = unsigned_fraction(word, start, 8);
        return as_uint(component == ALPHA ? fraction : __weft_image_from_srgb(fraction));
    }
    int extended = (int)(word << (32 - start - bits)) >> (32 - bits);
    if (encoding == SIGNED) return extended;
    return as_uint(__weft_intrinsic_fmax_f32(extended * (1 / (float)ones(bits - 1)), -1));
}

// The word of a texel that holds the bit `start`.
uint __weft_image_load_word(Image image, global uchar *texel, uint start) {
    if (texel_bytes(image) == 1) return *texel;
    if (texel_bytes(image) == 2) return *(global ushort *)texel;
    return *(global uint *)(texel + (ulong)(start / 32 * 4));
}

// A component of the texel at an address, or of the border unless `inside`. The border is the texel of zeros.
uint __weft_image_component(Image image, global uchar *texel, int inside, int component) {
    if (bit_count(image, component) == 0) return absent_component(image, component);
    uint word = __weft_image_load_word(image, texel, first_bit(image, component));
    return component_of(image, component, inside ? word : 0);
}

static int to_edge(Image image, int axis, int index) { return max(min(index, size_along(image, axis) - 1), 0); }

// The texel in column x, row y, and slice or layer z, all within the image.
APART void __weft_image_fetch(Image image, int x, int y, int z, int inside, private uint *color) {
    global uchar *texel = texel_address(image, x, y, z);
    color[0] = __weft_image_component(image, texel, inside, 0);
    color[1] = __weft_image_component(image, texel, inside, 1);
    color[2] = __weft_image_component(image, texel, inside, 2);
    color[3] = __weft_image_component(image, texel, inside, 3);
}

// ---- Addressing.

// A coordinate in texels, with the repetitions taken out.
APART float __weft_image_unnormalize(Image image, int sampler, int axis, float coordinate) {
    if (!IS_NORMALIZED(sampler)) return coordinate;
    if (ADDRESSING(sampler) == REPEAT) coordinate -= floor(coordinate);
    if (ADDRESSING(sampler) == MIRRORED_REPEAT) coordinate = fabs(coordinate - 2 * rint(0.5f * coordinate));
    return coordinate * size_along(image, axis);
}

// An integer that is outside any image on the same side, if `whole` does not fit one. The conversion gives the
// smallest integer for the rest.
static int to_index(float whole) { return (int)__weft_intrinsic_fmin_f32(whole, 0x1.fffffep30f); }

// Brings an index into the image, and clears `inside` if it names the border.
APART int __weft_image_address(Image image, int sampler, int axis, int index, private int *inside) {
    int size = size_along(image, axis);
    if (ADDRESSING(sampler) == CLAMP_TO_BORDER) *inside &= is_inside(image, axis, index);
    if (ADDRESSING(sampler) == REPEAT) index = index < 0 ? size - 1 : index < size ? index : 0;
    return ADDRESSING(sampler) == REPEAT ? index : to_edge(image, axis, index);
}

// ---- Filtering. `layer` is 0 unless the image is an array.

APART void __weft_image_nearest(Image image, int sampler, int dims, int x, int y, int z, int layer, private uint *color) {
    int inside = 1;
    x = __weft_image_address(image, sampler, 0, x, &inside);
    y = dims > 1 ? __weft_image_address(image, sampler, 1, y, &inside) : 0;
    z = dims > 2 ? __weft_image_address(image, sampler, 2, z, &inside) : layer;
    __weft_image_fetch(image, x, y, z, inside, color);
}

// The two texels around a coordinate, and the weight of the second.
typedef struct {
    int index[2];
    int inside[2];
    float weight;
} Neighbours;

APART void __weft_image_neighbours(Image image, int sampler, int axis, float coordinate, private Neighbours *found) {
    float centre = __weft_image_unnormalize(image, sampler, axis, coordinate) - 0.5f;
    int first = to_index(floor(centre));
    found->weight = centre - floor(centre);
    found->inside[0] = found->inside[1] = 1;
    found->index[0] = __weft_image_address(image, sampler, axis, first, &found->inside[0]);
    found->index[1] = __weft_image_address(image, sampler, axis, first + 1, &found->inside[1]);
}

// Unlike a + t (b - a), this cannot overflow, and it keeps a small `a` when b is large and t is small.
static uint blend(uint a, uint b, float t) { return as_uint(fma(t, as_float(b), fma(-t, as_float(a), as_float(a)))); }

APART void __weft_image_blend(private uint *color, private const uint *other, float weight) {
    color[0] = blend(color[0], other[0], weight);
    color[1] = blend(color[1], other[1], weight);
    color[2] = blend(color[2], other[2], weight);
    color[3] = blend(color[3], other[3], weight);
}

APART void __weft_image_line(Image image, private const Neighbours *x, int y, int z, int inside, private uint *color) {
    uint right[4];
    __weft_image_fetch(image, x->index[0], y, z, inside & x->inside[0], color);
    __weft_image_fetch(image, x->index[1], y, z, inside & x->inside[1], right);
    __weft_image_blend(color, right, x->weight);
}

void __weft_image_square(Image image, private const Neighbours *x, private const Neighbours *y, int z, int inside,
                         private uint *color) {
    uint below[4];
    __weft_image_line(image, x, y->index[0], z, inside & y->inside[0], color);
    __weft_image_line(image, x, y->index[1], z, inside & y->inside[1], below);
    __weft_image_blend(color, below, y->weight);
}

APART void __weft_image_linear(Image image, int sampler, int dims, float u, float v, float w, int layer,
                               private uint *color) {
    Neighbours x, y, z;
    __weft_image_neighbours(image, sampler, 0, u, &x);
    if (dims == 1) {
        __weft_image_line(image, &x, 0, layer, 1, color);
        return;
    }
    __weft_image_neighbours(image, sampler, 1, v, &y);
    if (dims == 2) {
        __weft_image_square(image, &x, &y, layer, 1, color);
        return;
    }
    uint behind[4];
    __weft_image_neighbours(image, sampler, 2, w, &z);
    __weft_image_square(image, &x, &y, z.index[0], z.inside[0], color);
    __weft_image_square(image, &x, &y, z.index[1], z.inside[1], behind);
    __weft_image_blend(color, behind, z.weight);
}

// ---- The instructions. Coordinates come in SPIR-V's order, so an array's layer follows its last axis.

static int nearest_index(Image image, int sampler, int axis, float coordinate) {
    return to_index(floor(__weft_image_unnormalize(image, sampler, axis, coordinate)));
}

void __weft_image_sample_i32_f32(Image image, int sampler, int dims, int arrayed, float u, float v, float w,
                                 private uint *color) {
    int layer = arrayed ? to_edge(image, LAYERS, to_index(rint(dims == 1 ? v : w))) : 0;
    if (IS_LINEAR(sampler)) {
        __weft_image_linear(image, sampler, dims, u, v, w, layer, color);
        return;
    }
    int x = nearest_index(image, sampler, 0, u);
    int y = dims > 1 ? nearest_index(image, sampler, 1, v) : 0;
    int z = dims > 2 ? nearest_index(image, sampler, 2, w) : 0;
    __weft_image_nearest(image, sampler, dims, x, y, z, layer, color);
}

void __weft_image_sample_i32_i32(Image image, int sampler, int dims, int arrayed, int x, int y, int z,
                                 private uint *color) {
    int layer = arrayed ? to_edge(image, LAYERS, dims == 1 ? y : z) : 0;
    __weft_image_nearest(image, sampler, dims, x, y, z, layer, color);
}

void __weft_image_read_i32(Image image, int dims, int arrayed, int x, int y, int z, private uint *color) {
    __weft_image_sample_i32_i32(image, CLAMP_TO_EDGE, dims, arrayed, x, y, z, color);
}

static void store_floats(private const uint *bits, private float *color) {
    color[0] = as_float(bits[0]);
    color[1] = as_float(bits[1]);
    color[2] = as_float(bits[2]);
    color[3] = as_float(bits[3]);
}

void __weft_image_sample_f32_f32(Image image, int sampler, int dims, int arrayed, float u, float v, float w,
                                 private float *color) {
    uint bits[4];
    __weft_image_sample_i32_f32(image, sampler, dims, arrayed, u, v, w, bits);
    store_floats(bits, color);
}

void __weft_image_sample_f32_i32(Image image, int sampler, int dims, int arrayed, int x, int y, int z,
                                 private float *color) {
    uint bits[4];
    __weft_image_sample_i32_i32(image, sampler, dims, arrayed, x, y, z, bits);
    store_floats(bits, color);
}

void __weft_image_read_f32(Image image, int dims, int arrayed, int x, int y, int z, private float *color) {
    __weft_image_sample_f32_i32(image, CLAMP_TO_EDGE, dims, arrayed, x, y, z, color);
}
