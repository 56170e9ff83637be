// Fills in the missing lines of a video field, along whichever of three directions changes least.
kernel void deinterlace_fields(global uchar *frame, global const uchar *field, int width, int lines) {
    int core = get_global_id(0), cores = get_global_size(0);
    for (int y = lines * core / cores; y < lines * (core + 1) / cores; y++) {
        global const uchar *above = field + y * width, *below = field + min(y + 1, lines - 1) * width;
        global uchar *kept = frame + 2 * y * width, *filled = kept + width;
        for (int x = 0; x < width; x++) kept[x] = above[x];
        filled[0] = above[0];
        filled[width - 1] = above[width - 1];
        for (int x = 1; x < width - 1; x++) {
            int least = abs(above[x] - below[x]), sum = above[x] + below[x];
            for (int slant = -1; slant <= 1; slant += 2) {
                int change = abs(above[x + slant] - below[x - slant]);
                if (change < least) {
                    least = change;
                    sum = above[x + slant] + below[x - slant];
                }
            }
            filled[x] = (sum + 1) >> 1;
        }
    }
}
