// One call at least for each way in which a built-in function becomes SPIR-V.
kernel void math(global float4 *f, global double *d, global half *h, global int4 *i, global uchar8 *b, int n) {
    float4 x = f[0], whole;
    int4 exponent;
    f[1] = fmax(x, 0) + clamp(x, 0.0f, 1) + mix(x, x, 0.5f) + step(0.5f, x) + ldexp(x, n) + fract(x, &whole);
    f[2] = frexp(x, &exponent) + remquo(x, x, i) + nan(as_uint4(x)) + native_sin(x) + cross(x, x) + dot(x, x);
    d[0] = pown(d[1], 3) + length(d[2]) + dot(d[1], d[2]) + M_PI + ilogb(d[3]);
    h[0] = sqrt(h[1]) * 2.0h + M_PI_H;
    i[1] = isnan(x) + isless(x, x) + any(i[0]) + all(n) + signbit(d[0]) + select(i[0], i[1], i[2]);
    i[2] = convert_int4_sat_rtp(x) + convert_int4(x) + convert_int4_sat(as_uint4(x)) + upsample((short)n, (ushort)n);
    b[0] = add_sat(b[0], b[1]) + convert_uchar8_sat(convert_short8(b[2])) + abs(as_char8(b[3])) + min(b[0], 3);
    f[3] = shuffle2(x.xy, x.zw, as_uint4(i[0])) + vload4(n, (global float *)f) + vload_half4(0, h) + convert_float4_rtz(i[0]);
    vstore3(x.xyz, n, (global float *)f);
    vstorea_half4_rtz(x, n, h);
    vstore_half(d[0], n, h);
    i[3].x = get_global_id(n) + get_local_size(5) + get_work_dim() + mad24(n, n, 1);
}

kernel void memory(global int *g, local int *l, global ulong *wide, global float *f) {
    event_t copied = async_work_group_copy(l, g, 16, 0);
    copied = async_work_group_strided_copy(g, l, 16, 2, copied);
    wait_group_events(1, &copied);
    prefetch(g, 4);
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    mem_fence(g[0]);
    g[0] = atomic_add(g, 1) + atomic_inc(l) + atomic_cmpxchg(g, 1, 2) + atom_max(wide, 1) + atomic_xchg(f, 1);
}

constant sampler_t linear = CLK_NORMALIZED_COORDS_TRUE | CLK_ADDRESS_REPEAT | CLK_FILTER_LINEAR;

float4 fetch(image2d_t image, sampler_t sampler) { return read_imagef(image, sampler, (float2)(0.5f)); }

kernel void images(image2d_t plane, write_only image3d_t volume, image1d_buffer_t row, image2d_array_depth_t depths,
                   image1d_array_t rows, sampler_t given) {
    const sampler_t nearest = CLK_FILTER_NEAREST;
    float4 color = fetch(plane, linear) + fetch(plane, given) + read_imagef(rows, nearest, (int2)(0));
    color += read_imagef(depths, given, (float4)(0)) + read_imagef(depths, (int4)(0)) + read_imageui(row, 3).x;
    int size = get_image_width(row) + get_image_height(plane) + get_image_array_size(rows) + get_image_dim(plane).y;
    if (get_image_channel_order(plane) == CLK_RGBA) write_imagef(volume, get_image_dim(volume) - size, color);
}
