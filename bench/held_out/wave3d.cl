// An eighth-order step of the wave equation, with each work-item marching along z.
kernel void wave3d(global float *next, global const float *now, global const float *speed, constant float *c, int n) {
    int x = get_global_id(0) + 4, y = get_global_id(1) + 4;
    for (int z = 4; z < n - 4; z++) {
        int at = (z * n + y) * n + x;
        float curvature = c[0] * now[at];
        for (int r = 1; r <= 4; r++)
            curvature += c[r] * (now[at - r] + now[at + r] + now[at - r * n] + now[at + r * n] + now[at - r * n * n] +
                                 now[at + r * n * n]);
        next[at] = 2 * now[at] + speed[at] * curvature;
    }
}
