// Of 100 iterations, 4 are left after the whole rounds. They stay scalar only if the loop loads what it stores.
//! global 1
//! local 1
//! buffers 4096
//! prefer iterations
//! show code
kernel void copy(global int *out, global const int *in) {
    _Pragma("nounroll") for (int i = 0; i < 100; i++) out[i] = in[i];
}

kernel void in_place(global int *out) {
    _Pragma("nounroll") for (int i = 0; i < 100; i++) out[i]++;
}
