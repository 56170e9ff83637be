// Neighbouring rows of work-items touch neighbouring words, which are moved together and transposed.
//! int in[1536] = i * i
//! int direct[1536]
//! int staged[1536]
//! run transpose(in, direct, staged, int(48), int(32)) global 48, 32 local 16, 16 times 3
//! expect direct = in[i % 32 * 48 + i / 32]
//! expect staged = in[i % 32 * 48 + i / 32]

kernel void transpose(global int *in, global int *direct, global int *staged, int width, int height) {
    local int tile[16][17];
    int x = get_local_id(0), y = get_local_id(1), left = get_group_id(0) * 16, top = get_group_id(1) * 16;
    direct[(left + x) * height + top + y] = tile[y][x] = in[(top + y) * width + left + x];
    barrier(CLK_LOCAL_MEM_FENCE);
    staged[(left + y) * height + top + x] = tile[x][y];
}
