// A fully connected layer, whose weights have a row for each output.
kernel void dense_gelu(global float *out, global const float *in, global const float *weights, int inputs) {
    int neuron = get_global_id(0), sample = get_global_id(1);
    float x = 0;
    for (int k = 0; k < inputs; k++) x += in[sample * inputs + k] * weights[neuron * inputs + k];
    out[sample * get_global_size(0) + neuron] = 0.5f * x * (1 + tanh(0.7978846f * (x + 0.044715f * x * x * x)));
}
