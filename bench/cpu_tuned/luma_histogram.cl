// Each core counts its pixels in a private table, and adds that to the shared one.
kernel void luma_histogram(global uint *histogram, global const uchar4 *pixels, int count) {
    uint bins[256];
    for (int bin = 0; bin < 256; bin++) bins[bin] = 0;
    int block = (count - 1) / get_global_size(0) + 1, first = block * get_global_id(0);
    for (int i = first; i < min(first + block, count); i++) {
        uchar4 pixel = pixels[i];
        bins[(77 * pixel.x + 150 * pixel.y + 29 * pixel.z) >> 8]++;
    }
    for (int bin = 0; bin < 256; bin++)
        if (bins[bin]) atomic_add(&histogram[bin], bins[bin]);
}
