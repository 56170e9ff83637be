// The same kernel on separate buffers, and then on one. It runs often enough to be specialized in between.
//! int a[40] = i
//! int b[40] = 100
//! int out[40]
//! run update(a, b, out) global 40 times 50
//! expect out = i + 1
//! run update(a, a, out) global 40
//! expect out = 7

kernel void update(global int *a, global int *b, global int *out) {
    int id = get_global_id(0);
    a[id] = id + 1;
    b[id] = 7;
    out[id] = a[id];
}
