//! float in[24] = NaN, inf, -inf, -0.0, 1e-40, 2.5, -3.5, 3e9
//! float halved[24]
//! float rounded[24]
//! int saturated[24]
//! int compared[24]
//! run special(in, halved, rounded, saturated, compared) global 24
//! expect halved = in[i] / 2
//! expect rounded = NaN, inf, -inf, -0.0, 0, 2, -4, 3e9
//! expect saturated = 0, 0x7FFFFFFF, -0x80000000, 0, 0, 2, -3, 0x7FFFFFFF
//! expect compared = (in[i] > 0) + 2 * !(in[i] <= 0) + 4 * (in[i] != in[i])

kernel void special(global float *in, global float *halved, global float *rounded, global int *saturated,
                    global int *compared) {
    int id = get_global_id(0);
    float x = in[id];
    halved[id] = x * 0.5f;
    rounded[id] = rint(x);
    saturated[id] = convert_int_sat(x);
    compared[id] = (x > 0) + 2 * !(x <= 0) + 4 * (x != x);
}
