// Vector types whose components undergo the same, or nearly so.
//! uchar a[3216] = i * i * 29 / 7 + i
//! uchar b[3200] = i * 113 + i / 200
//! short s[1600] = i * i * 313 + i
//! float f[800] = i - 300
//! uchar mixed[3200] = 1
//! uchar picked[3200] = 1
//! uchar dilated[3200] = 1
//! uchar negative[3200] = 1
//! uchar blended[3200] = 1
//! uchar averaged[3160] = 1
//! short louder[1600] = 1
//! float scaled[800] = 1
//! run mix_bytes(a, b, mixed) global 200 times 3
//! run pick(a, b, picked) global 200 times 3
//! run dilate(a, dilated) global 200 times 3
//! run negate(a, negative) global 800 times 3
//! run blend(a, b, blended) global 800 times 3
//! run average(a, averaged, int(3)) global 790 times 3
//! run amplify(s, louder) global 200 times 3
//! run scale(f, scaled, float4(1, 2, 3, 4)) global 200 times 3
//! expect mixed = max((a[i] + b[i]) / 2 - 25, 0)
//! expect picked = a[i / 16 * 16 + b[i] % 16]
//! expect dilated = max(a[i], max(a[i + 1], a[i + 2]))
//! expect negative = i % 4 == 3 ? a[i] : min(255 - a[i] + 10, 255)
//! expect blended = (a[i] * b[i | 3] + b[i] * (255 - b[i | 3])) / 255
//! expect averaged = (a[i] + a[i + 20] + a[i + 40]) / 3
//! expect louder = max(-32768, min(32767, s[i] + (s[i] >> 2)))
//! expect scaled = f[i] * (i % 4 + 1) + f[i & ~3]

kernel void mix_bytes(global const uchar16 *a, global const uchar16 *b, global uchar16 *out) {
    size_t i = get_global_id(0);
    out[i] = sub_sat(hadd(a[i], b[i]), (uchar16)25);
}

kernel void pick(global const uchar16 *table, global const uchar16 *indices, global uchar16 *out) {
    size_t i = get_global_id(0);
    out[i] = shuffle(table[i], indices[i]);
}

kernel void dilate(global const uchar *in, global uchar *out) {
    size_t i = get_global_id(0);
    vstore16(max(vload16(i, in), max(vload16(i, in + 1), vload16(i, in + 2))), i, out);
}

kernel void negate(global const uchar4 *in, global uchar4 *out) {
    uchar4 pixel = in[get_global_id(0)];
    out[get_global_id(0)] = (uchar4)(add_sat((uchar3)255 - pixel.xyz, (uchar3)10), pixel.w);
}

kernel void blend(global const uchar4 *a, global const uchar4 *b, global uchar4 *out) {
    size_t i = get_global_id(0);
    int4 under = convert_int4(a[i]), over = convert_int4(b[i]);
    out[i] = convert_uchar4((under * over.w + over * (255 - over.w)) / 255);
}

kernel void average(global const uchar4 *in, global uchar4 *out, int frames) {
    ushort4 total = 0;
    for (int frame = 0; frame < frames; frame++) total += convert_ushort4(in[get_global_id(0) + 5 * frame]);
    out[get_global_id(0)] = convert_uchar4(total / (ushort)3);
}

kernel void amplify(global const short8 *in, global short8 *out) {
    size_t i = get_global_id(0);
    out[i] = add_sat(in[i], in[i] >> (short)2);
}

kernel void scale(global const float4 *in, global float4 *out, float4 factors) {
    size_t i = get_global_id(0);
    out[i] = in[i] * factors + in[i].x;
}
