//! global 1
//! buffers 1048576
//! keep components
//! narrow lanes
//! prefer iterations
//! show operations

// Two iterations fill a register of bytes. One load serves both, and each stores its own half.
kernel void spread(global uchar16 *out, global const uchar16 *in, int n) {
    for (int i = 0; i < n; i++) out[2 * i] = in[i] >> 4, out[2 * i + 1] = in[i] & (uchar)15;
}
