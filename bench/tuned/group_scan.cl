kernel void group_scan(global uint *out, global const uint *in) {
    out[get_global_id(0)] = work_group_scan_exclusive_add(in[get_global_id(0)]);
}
