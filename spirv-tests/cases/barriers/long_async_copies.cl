// Contiguous copies of lengths that end in each size of step, by groups of several shapes. Nothing past them is touched.
//! uchar in[2048] = i % 251
//! uchar out[2048] = 255
//! run staged(in, out, int(0), int(1)) global 32 local 16
//! expect out = 255
//! run staged(in, out, int(3), int(1)) global 2 local 1
//! expect out = i % 1024 < 3 ? in[i] : 255
//! run staged(in, out, int(107), int(1)) global 6, 5 local 3, 5
//! expect out = i % 1024 < 107 ? in[i] : 255
//! run staged(in, out, int(999), int(1)) global 512 local 256 times 2
//! expect out = i % 1024 < 999 ? in[i] : 255
//! run staged(in, out, int(333), int(3)) global 32 local 16
//! expect out = i % 1024 < 333 ? in[i / 1024 * 1024 + i % 1024 * 3] : i % 1024 < 999 ? in[i] : 255
//! run whole(in, out) global 32 local 16
//! expect out = in[(i + 1024) % 2048]

kernel void staged(global const uchar *in, global uchar *out, int count, int stride) {
    local uchar stage[1024];
    size_t start = get_group_id(0) * 1024;
    event_t done = async_work_group_strided_copy(stage, in + start, count, stride, 0);
    wait_group_events(1, &done);
    done = async_work_group_copy(out + start, stage, count, 0);
    wait_group_events(1, &done);
}

kernel void whole(global const float4 *in, global float4 *out) {
    local float4 stage[64];
    event_t done = async_work_group_copy(stage, in + 64 * get_group_id(0), 64, 0);
    wait_group_events(1, &done);
    done = async_work_group_copy(out + 64 * (1 - get_group_id(0)), stage, 64, 0);
    wait_group_events(1, &done);
}
