kernel void binomial_option(global float *price, global const float *spot, global const float *strike, int steps) {
    size_t i = get_global_id(0);
    float value[129], up = exp(0.3f * rsqrt((float)steps)), odds = (1 - 1 / up) / (up - 1 / up);
    for (int j = 0; j <= steps; j++) value[j] = fmax(spot[i] * pown(up, 2 * j - steps) - strike[i], 0.0f);
    for (int level = steps; level > 0; level--)
        for (int j = 0; j < level; j++) value[j] = odds * value[j + 1] + (1 - odds) * value[j];
    price[i] = value[0];
}
