// Only the first loop is cut into strips, which are transposed from whole vectors: it has `load.global`.
//! prefer vectors
//! show operations
#define ID get_global_id(0)

#define ROW(LOOP) (global float *a, global float *out, int n) { float sum = 0; int row = ID * n; LOOP; out[ID] = sum; }

kernel void along_a_row ROW(for (int j = 0; j < n; j++) sum += a[row + j])
kernel void in_steps_of_three ROW(for (int j = 0; j < n; j += 3) sum += a[row + j])
kernel void with_a_break ROW(for (int j = 0; j < n; j++) { if (sum > 9) break; sum += a[row + j]; })
kernel void with_a_sub_group_operation ROW(for (int j = 0; j < n; j++) sum += sub_group_reduce_add(a[row + j]))

// The inner loop tests a counter that is not its own. Here `load.global` is that of `out[0]`.
kernel void on_an_outer_counter(global float *a, global float *out, int n) {
    for (int k = 0, i = ID * n; k < 99; k++, i++)
        while (i < n) out[0] += a[i];
}
