// A buffer of known size is a table.
//! prefer vectors
//! show operations
#define ID get_global_id(0)

//! buffers 64
kernel void look_up(global int *data, global uchar *table) { data[ID] = table[data[ID]]; }
