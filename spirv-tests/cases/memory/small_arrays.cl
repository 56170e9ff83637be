// Private arrays that leave private memory: one of constants, a tiny one with computed indices, and one that a
// pointer walks over.
//! int in[40] = i * 7 % 11
//! int out[40]
//! run small_arrays(in, out) global 40
//! expect out = (in[i] % 8 < 5 ? in[i] % 8 + 1 : 0) + (in[i] % 3 == i % 3 ? 100 : 10 * (i % 3)) + 3 * i + 3

kernel void small_arrays(global int *in, global int *out) {
    int i = get_global_id(0), x = in[i];
    int table[8] = {1, 2, 3, 4, 5};
    int tiny[3] = {0, 10, 20};
    tiny[x % 3] = 100;
    int walked[3] = {i, i + 1, i + 2}, sum = 0;
    for (int *p = walked; p != walked + 3; p++) sum += *p;
    out[i] = table[x % 8] + tiny[i % 3] + sum;
}
