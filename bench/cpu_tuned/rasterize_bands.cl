// Twice the signed area that each of eight pixels makes with the edge from `a` to `b`.
float8 edge(float4 a, float4 b, float8 x, float y) {
    return (b.x - a.x) * (y - a.y) - (b.y - a.y) * (x - a.x);
}

// Draws triangles into a depth buffer, eight pixels at a time. A work-item has a band of rows.
kernel void rasterize_bands(global float *depths, global const float4 *corners, int triangles, int width, int rows) {
    int top = get_global_id(0) * rows;
    for (int t = 0; t < triangles; t++) {
        float4 a = corners[3 * t], b = corners[3 * t + 1], c = corners[3 * t + 2];
        float area = (b.x - a.x) * (c.y - a.y) - (b.y - a.y) * (c.x - a.x);
        if (area <= 0) continue;
        int2 low = max(convert_int2(fmin(fmin(a, b), c).xy), (int2)(0, top));
        int2 high = min(convert_int2(fmax(fmax(a, b), c).xy), (int2)(width, top + rows) - 1);
        for (int y = low.y; y <= high.y; y++) {
            for (int left = low.x & ~7; left <= high.x; left += 8) {
                float8 x = (float)left + (float8)(0, 1, 2, 3, 4, 5, 6, 7);
                float8 u = edge(b, c, x, y), v = edge(c, a, x, y), w = edge(a, b, x, y);
                int8 inside = u >= 0 && v >= 0 && w >= 0;
                if (!any(inside)) continue;
                global float *span = depths + y * width + left;
                float8 old = vload8(0, span), depth = (u * a.z + v * b.z + w * c.z) / area;
                vstore8(select(old, depth, inside & (depth > old)), 0, span);
            }
        }
    }
}
