// The source of `format1.*`, which Weft wrote at commit 54e355c with `-cl-std=CL3.0 -cl-kernel-arg-info`. The object
// was compiled with `-DKERNEL`, the library with `-DHELPER`, and the executable with both. They must never be remade.

int scaled(int4 parts);

#ifdef HELPER
constant short weights[] = {1, 2, 3, 4};

int scaled(int4 parts) {
    int4 weighted = parts * convert_int4(vload4(0, weights));
    return weighted.x + weighted.y + weighted.z + weighted.w + convert_uchar_sat(sqrt((float)parts.x));
}
#endif

#ifdef KERNEL
kernel __attribute__((work_group_size_hint(2, 1, 1))) void k(global int *sums, int n) {
    local int staged;
    staged = scaled((int4)(n));
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_add(sums, staged);
}
#endif
