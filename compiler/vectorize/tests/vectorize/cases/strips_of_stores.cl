// Only the first loop has a strip, whose words are transposed and stored as whole vectors: it has `store.global`.
//! prefer vectors
//! hot
//! buffers 1048576
//! show operations
#define ROW(TYPE, LOOP) (global TYPE *out, int n) { int row = get_global_id(0) * n; TYPE x = row; LOOP; }

kernel void words_along_a_row ROW(uint, for (int j = 0; j < n; j++) out[row + j] = x = x * x + 3)
kernel void in_steps_of_three ROW(uint, for (int j = 0; j < n; j += 3) out[row + j] = x = x * x + 3)
kernel void bytes_along_a_row ROW(uchar, for (int j = 0; j < n; j++) out[row + j] = x = x * x + 3)
