// A five-point stencil that stages each tile and its border in local memory.
kernel void halo_tiles(global float *out, global const float *in, int w, int h) {
    local float tile[18][18];
    int lx = get_local_id(0), ly = get_local_id(1), x = get_global_id(0), y = get_global_id(1);
    tile[ly + 1][lx + 1] = in[y * w + x];
    if (lx == 0) tile[ly + 1][0] = in[y * w + max(x - 1, 0)];
    if (lx == 15) tile[ly + 1][17] = in[y * w + min(x + 1, w - 1)];
    if (ly == 0) tile[0][lx + 1] = in[max(y - 1, 0) * w + x];
    if (ly == 15) tile[17][lx + 1] = in[min(y + 1, h - 1) * w + x];
    barrier(CLK_LOCAL_MEM_FENCE);
    out[y * w + x] = 0.25f * (tile[ly][lx + 1] + tile[ly + 2][lx + 1] + tile[ly + 1][lx] + tile[ly + 1][lx + 2]);
}
