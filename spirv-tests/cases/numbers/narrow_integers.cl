// Integer functions on every kind of pair of signed bytes.
//! char x[256] = i * 37 + 128
//! char y[256] = i * i * 11 + i / 3 + 127
//! char sum[256]
//! char mean[256]
//! char product[256]
//! uchar distance[256]
//! uchar turned[256]
//! run bytes(x, y, sum, mean, product, distance, turned) global 256
//! expect sum = max(-128, min(127, x[i] + y[i]))
//! expect mean = (x[i] + y[i] + 1) >> 1
//! expect product = max(-128, min(127, x[i] * y[i] + x[i])) ^ (x[i] * y[i] >> 8)
//! expect distance = max(x[i], y[i]) - min(x[i], y[i])
//! expect turned = uchar(x[i]) << (y[i] & 7) | uchar(x[i]) >> (8 - (y[i] & 7))

kernel void bytes(global char *xs, global char *ys, global char *sum, global char *mean, global char *product,
                  global uchar *distance, global char *turned) {
    size_t i = get_global_id(0);
    char x = xs[i], y = ys[i];
    sum[i] = add_sat(x, y);
    mean[i] = rhadd(x, y);
    product[i] = mad_sat(x, y, x) ^ mul_hi(x, y);
    distance[i] = abs_diff(x, y);
    turned[i] = rotate(x, y);
}
