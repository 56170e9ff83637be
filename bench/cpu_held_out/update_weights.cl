// A step of the Adam optimizer, with clipped gradients. `state` holds the weights, then each of their two moments.
kernel void update_weights(global float *state, global const float *gradients, uint count, float rate, float decay,
                           int step) {
    global float *weights = state, *means = state + count, *squares = means + count;
    float mean_bias = 1 - pown(0.9f, step), square_bias = 1 - pown(0.999f, step);
    uint block = (count + get_global_size(0) - 1) / get_global_size(0), first = get_global_id(0) * block;
    for (uint i = first, last = min(first + block, count); i < last; i++) {
        float gradient = clamp(gradients[i], -1.0f, 1.0f);
        means[i] = 0.9f * means[i] + 0.1f * gradient;
        squares[i] = 0.999f * squares[i] + 0.001f * gradient * gradient;
        weights[i] -= rate * (means[i] / mean_bias / (sqrt(squares[i] / square_bias) + 1e-8f) + decay * weights[i]);
    }
}
