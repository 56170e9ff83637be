// Each increment acquires what the last one released, but nothing makes the first work-item's come first.
//! options -cl-std=CL2.0
//! uint out[1]
//! run count(out) global 4 local 4 fails

kernel void count(global uint *out) {
    local uint counter;
    if (get_local_id(0) == 0) counter = 0; // <- other
    atomic_fetch_add((local atomic_uint *)&counter, 1); // <- race: atomic update
    barrier(CLK_LOCAL_MEM_FENCE);
    if (get_local_id(0) == 0) *out = counter;
}
