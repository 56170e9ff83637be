// Work-items whose shares differ: each of four neighbours is the first to leave in one launch, and some shares are empty.
//! uint steps[64] = (i + 7) % 64
//! uint last[16]
//! uint trail[640] = 99
//! run shares(last, trail, steps, int(0)) global 16 local 1
//! run shares(last, trail, steps, int(1)) global 16 local 1
//! run shares(last, trail, steps, int(2)) global 16 local 1
//! run shares(last, trail, steps, int(3)) global 16 local 1
//! expect last = 1000 * ((i + 3) * 5 % 13) + (i + 7 * ((i + 3) * 5 % 13)) % 64
//! expect trail = sum(k, 0, 4, i % 40 < (i / 40 + k) * 5 % 13) ? (i / 40 + 7 * (i % 40 + 1)) % 64 : 99

kernel void shares(global uint *last, global uint *trail, global const uint *steps, int turn) {
    uint id = get_global_id(0), at = id, count = 0;
    for (; count < (id + turn) * 5 % 13; count++) trail[40 * id + count] = at = steps[at];
    last[id] = 1000 * count + at;
}
