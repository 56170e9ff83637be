// Motion search by the sum of absolute differences. A work-item has a row of 16x16 blocks.
kernel void match_blocks(global short2 *motion, global const uchar *frame, global const uchar *previous, int pitch,
                         int blocks, int reach) {
    int row = get_global_id(0);
    for (int block = 0; block < blocks; block++) {
        int corner = (16 * row + reach) * pitch + 16 * block + reach;
        uint least = UINT_MAX;
        short2 best = 0;
        for (int dy = -reach; dy <= reach; dy++) {
            for (int dx = -reach; dx <= reach; dx++) {
                global const uchar *ours = frame + corner, *theirs = previous + corner + dy * pitch + dx;
                uint cost = 0;
                for (int y = 0; y < 16; y++, ours += pitch, theirs += pitch)
                    for (int x = 0; x < 16; x++) cost += abs(ours[x] - theirs[x]);
                if (cost < least) {
                    least = cost;
                    best = (short2)(dx, dy);
                }
            }
        }
        motion[row * blocks + block] = best;
    }
}
