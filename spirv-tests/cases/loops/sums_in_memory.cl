// A sum in memory that only some iterations add to. In `taken_over`, it belongs to another work-item by then.
//! int x[300] = i * i % 13
//! int out[4] = -1
//! run sometimes(out, x, int(300)) global 4
//! expect out = sum(k, 0, 300, x[k] > 4 * i ? x[k] : 0)
//! run taken_over(out, x, int(300)) global 2 local 2
//! expect out = sum(k, 0, 300, x[k]), _, _, _

kernel void sometimes(global int *out, global const int *x, int n) {
    int id = get_global_id(0);
    out[id] = 0;
    for (int i = 0; i < n; i++)
        if (x[i] > 4 * id) out[id] += x[i];
}

kernel void taken_over(global int *out, global const int *x, int n) {
    *out = 0;
    barrier(CLK_GLOBAL_MEM_FENCE);
    for (int i = 0; i < n; i++)
        if (x[i] > 99 * (int)get_local_id(0)) *out += x[i];
}
