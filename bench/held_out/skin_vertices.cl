float4 transform(float16 m, float4 v) {
    return (float4)(dot(m.s0123, v), dot(m.s4567, v), dot(m.s89ab, v), dot(m.scdef, v));
}

kernel void skin_vertices(global float4 *out, global const float4 *vertices, global const uchar2 *joints,
                          global const float16 *bones) {
    size_t i = get_global_id(0);
    float4 v = (float4)(vertices[i].xyz, 1);
    out[i] = mix(transform(bones[joints[i].x], v), transform(bones[joints[i].y], v), vertices[i].w);
}
