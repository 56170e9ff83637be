// Loops that retry a compare-exchange, in the usual spellings. The last uses its old value twice, and stays a loop.
// clang's translator cannot write a compare-exchange of floats.
//! producers source
//! float in[200] = i % 8 * 0.25
//! float sums[4] = 1
//! float spread[5]
//! int total[1]
//! run add(in, sums, spread, total) global 200 local 40
//! expect sums = 176, -174, 151, 176
//! expect spread = sum(k, 0, 200, k % 5 == i ? in[k] : 0)
//! expect total = 400

void by_reloading(volatile global float *to, float amount) {
    union { uint bits; float value; } old, sum;
    do {
        old.value = *to;
        sum.value = old.value + amount;
    } while (atomic_cmpxchg((volatile global uint *)to, old.bits, sum.bits) != old.bits);
}

void by_carrying(global float *to, float amount) {
    int expected, found = as_int(*to);
    do {
        expected = found;
        found = atomic_cmpxchg((global int *)to, expected, as_int(as_float(expected) - amount));
    } while (found != expected);
}

void as_in_c11(global atomic_float *to, float amount) {
    float old = atomic_load(to);
    while (!atomic_compare_exchange_weak(to, &old, amount + old)) {}
}

kernel void add(global float *in, global float *sums, global float *spread, global int *total) {
    int id = get_global_id(0);
    by_reloading(&sums[0], in[id]);
    by_carrying(&sums[1], in[id]);
    if (id % 8 != 4) by_reloading(&sums[2], in[id]);
    as_in_c11((global atomic_float *)&sums[3], in[id]);
    by_reloading(&spread[id % 5], in[id]);
    for (int old = *total, found; (found = atomic_cmpxchg(total, old, old + old % 2 + 2)) != old;) old = found;
}
