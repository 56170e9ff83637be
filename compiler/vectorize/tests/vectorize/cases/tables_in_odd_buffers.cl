// A buffer that ends within a word is no table, since that word cannot be read.
//! prefer vectors
//! show operations
#define ID get_global_id(0)

//! buffers 62
kernel void look_up(global int *data, global uchar *table) { data[ID] = table[data[ID]]; }
