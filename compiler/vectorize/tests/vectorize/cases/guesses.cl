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
kernel void offsets(global int *out, global int *in, int r, int n) { int x = ID, s = 0; for (int i = max(-r, -x); i <= min(r, n - 1 - x); i++) s += in[x + i]; out[x] = s; }
kernel void overhang(global int *out, global int *in, int r) { int x = ID, n = get_global_size(0), s = 0; for (int i = x + r >= n ? x + r + 1 - n : 0; i < (x - r < 0 ? x + r + 1 : 2 * r); i++) s += in[x + r - i]; out[x] = s; }
kernel void search_for_the_id(global int *out, global int *in) { int x = ID, at = 0; for (int step = 512; step; step /= 2) at += in[at + step] < x ? step : 0; out[x] = at; }
kernel void mirrored(global int *out, global int *in, int r, int n) { int i = abs((int)ID - r); out[ID] = in[i < n ? i : 2 * n - 2 - i]; }
kernel void distance_to_a_centre(global int *out, global int *in, int centre) { out[ID] = in[abs((int)ID - centre)]; }
