//! The host's process: its forks, its exit, its signals and its clock.

use std::mem::MaybeUninit;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

/// A number that is larger in a forked child than in its parent.
#[inline]
pub fn fork_count() -> usize {
    static FORKS: AtomicUsize = AtomicUsize::new(0);
    // A fork could leave a `Once` running for ever. Threads that race here only make a fork count more than once.
    static WATCHING: AtomicBool = AtomicBool::new(false);
    extern "C" fn count_fork() {
        FORKS.fetch_add(1, Ordering::Relaxed);
    }
    if !WATCHING.load(Ordering::Acquire) {
        // SAFETY: the handler is async-signal-safe, and this library is never unloaded.
        unsafe { libc::pthread_atfork(None, None, Some(count_fork)) };
        WATCHING.store(true, Ordering::Release);
    }
    FORKS.load(Ordering::Relaxed)
}

pub fn at_exit(handler: extern "C" fn()) {
    // SAFETY: this library is never unloaded.
    unsafe { libc::atexit(handler) };
}

/// The number by which debuggers and profilers know this thread.
pub fn thread_id() -> u32 {
    // SAFETY: it has no precondition.
    unsafe { libc::syscall(libc::SYS_gettid) as u32 }
}

/// Starts threads that leave the process's signals to the host's threads. They still take the signals that a
/// kernel's fault raises, and a profiler's timer.
pub fn with_signals_blocked<T>(start_threads: impl FnOnce() -> T) -> T {
    let mut blocked = MaybeUninit::uninit();
    let mut before = MaybeUninit::uninit();
    // SAFETY: the set is filled before it is used.
    unsafe {
        libc::sigfillset(blocked.as_mut_ptr());
        for signal in [libc::SIGSEGV, libc::SIGBUS, libc::SIGILL, libc::SIGFPE, libc::SIGTRAP, libc::SIGPROF] {
            libc::sigdelset(blocked.as_mut_ptr(), signal);
        }
        libc::pthread_sigmask(libc::SIG_BLOCK, blocked.as_ptr(), before.as_mut_ptr());
    }
    // A new thread inherits its creator's mask.
    let started = start_threads();
    // SAFETY: the call above saved the mask.
    unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, before.as_ptr(), std::ptr::null_mut()) };
    started
}

/// The host's monotonic clock, in nanoseconds.
#[inline]
pub fn host_time() -> u64 {
    let mut now = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `now` is writable, and every system has this clock.
    unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC, &mut now) };
    now.tv_sec as u64 * 1_000_000_000 + now.tv_nsec as u64
}
