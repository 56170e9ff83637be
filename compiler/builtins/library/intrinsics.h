// Functions with no body, which stand for something that OpenCL C cannot say.

// x < y ? x : y, and x > y ? x : y. So a NaN in y comes through.
float __weft_intrinsic_fmin_f32(float x, float y);
float __weft_intrinsic_fmax_f32(float x, float y);
double __weft_intrinsic_fmin_f64(double x, double y);
double __weft_intrinsic_fmax_f64(double x, double y);

// Loads from a kernel's arguments, which the JIT may know.
uint __weft_intrinsic_launch_u8(ulong address);
int __weft_intrinsic_launch_i32(ulong address);
long __weft_intrinsic_launch_i64(ulong address);

// Marks the block that calls it as cold: it stays a branch, which is skipped unless some lane takes it.
void __weft_rarely(void);
