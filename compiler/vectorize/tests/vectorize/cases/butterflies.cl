// An access that is tried as a butterfly has a `permute`. The last three are not.
//! prefer vectors
//! show operations
#define ID get_global_id(0)

kernel void exchange(global int *in, global int *out, int span) { out[ID] = in[(int)ID ^ span]; }
kernel void spread(global int *in, global int *out, int span) { int i = ID; out[i] = in[2 * i - (i & (span - 1))]; }
kernel void spread_store(global int *in, global int *out, int span) { int i = ID; out[2 * i - (i & (span - 1))] = in[i]; }
kernel void records_of_three(global int *in, global int *out, int span) { out[ID] = in[3 * ((int)ID ^ span)]; }
kernel void volatile_memory(volatile global int *in, global int *out, int span) { out[ID] = in[(int)ID ^ span]; }
kernel void a_plain_remainder(global int *in, global int *out, int span) { out[ID] = in[(int)ID % span]; }
