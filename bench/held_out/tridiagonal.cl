// Thomas's algorithm, for many interleaved systems.
kernel void tridiagonal(global double *x, global const double *diagonal, global const double *right, int n) {
    int system = get_global_id(0), systems = get_global_size(0);
    double upper[64], previous = 0, factor = 0;
    for (int i = 0; i < n; i++) {
        double pivot = diagonal[i * systems + system] - factor;
        upper[i] = factor = 1 / pivot;
        x[i * systems + system] = previous = (right[i * systems + system] - previous) * factor;
    }
    for (int i = n - 2; i >= 0; i--) x[i * systems + system] -= upper[i] * x[(i + 1) * systems + system];
}
