// A dense layer of 8-bit weights. A work-item has four outputs, so that each input is loaded once for all of them.
kernel void quantized_layer(global uchar *out, global const uchar *in, global const char *weights, int inputs, int batch,
                            int shift) {
    int first = 4 * get_global_id(0), outputs = 4 * get_global_size(0);
    global const char *w = weights + first * inputs;
    for (int sample = 0; sample < batch; sample++) {
        int s0 = 0, s1 = 0, s2 = 0, s3 = 0;
        for (int k = 0; k < inputs; k++) {
            int x = in[sample * inputs + k];
            s0 += x * w[k];
            s1 += x * w[inputs + k];
            s2 += x * w[2 * inputs + k];
            s3 += x * w[3 * inputs + k];
        }
        vstore4(convert_uchar4_sat((int4)(s0, s1, s2, s3) >> shift), 0, out + sample * outputs + first);
    }
}
