typedef struct { float3 origin, direction; } Ray;

int nearest(Ray ray, global const float4 *spheres, int count, float *distance) {
    int hit = -1;
    *distance = 1e9f;
    for (int i = 0; i < count; i++) {
        float3 to_centre = spheres[i].xyz - ray.origin;
        float along = dot(to_centre, ray.direction);
        float gap = along * along - dot(to_centre, to_centre) + spheres[i].w * spheres[i].w;
        if (gap < 0) continue;
        float t = along - sqrt(gap);
        if (t > 0.01f && t < *distance) {
            *distance = t;
            hit = i;
        }
    }
    return hit;
}

kernel void ray_spheres(global float *out, global const float4 *spheres, int count, int side) {
    int x = get_global_id(0), y = get_global_id(1);
    Ray ray = {(float3)(0, 0, -20), normalize((float3)((float)x / side - 0.5f, (float)y / side - 0.5f, 1))};
    float light = 0, strength = 1, distance;
    for (int bounce = 0; bounce < 3; bounce++) {
        int hit = nearest(ray, spheres, count, &distance);
        if (hit < 0) break;
        ray.origin += distance * ray.direction;
        float3 normal = normalize(ray.origin - spheres[hit].xyz);
        light += strength * fmax(normal.y, 0.1f);
        ray.direction -= 2 * dot(ray.direction, normal) * normal;
        strength *= 0.5f;
    }
    out[y * side + x] = light;
}
