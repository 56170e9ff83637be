// A 32-bit copy of an id wraps in the middle of a vector.
//! long out[64]
//! run widen(out) global 32 offset 0x7FFFFFF9
//! expect out = int(0x7FFFFFF9 + i / 2), 0x7FFFFFF9 + i / 2
//! run widen(out) global 32 local 16 offset 0xFFFFFFF5
//! expect out = int(0xFFFFFFF5 + i / 2), uint(0xFFFFFFF5 + i / 2)

kernel void widen(global long *out) {
    size_t id = get_global_id(0), place = id - get_global_offset(0);
    out[2 * place] = (int)id;
    out[2 * place + 1] = (uint)id;
}
