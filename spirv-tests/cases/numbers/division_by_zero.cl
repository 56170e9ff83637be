// Division by zero and the one that overflows give some value, and neither traps nor disturbs other work-items.
// At -O2 clang makes `freeze`, which llvm-spirv-15 cannot translate.
//! producers source clang-o0
//! int top[32] = -2147483648, 100, 100, 100
//! int bottom[32] = -1, 0, 7, -3
//! int out[32]
//! long wide[32]
//! run divide(top, bottom, out, wide) global 32
//! expect out = _, _, 16, -32
//! expect wide = _, _, 100 * (1 << 32) / 7, 100 * (1 << 32) / -3
//! run by_uniform(top, out, int(0)) global 32
//! expect top = top[i]

kernel void divide(global int *top, global int *bottom, global int *out, global long *wide) {
    int id = get_global_id(0);
    out[id] = top[id] / bottom[id] + top[id] % bottom[id];
    wide[id] = ((long)top[id] << 32) / bottom[id];
}

kernel void by_uniform(global int *top, global int *out, int divisor) {
    out[get_global_id(0)] = top[get_global_id(0)] / divisor + top[0] % divisor + 5u / divisor;
}
