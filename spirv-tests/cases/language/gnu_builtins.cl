// The `__builtin_` functions, on values that are not constants. llvm-spirv lacks several of the intrinsics that clang
// makes of them.
//! producers source
//! needs cl_khr_extended_bit_ops
//! int in[4] = 0, 1, -1, 1073741824
//! long out[44] = -7
//! run bits(in, out) global 4
//! expect out =
//!     0, 0, 0, 0, -5, 0, 0, 0, 1, 0, 0,
//!     2147483648, 128, 1, 1, -4, 2147483648, 0, 0, 1, 0, 1,
//!     4294967295, 255, 1, 0, -4, 4294967295, 0, 1, 0, 1, 1,
//!     536870912, 0, 31, 1, 1073741819, 2, 1, 1, 1, 0, 1
//! uchar bytes[8] = 9
//! run memory(bytes)
//! expect bytes = 2, 3, 7, 7, 7, 1, 2, 9

#if !__has_builtin(__builtin_mul_overflow) || !__has_builtin(__builtin_clz) || __has_builtin(__builtin_absent)
#error
#endif

kernel void bits(global int *in, global long *out) {
    int x = in[get_global_id(0)], narrow;
    uint natural, carry;
    ulong wide;
    out += 11 * get_global_id(0);
    *out++ = __builtin_rotateright32(x, 1);
    *out++ = __builtin_rotateright8(x, 9);
    *out++ = __builtin_ffs(x);
    *out++ = __builtin_parity(x);
    *out++ = __builtin_abs(x) - 5;
    *out++ = __builtin_bitreverse32(x);
    *out++ = __builtin_sadd_overflow(x, x, &narrow);
    *out++ = __builtin_mul_overflow(x, 1UL << 34, &wide);
    *out++ = __builtin_sub_overflow(-2, x, &natural) && x >= 0;
    *out++ = __builtin_addc(x, 0, 1, &carry) == 0 && carry;
    *out++ = (__builtin_subc(0, x, 0, &carry), carry);
}

kernel void memory(global uchar *bytes) {
    uint word = 0x04030201;
    __builtin_memset(bytes + 2, 7, 3);
    __builtin_memmove(bytes, (uchar *)&word + 1, 2);
    __builtin_memmove((uchar *)&word + 1, &word, 3);
    __builtin_memcpy(bytes + 5, (uchar *)&word + 1, 2);
}
