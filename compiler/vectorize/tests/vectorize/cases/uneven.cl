// Scalar rows run a loop together, though their shares differ, unless it has a second exit or a branch on data.
//! global 4
//! local 1
#define SHARE int id = get_global_id(0); uint h = 1; for (int i = starts[id]; i < starts[id + 1]; i++)

kernel void shares(global uint *out, global int *starts, global uint *table) { SHARE h = table[(h ^ i) & 1023] ^ h >> 8; out[id] = h; }
kernel void second_exit(global uint *out, global int *starts, global uint *table) { SHARE { h = table[(h ^ i) & 1023]; if (!h) return; } out[id] = h; }
kernel void branch_on_data(global uint *out, global int *starts, global uint *table) { SHARE { h = table[(h ^ i) & 1023]; if (h & 1) out[i] = h; } }
