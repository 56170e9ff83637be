// Reads that differ only in their last coordinate are not one read.
//! image source[4, 2, 2] r float = i * i
//! float steps[8]
//! run subtract(steps, source) global 4, 2
//! expect steps = source[i + 8] - source[i]

kernel void subtract(global float *steps, read_only image3d_t source) {
    int x = get_global_id(0), y = get_global_id(1);
    steps[4 * y + x] = read_imagef(source, (int4)(x, y, 1, 0)).x - read_imagef(source, (int4)(x, y, 0, 0)).x;
}
