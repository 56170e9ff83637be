//! int out[20]
//! run outer(out) global 20
//! expect out = i * 7 + 1

kernel void inner(global int *out, int factor) { out[get_global_id(0)] = get_global_id(0) * factor; }

kernel void outer(global int *out) {
    inner(out, 7);
    out[get_global_id(0)]++;
}
