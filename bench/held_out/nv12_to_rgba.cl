kernel void nv12_to_rgba(global uchar4 *out, global const uchar *frame, int w, int h) {
    int x = get_global_id(0), y = get_global_id(1), chroma = w * h + y / 2 * w + (x & ~1);
    int luma = 298 * (frame[y * w + x] - 16) + 128, u = frame[chroma] - 128, v = frame[chroma + 1] - 128;
    out[y * w + x] = convert_uchar4_sat((int4)(luma + 409 * v, luma - 100 * u - 208 * v, luma + 516 * u, 65280) >> 8);
}
