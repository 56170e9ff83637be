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

// The IR's `texture`, `surface_load` and `surface_store`. The operands ahead of the handle must be literals.
uint __weft_intrinsic_texture(int geometry, int lookup, int channel, ulong handle, uint x, uint y, uint z);
uint __weft_intrinsic_surface_load(int geometry, int bytes, ulong handle, int column, int y, int z);
void __weft_intrinsic_surface_store(int geometry, int bytes, ulong handle, int column, int y, int z, uint first, uint second,
                                    uint third, uint fourth);
