// Labels that are reached out of source order, past declarations and into a loop.
//! int out[8] = -1
//! run check(out) global 8
//! expect out = (i + 1) * 100 + i

kernel void check(global int *out) {
    int i = get_global_id(0), n = i + 1, count = 0, rounds = (n + 3) / 4;
    switch (n % 4) {
        case 0: do { count += 100;
        case 3: count += 100;
        case 2: count += 100;
        case 1: count += 100; } while (--rounds > 0);
    }
    goto add;
store:
    out[i] = count;
    return;
add:;
    int extra = i;
    count += extra;
    goto store;
}
