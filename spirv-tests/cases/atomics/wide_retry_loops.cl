// Loops that retry a 64-bit compare-exchange on one address, from all work-items or from some.
//! double in[300] = (i * 37 % 101 - 50) * 0.5
//! double results[4] = 0, 0, -inf, inf
//! long extremes[2] = 0
//! int drawn[300]
//! double ticket[1]
//! run update(in, results, extremes, ticket, drawn) global 300 local 100
//! expect results = sum(k, 0, 300, in[k]), sum(k, 0, 300, in[k] * in[k]), 25, 0.5
//! expect extremes = -50, 50
//! expect drawn = 1

#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable

// Gives `old` the value that NEW has replaced.
#define UPDATE(TO, NEW) \
    do old = *(TO);     \
    while (atom_cmpxchg((volatile global long *)(TO), as_long(old), as_long(NEW)) != as_long(old))

kernel void update(global const double *in, volatile global double *results, volatile global long *extremes,
                   volatile global double *ticket, global int *drawn) {
    double x = in[get_global_id(0)], old;
    UPDATE(results, old + x);
    UPDATE(results + 1, fma(x, x, old));
    UPDATE(results + 2, fmax(old, x));
    if (x > 0) UPDATE(results + 3, fmin(old, x));
    UPDATE(ticket, old + 1);
    atomic_inc(drawn + (int)old);

    long whole = 2 * x;
    for (long seen = extremes[0], found; whole < seen; seen = found)
        if ((found = atom_cmpxchg(extremes, seen, whole)) == seen) break;
    for (long seen = 0, found; (found = atom_cmpxchg(extremes + 1, seen, max(seen, whole))) != seen;) seen = found;
}
