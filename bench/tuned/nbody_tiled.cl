kernel void nbody_tiled(global float4 *pull, global const float4 *body, local float4 *tile) {
    int me = get_local_id(0), size = get_local_size(0);
    float4 here = body[get_global_id(0)], sum = 0;
    for (int first = 0; first < get_global_size(0); first += size) {
        tile[me] = body[first + me];
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int j = 0; j < size; j++) {
            float4 d = tile[j] - here;
            float inverse = 1 / sqrt(d.x * d.x + d.y * d.y + d.z * d.z + 0.01f);
            sum += tile[j].w * inverse * inverse * inverse * d;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    pull[get_global_id(0)] = sum;
}
