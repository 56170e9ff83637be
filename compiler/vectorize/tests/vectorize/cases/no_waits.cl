// These loops have atomics or volatile loads, but wait for nobody.
#define ID get_global_id(0)
// Enough arithmetic for vector code to pay.
#define MIX(x) x = x * x + 1; x = x * x + 2; x = x * x + 3; x = x * x + 4;
#define WORK(x) for (int round = 0; round < n; round++) { MIX(x) MIX(x) }

kernel void retry_with_an_early_exit(global int *least, global float *in, int n) {
    float x = in[ID];
    WORK(x)
    int found = *least, expected;
    do {
        if (as_float(found) <= x) break;
        expected = found;
        found = atomic_cmpxchg(least, expected, as_int(x));
    } while (found != expected);
}

kernel void retry_as_in_c11(global atomic_float *most, global float *in, int n) {
    float x = in[ID];
    WORK(x)
    float old = atomic_load(most);
    while (old < x && !atomic_compare_exchange_weak(most, &old, x)) {}
}

kernel void retry_that_loads_again(volatile global int *most, global float *in, int n) {
    float x = in[ID];
    WORK(x)
    int old;
    do old = *most;
    while (as_float(old) < x && atomic_cmpxchg(most, old, as_int(x)) != old);
}

kernel void counted_exchanges(global int *slots, global float *data, int n) {
    float x = data[ID];
    for (int i = 0; i < n; i++) {
        x += atomic_xchg(&slots[ID], 1);
        WORK(x)
    }
    data[ID] = x;
}

kernel void work_queue(global int *next, global float *data, int n) {
    for (int i = atomic_inc(next); i < n; i = atomic_inc(next)) {
        float x = data[i];
        WORK(x)
        data[i] = x;
    }
}

kernel void search_that_others_can_stop(volatile global int *found, global float *data, int n) {
    for (int i = 0; i < n && !*found; i++) {
        float x = data[ID] + i;
        WORK(x)
        if (x == 5) *found = 1;
    }
}

kernel void limit_in_memory(global int *starts, global int *degrees, global float *data, int n) {
    float x = data[ID];
    for (int edge = starts[ID]; edge < starts[ID + 1]; edge++) {
        if (atomic_dec(&degrees[edge]) == 1) data[edge] = x;
        WORK(x)
    }
}
