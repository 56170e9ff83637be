// The careful way to a length is only a few instructions, and yet stays behind a test.
//! global 8
//! local 8
//! prefer vectors
//! show code
kernel void short_cold_path(global float *out, float y) {
    out[get_local_id(0)] = length((float2)(get_local_id(0), y));
}
