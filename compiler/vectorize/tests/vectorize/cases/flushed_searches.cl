// Flushing denormals rules out a search among floats, but not one among integers. These note too many values with the
// best to run as serial steps instead.
//! global 1
//! buffers 1048576
//! flush denormals

#define SEARCH(T) (global int16 *out, global const T *in, int n) { \
    T least = in[0]; \
    int16 x = out[0], y = out[1], noted_x = 0, noted_y = 0; \
    for (int i = 1; i < n; i++) { \
        T offer = in[i]; \
        int16 is_less = offer < least ? -1 : 0; \
        noted_x = is_less ? x + i : noted_x; \
        noted_y = is_less ? y + i : noted_y; \
        least = offer < least ? offer : least; \
    } \
    out[2] = noted_x; \
    out[3] = noted_y; \
}

kernel void among_integers SEARCH(int)
kernel void among_floats SEARCH(float)
