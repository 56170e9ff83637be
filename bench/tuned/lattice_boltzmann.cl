// One step of D2Q9 on a torus.
constant int cx[9] = {0, 1, 0, -1, 0, 1, -1, -1, 1}, cy[9] = {0, 0, 1, 0, -1, 1, 1, -1, -1};
constant float weight[9] = {4.f / 9, 1.f / 9, 1.f / 9, 1.f / 9, 1.f / 9, 1.f / 36, 1.f / 36, 1.f / 36, 1.f / 36};
kernel void lattice_boltzmann(global float *out, global const float *in, int w, int h, float omega) {
    int x = get_global_id(0), y = get_global_id(1);
    float f[9], density = 0, ux = 0, uy = 0;
    for (int q = 0; q < 9; q++) {
        f[q] = in[(q * h + (y - cy[q] + h) % h) * w + (x - cx[q] + w) % w];
        density += f[q];
        ux += cx[q] * f[q];
        uy += cy[q] * f[q];
    }
    ux /= density;
    uy /= density;
    for (int q = 0; q < 9; q++) {
        float along = 3 * (cx[q] * ux + cy[q] * uy);
        float balance = weight[q] * density * (1 + along + 0.5f * along * along - 1.5f * (ux * ux + uy * uy));
        out[(q * h + y) * w + x] = f[q] + omega * (balance - f[q]);
    }
}
