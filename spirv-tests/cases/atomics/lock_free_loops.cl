// Loops with atomics that wait for nobody, and so may run as vectors.
//! int in[100] = i * 37 % 101
//! int most[4]
//! int slots[100] = i
//! int next[1]
//! int done[250]
//! run work(in, most, slots, next, done, int(250)) global 100
//! expect most = 100, 98, 99, 97
//! expect slots = in[i] + 2
//! expect done = i

kernel void work(global int *in, global int *most, global int *slots, global int *next, global int *done, int n) {
    int id = get_global_id(0), x = in[id];
    global int *own = &most[x == 100 ? 0 : x % 3 == 2 ? 1 : x % 3 == 0 ? 2 : 3];
    for (int found = *own, expected = -1; found < x && found != expected;) {
        expected = found;
        found = atomic_cmpxchg(own, expected, x);
    }
    for (int i = 0; i < n / 80; i++) atomic_xchg(&slots[id], x + i);
    for (int i; (i = atomic_inc(next)) < n;) done[i] += i;
}
