// Images in a GPU's own layout, which kernels reach through handles. A *texture* reads through a cache that writes do not
// update, and decodes and filters in hardware. A *surface* loads and stores bytes.
//
// On a GPU, `__weft_gpu_NAME` stands in for `__weft_NAME`, and calls that as `__weft_general_NAME` for an image that lies in
// linear memory. Addressing and encoding stay those of the other files.

#include "image_read.h"

void __weft_general_image_fetch(Image image, int x, int y, int z, int inside, private uint *color);
void __weft_general_image_linear(Image image, int sampler, int dims, float u, float v, float w, int layer, private uint *color);
void __weft_general_image_store(Image image, int x, int y, int z, uint first, uint second, uint third, uint fourth);
ulong __weft_general_image_load_bytes(Image image, int column, int y, int size);
void __weft_general_image_store_bytes(Image image, int column, int y, int size, ulong bits);

// In the order of the IR's `Geometry` and `Lookup`.
enum { PLANE, PLANE_ARRAY, VOLUME };
enum { INTEGERS, FLOATS, FILTERED };
// SPIR-V's number for this channel type.
enum { SNORM_INT8 = 0 };

// An `ImageHandles` (src/image.rs) follows the descriptor.
enum { SURFACE, NEAREST, LINEAR_TO_EDGE, LINEAR_TO_BORDER, LINEAR_REPEATING };
static ulong handle(Image image, int which) { return __weft_intrinsic_launch_i64(image + 56 + 8 * (ulong)which); }
static bool has_handles(Image image) { return __weft_intrinsic_launch_u8(image + 96) != 0; }
static uint geometry_of(Image image) { return __weft_intrinsic_launch_u8(image + 97); }
static bool is_read_only(Image image) { return __weft_intrinsic_launch_u8(image + 98) != 0; }

#define BY_GEOMETRY(image, intrinsic, ...)                                                                             \
    (geometry_of(image) == PLANE    ? intrinsic(PLANE, __VA_ARGS__)                                                    \
     : geometry_of(image) == VOLUME ? intrinsic(VOLUME, __VA_ARGS__)                                                   \
                                    : intrinsic(PLANE_ARRAY, __VA_ARGS__))

// ---- Surfaces. A column is counted in bytes.

APART uint __weft_surface_load(Image image, int column, int y, int z, int bytes) {
#define LOAD(bytes) BY_GEOMETRY(image, __weft_intrinsic_surface_load, bytes, handle(image, SURFACE), column, y, z)
    return bytes == 1 ? LOAD(1) : bytes == 2 ? LOAD(2) : LOAD(4);
}

APART void __weft_surface_store(Image image, int column, int y, int z, int bytes, uint first, uint second, uint third,
                                uint fourth) {
#define STORE(bytes)                                                                                                   \
    BY_GEOMETRY(image, __weft_intrinsic_surface_store, bytes, handle(image, SURFACE), column, y, z, first, second, third, fourth)
    if (bytes == 4) STORE(4);
    else if (bytes == 16) STORE(16);
    else if (bytes == 8) STORE(8);
    else if (bytes == 2) STORE(2);
    else STORE(1);
}

APART uint __weft_surface_word(Image image, int x, int y, int z, int word) {
    int bytes = texel_bytes(image);
    return 4 * word < bytes ? __weft_surface_load(image, x * bytes + 4 * word, y, z, min(bytes, 4)) : 0;
}

APART uint __weft_surface_component(Image image, private const uint *words, int inside, int component) {
    if (bit_count(image, component) == 0) return absent_component(image, component);
    uint word = words[first_bit(image, component) / 32];
    return component_of(image, component, inside ? word : 0);
}

void __weft_gpu_image_store(Image image, int x, int y, int z, uint first, uint second, uint third, uint fourth) {
    int bytes = texel_bytes(image);
    if (has_handles(image)) __weft_surface_store(image, x * bytes, y, z, bytes, first, second, third, fourth);
    else __weft_general_image_store(image, x, y, z, first, second, third, fourth);
}

// A block need not be aligned, and an access to a surface must be.
ulong __weft_gpu_image_load_bytes(Image image, int column, int y, int size) {
    if (!has_handles(image)) return __weft_general_image_load_bytes(image, column, y, size);
    ulong bits = 0;
    int step = size >= 4 && column % 4 == 0 ? 4 : 1;
    for (int at = 0; at < size; at += step) bits |= (ulong)__weft_surface_load(image, column + at, y, 0, step) << 8 * at;
    return bits;
}

