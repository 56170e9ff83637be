// Ties go to even, the greatest float rounds to infinity, and a NaN stays one whichever bits it has.
// Clang 15 does not have these functions.
//! producers source
//! needs cl_intel_bfloat16_conversions
//! uint singles[8] = 0x3f800000, 0x3f808000, 0x3f818000, 0xbf808001, 0x7f7fffff, 0x7f800001, 0xffffffff, 0x00018000
//! ushort narrow[8]
//! uint wide[8]
//! run scalars(singles, narrow, wide) global 8
//! expect narrow = 0x3f80, 0x3f80, 0x3f82, 0xbf81, 0x7f80, 0x7fc0, 0xffff, 0x0002
//! expect wide = 0x3f800000, 0x3f800000, 0x3f820000, 0xbf810000, 0x7f800000, _, _, 0x00020000
//! ushort narrow4[8]
//! uint wide4[8]
//! run vectors(singles, narrow4, wide4) global 2
//! expect narrow4 = 0x3f80, 0x3f80, 0x3f82, 0xbf81, 0x7f80, 0x7fc0, 0xffff, 0x0002
//! expect wide4 = 0x3f800000, 0x3f800000, 0x3f820000, 0xbf810000, 0x7f800000, _, _, 0x00020000

kernel void scalars(global float *singles, global ushort *narrow, global float *wide) {
    size_t i = get_global_id(0);
    wide[i] = intel_convert_as_bfloat16_float(narrow[i] = intel_convert_bfloat16_as_ushort(singles[i]));
}

kernel void vectors(global float4 *singles, global ushort4 *narrow, global float4 *wide) {
    size_t i = get_global_id(0);
    wide[i] = intel_convert_as_bfloat164_float4(narrow[i] = intel_convert_bfloat164_as_ushort4(singles[i]));
}
