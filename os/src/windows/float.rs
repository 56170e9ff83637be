//! The thread's floating-point environment, which for 64-bit code is all in the register MXCSR, and a
//! mend to the C library's arithmetic.

use std::arch::asm;

const DEFAULT: u32 = 0x1f80;

/// Restores the host's environment, after a panic too.
struct Saved(u32);

impl Drop for Saved {
    fn drop(&mut self) {
        // SAFETY: the register has held these bits.
        unsafe { asm!("ldmxcsr [{}]", in(reg) &self.0, options(nostack)) };
    }
}

pub fn in_default_float_mode<T>(work: impl FnOnce() -> T) -> T {
    let mut saved = Saved(DEFAULT);
    // SAFETY: it writes only to `saved`, and sets the mode that Rust expects.
    unsafe { asm!("stmxcsr [{}]", "ldmxcsr [{}]", in(reg) &raw mut saved.0, in(reg) &DEFAULT, options(nostack)) };
    // The compiler would otherwise be free to move arithmetic across the change.
    std::hint::black_box(std::hint::black_box(work)())
}

/// Rust's `mul_add` calls these two. MinGW's round twice, so a folded constant would differ from what a kernel computes.
#[unsafe(no_mangle)]
extern "C" fn fma(x: f64, y: f64, z: f64) -> f64 {
    libm::fma(x, y, z)
}

#[unsafe(no_mangle)]
extern "C" fn fmaf(x: f32, y: f32, z: f32) -> f32 {
    libm::fmaf(x, y, z)
}
