// The ids of `flat` add up to its global id, so it runs as a plain range. Those of `folded` do for groups of 6 only.
//! int out[180] = -1
//! int other[30] = -1
//! run flat(out) global 30, 3 local 5, 1 offset 7, 2
//! expect out = i % 2 ? -1 : 1000 * (i / 60) + i / 2 % 30 + 7
//! run folded(other) global 30 local 6
//! expect other = i
//! run folded(other) global 25 local 5
//! expect other = i % 6 == 5 ? i : i / 6 * 5 + i % 6

kernel void flat(global int *out) {
    int x = get_group_id(0) * get_local_size(0) + get_local_id(0);
    out[60 * get_group_id(1) + 2 * x] = 1000 * get_group_id(1) + get_global_id(0);
}

kernel void folded(global int *out) { out[6 * get_group_id(0) + get_local_id(0)] = get_global_id(0); }
