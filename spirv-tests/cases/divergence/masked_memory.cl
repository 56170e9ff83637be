// A work-item that skips an access must not make it, whatever its address is.
//! int in[32] = i + 1
//! int out[64] = -1
//! run shifted(in, out) global 64
//! expect out = i >= 5 && i < 37 ? in[i - 5] : -1
//! run never(null, out, int(0)) global 64
//! expect out = i
//! int few[19]
//! run bounded(few, int(19)) global 64 local 32
//! expect few = i

kernel void shifted(global int *in, global int *out) {
    uint index = (uint)get_global_id(0) - 5;
    if (index < 32) out[get_global_id(0)] = in[index];
}

kernel void never(global int *missing, global int *out, int divisor) {
    int id = get_global_id(0);
    if (id > 1000) {
        missing[1] = missing[0] / divisor;
        while (missing[2]) {}
    }
    out[id] = id;
}

kernel void bounded(global int *out, int count) {
    int id = get_global_id(0);
    if (id >= count) return;
    out[id] = id;
}
