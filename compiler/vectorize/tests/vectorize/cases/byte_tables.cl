//! narrow lanes
//! prefer vectors
//! show operations
#define ID get_global_id(0)

constant uchar DIGITS[16] = {1, 2, 3};
constant uchar LARGEST[256] = {1, 2, 3};
constant uchar TOO_LARGE[257] = {1, 2, 3};

kernel void digits(global uchar *data) { data[ID] = DIGITS[data[ID] & 15]; }
kernel void largest(global uchar *data) { data[ID] = LARGEST[data[ID]]; }
kernel void too_large(global ushort *data) { data[ID] = TOO_LARGE[data[ID]]; }

// Bytes are moved as words only if the records consist of whole words.
#define SUM(name, size)                                          \
    kernel void name(global int *out, global const uchar *in) {  \
        int sum = 0;                                             \
        for (int i = 0; i < size; i++) sum += in[size * ID + i]; \
        out[ID] = sum;                                           \
    }
SUM(whole_words, 4)
SUM(ragged, 6)
