// Only an access that moves along with the tile is fetched ahead.
//! prefer vectors
//! show operations
#define ID get_global_id(0)

//! prefetch
kernel void moves(global int *data) { data[ID]++; }
kernel void stands_still(global int *data, int n) { data[n]++; }
