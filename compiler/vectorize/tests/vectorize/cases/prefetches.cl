// Only an access that moves along with the tile is fetched ahead.
//! prefer vectors
//! show operations
#define ID get_global_id(0)

//! prefetch
kernel void moves(global int *data) { data[ID]++; }
kernel void stands_still(global int *data, int n) { data[n]++; }
kernel void in_a_loop(global int *data, int n) { for (int j = 0; j < n; j++) data[j * n + ID]++; }
kernel void around_a_loop(global int *data, int n) { int x = data[ID]; for (int j = 0; j < n; j++) x *= x + j; data[ID] = x; }
