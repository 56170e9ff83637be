float uniform(uint *state) {
    *state ^= *state << 13;
    *state ^= *state >> 17;
    *state ^= *state << 5;
    return ((*state >> 8) + 1) / 16777216.0f;
}

kernel void random_walk(global float *average, int steps) {
    uint state = get_global_id(0) * 747796405u | 1;
    float price = 100, sum = 0;
    for (int step = 0; step < steps; step++) {
        float radius = sqrt(-2 * log(uniform(&state)));
        price *= exp(0.01f * radius * cos(2 * M_PI_F * uniform(&state)));
        sum += price;
    }
    average[get_global_id(0)] = sum / steps;
}
