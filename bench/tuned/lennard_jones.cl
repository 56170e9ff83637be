kernel void lennard_jones(global float4 *force, global const float4 *position, global const int *neighbours,
                          int count, float cutoff) {
    int i = get_global_id(0), atoms = get_global_size(0);
    float4 me = position[i], sum = 0;
    for (int j = 0; j < count; j++) {
        float4 d = me - position[neighbours[j * atoms + i]];
        float r2 = d.x * d.x + d.y * d.y + d.z * d.z + 1;
        if (r2 < cutoff) {
            float inverse2 = 1 / r2, inverse6 = inverse2 * inverse2 * inverse2;
            sum.xyz += d.xyz * (inverse2 * inverse6 * (1.5f * inverse6 - 2));
        }
    }
    force[i] = sum;
}
