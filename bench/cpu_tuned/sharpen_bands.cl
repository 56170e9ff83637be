// An unsharp mask on bytes, which leaves faint detail alone. Each core has a band of rows.
kernel void sharpen_bands(global uchar *out, global const uchar *in, int width, int height, int threshold) {
    int band = (height + get_global_size(0) - 1) / get_global_size(0), top = get_global_id(0) * band;
    for (int y = top; y < min(top + band, height); y++) {
        global const uchar *row = in + y * width;
        global const uchar *up = y > 0 ? row - width : row, *down = y < height - 1 ? row + width : row;
        for (int x = 1; x < width - 1; x++) {
            int detail = row[x] - ((up[x] + down[x] + row[x - 1] + row[x + 1] + 2) >> 2);
            out[y * width + x] = abs(detail) > threshold ? clamp(row[x] + detail * 3 / 2, 0, 255) : row[x];
        }
    }
}
