// What reading and writing images share. An image is the address of an `ImageDescriptor` (src/image.rs).
//
// The JIT knows the format and the sampler, and prunes as it inlines. So the code asks about them freely, and each
// path that is more than a few instructions is a function of its own, which is loaded only if it is taken.

#pragma OPENCL EXTENSION cl_khr_fp16 : enable

#include "intrinsics.h"

// Keeps a small function out of its callers until the JIT inlines it.
#define APART __attribute__((noinline))

typedef ulong Image;

typedef enum { UNSIGNED_NORMALIZED, SIGNED_NORMALIZED, UNSIGNED, SIGNED, FLOATING, SRGB } Encoding;

enum { LAYERS = 3, ALPHA = 3 };

static ulong address_of(Image image) { return __weft_intrinsic_launch_i64(image); }
static long row_pitch(Image image) { return __weft_intrinsic_launch_i64(image + 8); }
static long slice_pitch(Image image) { return __weft_intrinsic_launch_i64(image + 16); }
static int size_along(Image image, int axis) { return __weft_intrinsic_launch_i32(image + 24 + 4 * (ulong)axis); }
static uint channel_order(Image image) { return __weft_intrinsic_launch_u8(image + 40); }
static uint channel_type(Image image) { return __weft_intrinsic_launch_u8(image + 41); }
static int texel_bytes(Image image) { return __weft_intrinsic_launch_u8(image + 42); }
static Encoding encoding_of(Image image) { return __weft_intrinsic_launch_u8(image + 43); }
static bool is_huge(Image image) { return __weft_intrinsic_launch_u8(image + 44) != 0; }
static uint first_bit(Image image, int component) { return __weft_intrinsic_launch_u8(image + 48 + (ulong)component); }
static uint bit_count(Image image, int component) { return __weft_intrinsic_launch_u8(image + 52 + (ulong)component); }

// The largest unsigned number of this many bits.
static uint ones(uint bits) { return ~0u >> (32 - bits); }

// Here y is a row and z is a slice or a layer. An offset of 32 bits lets a gather fill a whole register.
static global uchar *texel_address(Image image, int x, int y, int z) {
    global uchar *first = (global uchar *)address_of(image);
    if (is_huge(image)) return first + ((long)x * texel_bytes(image) + y * row_pitch(image) + z * slice_pitch(image));
    return first + (x * texel_bytes(image) + y * (int)row_pitch(image) + z * (int)slice_pitch(image));
}

static bool is_inside(Image image, int axis, int index) { return (uint)index < (uint)size_along(image, axis); }
