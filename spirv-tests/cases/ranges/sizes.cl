// Each work-item runs exactly once, whatever the sizes.
//! int out[420]
//! run count(out) global 420
//! run count(out) global 420 local 1
//! run count(out) global 420 local 7
//! run count(out) global 420 local 210
//! run count(out) global 20, 21 local 2, 3
//! run count(out) global 1, 420 local 1, 60
//! run count(out) global 35, 12
//! run count(out) global 6, 10, 7 local 3, 5, 7
//! run count(out) global 3, 4, 35
//! expect out = 9 * (i + 1)
//! run count(out) global 1
//! run count(out) global 97
//! expect out = (9 + (i < 1) + (i < 97)) * (i + 1)

kernel void count(global int *out) {
    size_t id = (get_global_id(2) * get_global_size(1) + get_global_id(1)) * get_global_size(0) + get_global_id(0);
    out[id] += id + 1;
}
