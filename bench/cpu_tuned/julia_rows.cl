// The cores take the rows in turn, since the points inside the set cost the most.
kernel void julia_rows(global ushort *steps, int width, int height, float c_real, float c_imaginary, int limit) {
    for (int row = get_global_id(0); row < height; row += get_global_size(0)) {
        for (int column = 0; column < width; column++) {
            float x = 3.0f * column / width - 1.5f, y = 2.0f * row / height - 1;
            int step = 0;
            for (; step < limit; step++) {
                float xx = x * x, yy = y * y;
                if (xx + yy > 4) break;
                y = 2 * x * y + c_imaginary;
                x = xx - yy + c_real;
            }
            steps[row * width + column] = step;
        }
    }
}
