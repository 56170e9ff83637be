kernel void axpy_small(global double *out, global const double *x, global const double *y, double a) {
    size_t i = get_global_id(0);
    out[i] = a * x[i] + y[i];
}
