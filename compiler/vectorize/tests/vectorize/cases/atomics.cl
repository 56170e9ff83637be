// Lanes with one address share one atomic, or for floats one compare-exchange. Others pass through private memory.
//! prefer vectors
//! show operations
#define ID get_global_id(0)

kernel void one_address(global int *total, global int *data) { data[ID] = atomic_add(total, data[ID]); }
kernel void many_addresses(global int *totals, global int *data) { data[ID] = atomic_add(&totals[ID], data[ID]); }
kernel void floats(global atomic_float *total, global float *data) { atomic_fetch_add(total, data[ID]); }
