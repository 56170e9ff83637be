float scene(float3 p) {
    float ring = length((float2)(length(p.xz) - 1.2f, p.y)) - 0.3f;
    float box = length(fmax(fabs(p) - 0.5f, 0.0f)) - 0.1f;
    return fmin(fmin(ring, box), p.y + 1 + 0.1f * sin(3 * p.x));
}

kernel void ray_march(global float *depth, int side) {
    int x = get_global_id(0), y = get_global_id(1);
    float3 direction = normalize((float3)((float)x / side - 0.5f, 0.2f - (float)y / side, 1));
    float t = 0;
    for (int step = 0; step < 64 && t < 20; step++) {
        float distance = scene((float3)(0, 1, -4) + t * direction);
        if (distance < 1e-3f) break;
        t += distance;
    }
    depth[y * side + x] = t;
}
