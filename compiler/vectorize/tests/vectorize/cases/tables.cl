// This machine looks up tables of up to 128 bytes by permutation.
//! prefer vectors
//! show operations
#define ID get_global_id(0)

constant int FITS[32] = {1, 2, 3};
constant int TOO_LARGE[33] = {1, 2, 3};
constant uchar BYTES[127] = {1, 2, 3};

kernel void fits(global int *data) { data[ID] = FITS[data[ID]]; }
kernel void too_large(global int *data) { data[ID] = TOO_LARGE[data[ID]]; }
kernel void part_of_it_fits(global int *data) { data[ID] = TOO_LARGE[data[ID] & 31]; }
kernel void bytes(global int *data) { data[ID] = BYTES[data[ID]]; }
kernel void buffer_of_unknown_size(global int *data, global int *table) { data[ID] = table[data[ID] & 7]; }
