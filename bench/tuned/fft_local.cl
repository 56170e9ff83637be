// A 256-point FFT for each work-group.
kernel void fft_local(global float2 *out, global const float2 *in, constant float2 *twiddle) {
    local float2 x[256];
    int me = get_local_id(0), base = get_group_id(0) * 256;
    float2 a = in[base + me], b = in[base + me + 128];
    for (int span = 1; span < 256; span *= 2) {
        int k = me & (span - 1), j = 2 * me - k;
        float2 w = twiddle[k * (128 / span)];
        b = (float2)(b.x * w.x - b.y * w.y, b.x * w.y + b.y * w.x);
        x[j] = a + b;
        x[j + span] = a - b;
        barrier(CLK_LOCAL_MEM_FENCE);
        a = x[me];
        b = x[me + 128];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    out[base + me] = a;
    out[base + me + 128] = b;
}
