//! prefer vectors
#define ID (int)get_global_id(0)
#define LOCAL (int)get_local_id(0)

// Indices with a span.
kernel void exchange(global int *in, global int *out, int span) { out[ID] = in[ID ^ span]; }
kernel void spread(global int *in, global int *out, int span) { out[2 * ID - (ID & (span - 1))] = in[ID]; }
kernel void by_division(global int *in, global int *out, int span) { out[ID] = in[ID / span * 2 * span + ID % span]; }
kernel void by_a_count(global int *in, global int *out, int n) { out[ID] = in[(ID >> n << (n + 1)) + (ID & ((1 << n) - 1))]; }

kernel void in_nested_loops(local int *keys, int n) {
    for (int size = 2; size <= n; size *= 2)
        for (int span = size / 2; span > 0; span /= 2) {
            keys[2 * LOCAL - (LOCAL & (span - 1))] += size;
            barrier(CLK_LOCAL_MEM_FENCE);
        }
}

// And those that only look so.
kernel void wrapping(global int *in, global int *out, int n) { out[ID] = in[ID & (n - 1)]; }
kernel void rows(global int *in, global int *out, int width, int pitch) { out[ID] = in[ID / width * pitch + ID % width]; }
kernel void hashed(global int *in, global int *out, int salt) { out[ID] = in[out[ID] ^ salt]; }
