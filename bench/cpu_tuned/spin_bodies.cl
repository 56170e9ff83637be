float4 compose(float4 p, float4 q) {
    float4 flip = (float4)(1, 1, 1, -1);
    return p.wwww * q + (p.xyzx * q.wwwx + p.yzxy * q.zxyy) * flip - p.zxyz * q.yzxz;
}

// Advances each body's orientation, a quaternion, and turns its axis by it.
kernel void spin_bodies(global float4 *axes, global const float4 *orientations, global const float4 *spins, int count,
                        float step) {
    int block = (count + get_global_size(0) - 1) / get_global_size(0), first = get_global_id(0) * block;
    for (int i = first; i < min(first + block, count); i++) {
        float4 q = orientations[i];
        q = normalize(q + 0.5f * step * compose((float4)(spins[i].xyz, 0), q));
        float3 up = (float3)(0, 0.6f, 0.8f), twice = 2 * cross(q.xyz, up);
        axes[i] = (float4)(up + q.w * twice + cross(q.xyz, twice), length(spins[i].xyz));
    }
}
