// Library functions are called by some work-items only, and one writes through a pointer.
//! float in[50] = i * 0.7 + 0.1
//! float out[50]
//! double precise[50]
//! run math(in, out, precise) global 50
//! expect out within 1e-6 = i % 2 ? exp(-in[i]) + log(in[i]) : sin(in[i]) + 2 * cos(in[i])
//! expect precise within 1e-14 = exp(log(in[i]) * 1.5)

kernel void math(global float *in, global float *out, global double *precise) {
    int id = get_global_id(0);
    float x = in[id], cosine;
    if (id % 2) {
        out[id] = exp(-x) + log(x);
    } else {
        float sine = sincos(x, &cosine);
        out[id] = sine + 2 * cosine;
    }
    precise[id] = pow((double)x, 1.5);
}
