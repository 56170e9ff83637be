//! The thread's floating-point control and status, which belong to the host.

use std::arch::asm;

/// While it lives, the thread rounds to nearest and traps on nothing.
pub struct FloatMode(u64);

impl FloatMode {
    /// The only mode in which Rust's arithmetic is defined. The compiler needs it, because it folds constants.
    pub fn standard() -> Self {
        Self::enter(STANDARD)
    }

    /// Denormal operands and results count as zero. Only generated code may compute with floats meanwhile.
    pub fn flushing() -> Self {
        Self::enter(STANDARD | FLUSH)
    }

    fn enter(wanted: u64) -> Self {
        let host = read();
        if host & !STATUS != wanted {
            write(wanted);
        }
        Self(host)
    }
}

impl Drop for FloatMode {
    fn drop(&mut self) {
        if read() != self.0 {
            write(self.0);
        }
    }
}

#[cfg(target_arch = "x86_64")]
use mxcsr::*;

#[cfg(target_arch = "x86_64")]
mod mxcsr {
    use super::asm;

    pub const STANDARD: u64 = 0x1f80;
    pub const FLUSH: u64 = 0x8040;
    pub const STATUS: u64 = 0x3f;

    pub fn read() -> u64 {
        let mut bits = 0u32;
        // SAFETY: it writes only to `bits`.
        unsafe { asm!("stmxcsr [{}]", in(reg) &raw mut bits, options(nostack)) };
        bits.into()
    }

    pub fn write(bits: u64) {
        // SAFETY: the bits are ones that the register held, or the constants above.
        unsafe { asm!("ldmxcsr [{}]", in(reg) &(bits as u32), options(nostack)) };
    }
}

#[cfg(target_arch = "aarch64")]
use fpcr::*;

/// The control register FPCR is in the low half of the bits, and the status register FPSR in the high half.
#[cfg(target_arch = "aarch64")]
mod fpcr {
    use super::asm;

    pub const STANDARD: u64 = 0;
    pub const FLUSH: u64 = 1 << 24;
    pub const STATUS: u64 = !0 << 32;

    pub fn read() -> u64 {
        let (control, status): (u64, u64);
        // SAFETY: it only reads registers.
        unsafe { asm!("mrs {}, fpcr", "mrs {}, fpsr", out(reg) control, out(reg) status, options(nostack)) };
        status << 32 | control
    }

    pub fn write(bits: u64) {
        // SAFETY: the bits are ones that the registers held, or the constants above.
        unsafe { asm!("msr fpcr, {}", "msr fpsr, {}", in(reg) bits & !STATUS, in(reg) bits >> 32, options(nostack)) };
    }
}
