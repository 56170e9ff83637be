// Only a loop that lanes leave at times which depend on their data, in a kernel that ignores its work-group.
//! refill
#define ID get_global_id(0)

kernel void chase(global int *out, global const int *next) {
    int at = ID;
    while (next[at] != at) at = next[at];
    out[ID] = at;
}

kernel void counted(global int *out, global const int *in, int n) {
    int sum = 0;
    for (int j = 0; j < n; j++) sum += in[j * n + ID];
    out[ID] = sum;
}

kernel void strided(global int *out, global const int *in, int n, int step) {
    int sum = 0;
    for (int j = ID; j < n; j += step) sum += in[j];
    out[ID] = sum;
}

kernel void with_a_barrier(global int *out, global const int *next) {
    int at = ID;
    while (next[at] != at) at = next[at];
    barrier(CLK_GLOBAL_MEM_FENCE);
    out[ID] = at;
}
