// One radix-2 pass of a Stockham FFT.
kernel void fft_pass(global float2 *out, global const float2 *in, int span) {
    int i = get_global_id(0), half_length = get_global_size(0), k = i & (span - 1);
    float2 a = in[i], b = in[i + half_length];
    float c, s = sincos(-M_PI_F * k / span, &c);
    b = (float2)(b.x * c - b.y * s, b.x * s + b.y * c);
    int j = (i << 1) - k;
    out[j] = a + b;
    out[j + span] = a - b;
}
