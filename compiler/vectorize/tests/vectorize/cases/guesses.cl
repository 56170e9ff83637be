// In a fast tile, a guessed test leaves no branch that diverges. After a store, only one that can be hoisted is guessed.
//! prefer vectors
//! show operations
#define ID get_global_id(0)

kernel void bounds_check(global int *out, int n) { if (ID < n) out[ID] = 1; }
kernel void limit_loaded_before_a_store(global int *out, global int *n) { int limit = *n; if (ID < limit) out[ID] = 1; }
kernel void hoisted_over_a_store(global int *out, global int *other, int n) { other[ID] = 0; if (ID < n) out[ID] = 1; }
kernel void limit_loaded_after_a_store(global int *out, global int *n) { out[ID] = 0; if (ID < *n) out[ID] = 1; }
kernel void test_of_data(global int *out, int n) { if (out[ID] < n) out[ID] = 1; }
kernel void window(global int *out, global int *in, int r) { int x = ID, s = 0; for (int i = x - r; i <= x + r; i++) s += in[i]; out[x] = s; }
kernel void triangle(global int *out, global int *in) { int x = ID, s = 0; for (int i = 0; i <= x; i++) s += in[i]; out[x] = s; }
