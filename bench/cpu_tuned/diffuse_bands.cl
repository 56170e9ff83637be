// One step of diffusion with a varying conductivity. Each core has a band of rows.
kernel void diffuse_bands(global double *next, global const double *now, global const double *conductivity, int width,
                          int height, double step) {
    int core = get_global_id(0), cores = get_global_size(0), inner = height - 2;
    for (int y = 1 + inner * core / cores; y < 1 + inner * (core + 1) / cores; y++) {
        for (int x = 1; x < width - 1; x++) {
            int at = y * width + x;
            double around = now[at - 1] + now[at + 1] + now[at - width] + now[at + width];
            next[at] = now[at] + step * conductivity[at] * (around - 4 * now[at]);
        }
    }
}
