// A hot kernel's stores may bypass the caches, which only those that are aligned can.
//! int aligned[1000]
//! int shifted[1001]
//! double wide[1000]
//! run fill(aligned, shifted, wide) global 1000 times 3
//! expect aligned = i * 3
//! expect shifted = i * 3
//! expect wide = i

kernel void fill(global int *aligned, global int *shifted, global double *wide) {
    int i = get_global_id(0);
    aligned[i] = i * 3;
    shifted[i + 1] = i * 3 + 3;
    wide[i] = i;
}
