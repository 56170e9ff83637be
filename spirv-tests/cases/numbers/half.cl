// Each operation on halves rounds to a half.
//! half in[40] = i * 0.37 - 5
//! half out[40]
//! run compute(in, out) global 40
//! expect out = half(in[i] * in[i]) + 0.5
//! float wide[40] = 1.00048828125, 1.0006, -1.0006, 65520, 1e-7
//! run store(wide, out) global 40
//! expect out = 1, 1, -1.0009765625, 65504, 5.9604644775390625e-8

#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#pragma OPENCL FP_CONTRACT OFF

kernel void compute(global half *in, global half *out) {
    half x = in[get_global_id(0)], square = x * x;
    out[get_global_id(0)] = square + 0.5h;
}

kernel void store(global float *in, global half *out) { vstore_half_rtn(in[get_global_id(0)], get_global_id(0), out); }
