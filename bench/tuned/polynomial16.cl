kernel void polynomial16(global float16 *out, global const float16 *in, constant float *coefficients, int degree) {
    float16 x = in[get_global_id(0)], sum = 0;
    for (int i = 0; i <= degree; i++) sum = fma(sum, x, coefficients[i]);
    out[get_global_id(0)] = sum;
}
