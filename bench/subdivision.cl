// Recursive subdivision by device-side enqueue. The host includes this file too, for the results that it expects.

enum { SIDE = 2048, LEAF = 8, FRACTION = 12, MAX_STEPS = 128, BORDER_ITEMS = 32, TERMS = 1 << 20, LEAF_TERMS = 16 };

// The steps before a point escapes the Mandelbrot set. It is in fixed point, so that every driver agrees.
static int dwell(int column, int row) {
    int real = 6 * column - (2 << FRACTION), imaginary = 6 * (row - SIDE / 2), x = 0, y = 0, steps = 0;
    for (; steps < MAX_STEPS && x * x + y * y < 4 << 2 * FRACTION; steps++) {
        int next = ((x * x - y * y) >> FRACTION) + real;
        y = (x * y >> (FRACTION - 1)) + imaginary;
        x = next;
    }
    return steps;
}

// Whether the `k`th pixel of each edge of a square has this dwell.
static bool edges_have(int steps, int left, int top, int size, int k) {
    return (dwell(left + k, top) == steps) & (dwell(left + k, top + size - 1) == steps) &
           (dwell(left, top + k) == steps) & (dwell(left + size - 1, top + k) == steps);
}

static int sum_of_terms(int first, int count) {
    unsigned sum = 0;
    for (unsigned k = first; k < first + count; k++) sum += k * k >> 3;
    return sum;
}

#ifdef __OPENCL_C_VERSION__
#define LATER(range, ...) enqueue_kernel(get_default_queue(), CLK_ENQUEUE_FLAGS_NO_WAIT, range, __VA_ARGS__)

// Mariani and Silver's algorithm. Each of four work-groups takes a quarter: it fills that if its whole border has one
// dwell, and else subdivides it.
static void take_quarter(global int *image, int whole_left, int whole_top, int size) {
    int left = whole_left + get_group_id(0) % 2 * size, top = whole_top + get_group_id(0) / 2 * size;
    int corner = dwell(left, top), is_flat = size < SIDE / 4;
    for (int k = get_local_id(0); k < size; k += BORDER_ITEMS) is_flat &= edges_have(corner, left, top, size, k);
    is_flat = work_group_all(is_flat);
    if (get_local_id(0) != 0) return;
    size_t square[2] = {size, size};
    if (is_flat) {
        LATER(ndrange_2D(square), ^{ image[(top + (int)get_global_id(1)) * SIDE + left + (int)get_global_id(0)] = corner; });
    } else if (size > LEAF) {
        LATER(ndrange_1D(4 * BORDER_ITEMS, BORDER_ITEMS), ^{ take_quarter(image, left, top, size / 2); });
    } else {
        LATER(ndrange_2D(square), ^{
            int column = left + get_global_id(0), row = top + get_global_id(1);
            image[row * SIDE + column] = dwell(column, row);
        });
    }
}

kernel void mandelbrot(global int *image) {
    LATER(ndrange_1D(4 * BORDER_ITEMS, BORDER_ITEMS), ^{ take_quarter(image, 0, 0, SIDE / 2); });
}

// Halves a sum until its parts are tiny, so that nearly all the time is the launches'.
static void bisect(global int *sums, int first, int count) {
    if (count <= LEAF_TERMS) {
        sums[first / LEAF_TERMS] = sum_of_terms(first, count);
    } else {
        LATER(ndrange_1D(2), ^{ bisect(sums, first + get_global_id(0) * count / 2, count / 2); });
    }
}

kernel void bisection(global int *sums) { bisect(sums, 0, TERMS); }
#endif
