// Clang 15 does not have these functions. Their extension is not listed, so another stands for the devices that have it.
//! producers source
//! needs cl_intel_bfloat16_conversions
//! int out[100]
//! float products[20]
//! run combine(out, products) global 20 local 20
//! expect out = (2 << i / 5) - 1, -1 << i / 5, i / 5 % 2 == 0, 1, 1 << (i / 5 + 2) / 3
//! expect products = 1024

kernel void combine(global int *out, global float *products) {
    int me = get_local_id(0);
    out += 5 * me;
#ifdef cl_khr_work_group_uniform_arithmetic
    out[0] = work_group_scan_inclusive_or(1 << me);
    out[1] = work_group_scan_exclusive_and(~(1L << me));
    out[2] = work_group_scan_inclusive_logical_xor(me + 5) != 0;
    out[3] = work_group_reduce_logical_or(me == 17) && !work_group_reduce_logical_and(me) && !work_group_reduce_xor(me);
    out[4] = work_group_scan_exclusive_mul(me % 3 ? 1 : 2);
    products[me] = work_group_reduce_mul(me % 2 ? 4.0f : 0.5f);
#endif
}
