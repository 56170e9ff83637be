// What reading an image from linear memory and from a GPU's texture share: samplers, and the components of a texel. A
// component's value travels as its 32 bits, whether it is a float or an integer.

#include "image.h"

#define ADDRESSING(sampler) ((sampler) & 0xe)
#define IS_NORMALIZED(sampler) (((sampler) & 1) != 0)
#define IS_LINEAR(sampler) (((sampler) & 0x20) != 0)
enum { CLAMP_TO_EDGE = 2, CLAMP_TO_BORDER = 4, REPEAT = 6, MIRRORED_REPEAT = 8 };

float __weft_image_unnormalize(Image image, int sampler, int axis, float coordinate);
float __weft_image_from_srgb(float encoded);
uint __weft_image_decode(Encoding encoding, int component, uint word, uint start, uint bits);

static bool has_integers(Image image) { return encoding_of(image) == UNSIGNED || encoding_of(image) == SIGNED; }

// The value of a component that the format lacks.
static uint absent_component(Image image, int component) {
    return component != ALPHA ? 0 : has_integers(image) ? 1 : as_uint(1.0f);
}

// For the widths in use, the product is within 1.5 ulp of the quotient, and exact at the ends. A field is converted
// where it stands, unless it holds the word's sign.
static float unsigned_fraction(uint word, uint start, uint bits) {
    uint shift = start + bits == 32 ? start : 0, mask = ones(bits) << (start - shift);
    return (float)(int)(word >> shift & mask) * (1 / (float)mask);
}

// A component that the format has, from the word of the texel that holds it.
static uint component_of(Image image, int component, uint word) {
    uint start = first_bit(image, component) % 32, bits = bit_count(image, component);
    if (encoding_of(image) == UNSIGNED_NORMALIZED) return as_uint(unsigned_fraction(word, start, bits));
    return __weft_image_decode(encoding_of(image), component, word, start, bits);
}
