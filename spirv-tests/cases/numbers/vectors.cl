//! float in[84] = i % 13 - 4
//! float out[84]
//! float triples[63]
//! run vectors(in, out, triples, float4(1, 2, 3, 4)) global 21
//! expect out = in[i ^ 3] > 0 ? in[i ^ 3] * (i % 4 + 1) : -1
//! expect triples = in[i + 1], in[i - 1], in[i] + (i / 3 % 4 + 1)

kernel void vectors(global float4 *in, global float4 *out, global float *triples, float4 scale) {
    int id = get_global_id(0);
    float4 reversed = in[id].wzyx;
    out[id] = reversed > 0 ? reversed * scale : -1;
    float3 triple = vload3(id, (global float *)in);
    triple.xy = triple.yx;
    triple.z += scale[id % 4];
    vstore3(triple, id, triples);
}