void __weft_gpu_image_store_bytes(Image image, int column, int y, int size, ulong bits) {
    if (!has_handles(image)) {
        __weft_general_image_store_bytes(image, column, y, size, bits);
        return;
    }
    int step = min(size, 4);
    for (int at = 0; at < size; at += step) __weft_surface_store(image, column + at, y, 0, step, bits >> 8 * at, 0, 0, 0);
}

// ---- Textures. They give a texel's channels in the order of memory, and sRGB as it is encoded.

#define LOOK_UP(lookup, texture, x, y, z)                                                                              \
    channels[0] = BY_GEOMETRY(image, __weft_intrinsic_texture, lookup, 0, texture, x, y, z),                           \
    channels[1] = BY_GEOMETRY(image, __weft_intrinsic_texture, lookup, 1, texture, x, y, z),                           \
    channels[2] = BY_GEOMETRY(image, __weft_intrinsic_texture, lookup, 2, texture, x, y, z),                           \
    channels[3] = BY_GEOMETRY(image, __weft_intrinsic_texture, lookup, 3, texture, x, y, z)

APART uint __weft_texture_component(Image image, private const uint *channels, int inside, int component) {
    uint bits = bit_count(image, component);
    if (bits == 0) return absent_component(image, component);
    uint channel = channels[first_bit(image, component) / bits], value = inside ? channel : 0;
    return encoding_of(image) == SRGB && component != ALPHA ? as_uint(__weft_image_from_srgb(as_float(value))) : value;
}

static void arrange(Image image, private const uint *channels, int inside, private uint *color) {
    color[0] = __weft_texture_component(image, channels, inside, 0);
    color[1] = __weft_texture_component(image, channels, inside, 1);
    color[2] = __weft_texture_component(image, channels, inside, 2);
    color[3] = __weft_texture_component(image, channels, inside, 3);
}

void __weft_gpu_image_fetch(Image image, int x, int y, int z, int inside, private uint *color) {
    if (!has_handles(image)) {
        __weft_general_image_fetch(image, x, y, z, inside, color);
    } else if (is_read_only(image)) {
        uint channels[4];
        if (has_integers(image)) LOOK_UP(INTEGERS, handle(image, NEAREST), x, y, z);
        else LOOK_UP(FLOATS, handle(image, NEAREST), x, y, z);
        arrange(image, channels, inside, color);
    } else {
        uint words[4] = {__weft_surface_word(image, x, y, z, 0), __weft_surface_word(image, x, y, z, 1),
                         __weft_surface_word(image, x, y, z, 2), __weft_surface_word(image, x, y, z, 3)};
        color[0] = __weft_surface_component(image, words, inside, 0);
        color[1] = __weft_surface_component(image, words, inside, 1);
        color[2] = __weft_surface_component(image, words, inside, 2);
        color[3] = __weft_surface_component(image, words, inside, 3);
    }
}

// The hardware's weights have 8 bits, which OpenCL allows. But sRGB must be decoded before it is blended, and a blend of signed
// bytes strays by more than the one step that the conformance tests allow.
static bool hardware_can_filter(Image image) {
    return !has_integers(image) && encoding_of(image) != SRGB && channel_type(image) != SNORM_INT8;
}

void __weft_gpu_image_linear(Image image, int sampler, int dims, float u, float v, float w, int layer, private uint *color) {
    if (!has_handles(image) || !is_read_only(image) || !hardware_can_filter(image)) {
        __weft_general_image_linear(image, sampler, dims, u, v, w, layer, color);
        return;
    }
    ulong texture = handle(image, LINEAR_REPEATING);
    // Only that texture takes normalized coordinates.
    if (ADDRESSING(sampler) != REPEAT || !IS_NORMALIZED(sampler)) {
        texture = handle(image, ADDRESSING(sampler) == CLAMP_TO_BORDER ? LINEAR_TO_BORDER : LINEAR_TO_EDGE);
        u = __weft_image_unnormalize(image, sampler, 0, u);
        v = __weft_image_unnormalize(image, sampler, 1, v);
        w = __weft_image_unnormalize(image, sampler, 2, w);
    }
    uint channels[4], third = dims == 3 ? as_uint(w) : layer;
    LOOK_UP(FILTERED, texture, as_uint(u), as_uint(v), third);
    arrange(image, channels, 1, color);
}
