// Each vector is chosen by one scalar condition, and the two are then compared lane by lane.
//! int x[16] = i % 3 - 1
//! int out[4]
//! run compare(out, x)
//! expect out = 0, 0, -1, 0

kernel void compare(global int4 *out, global const int *x) {
    int4 p = x[0] > 0 ? (int4)1 : (int4)0, q = x[2] > 0 ? (int4)1 : (int4)0;
    *out = (p != q) & (vload4(0, x) > 0);
}
