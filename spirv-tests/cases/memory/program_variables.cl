// Program-scope variables are initialized, may point to each other, and last from launch to launch.
//! int out[20]
//! run visit(out) global 20 times 3
//! expect out = 16, 19

constant int primes[] = {2, 3, 5};
global int totals[21] = {10, 10, 10, 10, 10, 10, 10, 10, 10, 10, 10, 10, 10, 10, 10, 10, 10, 10, 10, 10, 10};
global int *global after_first = &totals[1];

kernel void visit(global int *out) {
    int id = get_global_id(0);
    after_first[id] += primes[id % 2];
    out[id] = totals[id + 1];
}
