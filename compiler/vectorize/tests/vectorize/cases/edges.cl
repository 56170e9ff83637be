// An edge tile needs a guess that a lane can break. With one, rows that agree on each branch may share its mask.
//! global 16 16 16
//! mask edges
//! hot
#define IDS int x = get_global_id(0), y = get_global_id(1), z = get_global_id(2); float sum = 0;
#define TAPS(test) for (int c = 0; c < n; c++) if (test) sum += in[(c * n + y) * n + x - 1] * weights[z * n + c]; out[(z * n + y) * n + x] = sum;

kernel void padded(global float *out, global float *in, global float *weights, int n) { IDS TAPS(x > c) }
kernel void whole(global float *out, global float *in, global float *weights, int n) { IDS TAPS(1) }
kernel void rows_part(global float *out, global float *in, global float *weights, int n) { IDS TAPS(in[(z * n + y) * n + x + c] > 0) }
