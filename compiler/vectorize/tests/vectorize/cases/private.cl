// An interleaved array is contiguous across the lanes. One whose address escapes is laid out whole, and is not.
//! prefer vectors
//! show operations
#define ID get_global_id(0)

#define FILL int a[100]; for (int i = 0; i < n; i++) a[i] = data[ID] + i;

kernel void interleaved(global int *data, int n) { FILL data[ID] = a[n / 2]; }
kernel void whole(global int *data, global ulong *address, int n) { FILL *address = (ulong)a; data[ID] = a[n / 2]; }
