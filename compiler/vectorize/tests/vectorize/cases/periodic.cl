//! prefer vectors
#define X (int)get_global_id(0)

// Indices whose distances are the same in every tile.
kernel void halved(global float *out, global const float *in) { out[X] = in[X / 2]; }
kernel void shifted(global float *out, global const float *in, int n) { out[X] = in[(X + 1 + n) / 2]; }
kernel void exchanged(global float *out, global const float *in) { out[X ^ 1] = in[X ^ 3]; }
kernel void with_gaps(global float2 *out, global const float2 *in) { out[X >> 2 << 3 | (X & 3)] = in[X]; }

// The phase of the first moves from tile to tile, the second is spread too far, and the stores of the third meet.
kernel void a_third(global float *out, global const float *in) { out[X] = in[X / 3]; }
kernel void far_apart(global float *out, global const float *in) { out[X] = in[X / 2 * 64]; }
kernel void meeting(global float *out, global const float *in) { out[X / 2] = in[X]; }
