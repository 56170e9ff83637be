// The summed-area table of one tile for each work-item. The table has a first row of zeros.
kernel void integral_images(global uint *tables, global const uchar *tiles, int width, int height) {
    global const uchar *pixel = tiles + get_global_id(0) * width * height;
    global uint *above = tables + get_global_id(0) * width * (height + 1);
    for (int x = 0; x < width; x++) above[x] = 0;
    for (int y = 0; y < height; y++, above += width) {
        uint sum = 0;
        for (int x = 0; x < width; x++) {
            sum += *pixel++;
            above[width + x] = above[x] + sum;
        }
    }
}
