//! The host's process: its exit and its clock. It has neither forks nor signals.

use super::libraries::pin_own_module;
use windows_sys::Win32::System::Performance::{QueryPerformanceCounter, QueryPerformanceFrequency};
use windows_sys::Win32::System::Threading::GetCurrentThreadId;

#[inline]
pub fn fork_count() -> usize {
    0
}

pub fn holding_off_forks<T>(work: impl FnOnce() -> T) -> T {
    work()
}

pub fn at_exit(handler: extern "C" fn()) {
    pin_own_module();
    // SAFETY: this library is now never unloaded.
    unsafe { libc::atexit(handler) };
}

pub fn thread_id() -> u32 {
    // SAFETY: it has no precondition.
    unsafe { GetCurrentThreadId() }
}

/// All of Weft's threads are started within this, and would outlive a `FreeLibrary`. So it keeps the library loaded.
pub fn with_signals_blocked<T>(start_threads: impl FnOnce() -> T) -> T {
    pin_own_module();
    start_threads()
}

#[inline]
pub fn host_time() -> u64 {
    let (mut ticks, mut per_second) = (0, 1);
    // SAFETY: both numbers are writable.
    unsafe { (QueryPerformanceCounter(&mut ticks), QueryPerformanceFrequency(&mut per_second)) };
    (ticks as u128 * 1_000_000_000 / per_second as u128) as u64
}
