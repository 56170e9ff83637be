// Both arms are hoisted out of the loop, which leaves a divergent branch whose two edges differ only in what they pass.
//! ulong out[128]
//! run choose(out) global 32 local 32
//! expect out = i % 32 ? 1000 / (i % 32) : 64

kernel void choose(global ulong *out) {
    int id = get_global_id(0);
    for (uint k = get_local_id(0); k < 128; k += get_local_size(0)) out[k] = id ? 1000ul / (ulong)id : 64;
}
