// Clang 15 lacks some of these functions.
//! producers source
//! needs cl_intel_subgroups_char cl_intel_subgroups_short
//! char chars[16] = i * 37
//! ushort shorts[16] = i * 9001
//! int out[96]
//! run narrow(chars, shorts, out) global 16 local 16
//! expect out = char(sum(k, i / 48 * 8, i / 48 * 8 + 8, chars[k])),
//!   i / 6 % 8 == 0 ? 127 : i < 48 ? (i / 6 < 5 ? 0 : -108) : i / 6 < 12 ? 40 : -105,
//!   ushort(sum(k, i / 48 * 8, i / 6 + 1, shorts[k])), shorts[i / 48 * 8 + 3], chars[i / 6 ^ 1], 3

__attribute__((intel_reqd_sub_group_size(8)))
kernel void narrow(global char *chars, global ushort *shorts, global int *out) {
    char c = chars[get_global_id(0)];
    ushort s = shorts[get_global_id(0)];
    out += 6 * get_global_id(0);
    out[0] = intel_sub_group_reduce_add(c);
    out[1] = intel_sub_group_scan_exclusive_min(c);
    out[2] = intel_sub_group_scan_inclusive_add(s);
    out[3] = intel_sub_group_broadcast((ushort2)(1, s), 3).y;
    out[4] = intel_sub_group_shuffle_xor((char4)(c), 1).w;
    out[5] = sizeof intel_sub_group_reduce_max(c) + sizeof intel_sub_group_reduce_max(s);
}
