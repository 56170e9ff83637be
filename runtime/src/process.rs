//! Living in another program's process: its forks, its threads' small stacks, and our own panics.

use crate::{Result, error, log};
use std::mem::MaybeUninit;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicPtr, AtomicUsize, Ordering};
use std::sync::{Mutex, MutexGuard, Once, PoisonError};

/// A mutex that outlives a panic. It is the standard library's because that one shares no state with other locks,
/// which a fork could leave locked.
#[derive(Debug, Default)]
pub struct Lock<T>(Mutex<T>);

impl<T> Lock<T> {
    pub const fn new(value: T) -> Self {
        Self(Mutex::new(value))
    }

    pub fn lock(&self) -> MutexGuard<'_, T> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn get_mut(&mut self) -> &mut T {
        self.0.get_mut().unwrap_or_else(PoisonError::into_inner)
    }
}

static FORKS: AtomicUsize = AtomicUsize::new(0);

extern "C" fn count_fork() {
    FORKS.fetch_add(1, Ordering::Relaxed);
}

/// A global that is made on first use, and made anew in a forked child, where the old one's threads are gone and
/// its locks may be held for ever. It is never dropped, so work that is still running at exit finds it intact.
pub struct PerProcess<T>(AtomicPtr<(usize, T)>);

impl<T: Default + Sync> PerProcess<T> {
    pub const fn new() -> Self {
        Self(AtomicPtr::new(std::ptr::null_mut()))
    }

    pub fn get(&self) -> &'static T {
        loop {
            let (current, forks) = (self.0.load(Ordering::Acquire), FORKS.load(Ordering::Relaxed));
            // SAFETY: every pointer stored is a leaked box.
            if let Some((_, value)) = unsafe { current.as_ref() }.filter(|(made_after, _)| *made_after == forks) {
                return value;
            }
            static WATCH: Once = Once::new();
            // SAFETY: the handler is async-signal-safe, and this library is never unloaded.
            WATCH.call_once(|| _ = unsafe { libc::pthread_atfork(None, None, Some(count_fork)) });
            let fresh = Box::into_raw(Box::new((forks, T::default())));
            if self.0.compare_exchange(current, fresh, Ordering::AcqRel, Ordering::Acquire).is_err() {
                // SAFETY: another thread was first, so this box was never shared.
                drop(unsafe { Box::from_raw(fresh) });
            }
        }
    }
}

impl<T: Default + Sync> Default for PerProcess<T> {
    fn default() -> Self {
        Self::new()
    }
}

/// Runs a compiler or a kernel, and contains its panics. If the host's thread is short of stack, it gets one of ours.
/// The application's callbacks must not run inside: language runtimes check the stack pointer.
#[inline]
pub fn on_large_stack<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    const NEEDED: usize = 768 << 10;
    const FRESH: usize = 8 << 20;
    contain(|| stacker::maybe_grow(NEEDED, FRESH, work))
}

/// Does arithmetic that must not depend on, or leave a trace in, the host's floating-point environment.
pub(crate) fn in_default_float_mode<T>(work: impl FnOnce() -> T) -> T {
    /// Room for any system's `fenv_t`.
    type Environment = [u64; 8];
    const DEFAULT: *const Environment = std::ptr::without_provenance(usize::MAX);
    unsafe extern "C" {
        fn fegetenv(saved: *mut Environment) -> libc::c_int;
        fn fesetenv(saved: *const Environment) -> libc::c_int;
    }
    struct Saved(Environment);
    impl Drop for Saved {
        fn drop(&mut self) {
            // SAFETY: `fegetenv` filled it.
            unsafe { fesetenv(&self.0) };
        }
    }
    let mut saved = Saved([0; 8]);
    // SAFETY: there is room, and `DEFAULT` is `FE_DFL_ENV`.
    unsafe { (fegetenv(&mut saved.0), fesetenv(DEFAULT)) };
    // The compiler would otherwise be free to move arithmetic across the change.
    std::hint::black_box(std::hint::black_box(work)())
}

/// Starts threads that leave the process's signals to the host's own, but for those that a kernel's fault raises.
pub fn with_signals_blocked<T>(start_threads: impl FnOnce() -> T) -> T {
    let (mut signals, mut before) = (MaybeUninit::uninit(), MaybeUninit::uninit());
    // SAFETY: the set is filled before it is used.
    unsafe {
        libc::sigfillset(signals.as_mut_ptr());
        for fault in [libc::SIGSEGV, libc::SIGBUS, libc::SIGILL, libc::SIGFPE, libc::SIGTRAP, libc::SIGPROF] {
            libc::sigdelset(signals.as_mut_ptr(), fault);
        }
        libc::pthread_sigmask(libc::SIG_BLOCK, signals.as_ptr(), before.as_mut_ptr());
    }
    let started = start_threads();
    // SAFETY: the call above saved the mask.
    unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, before.as_ptr(), std::ptr::null_mut()) };
    started
}

/// Turns a panic into an error.
pub fn contain<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        Err(error!(OutOfResources, "internal error in Weft: {}", message.unwrap_or("a panic")))
    })
}

/// Sends panic messages to the log instead of standard error. A `cdylib` has a standard library of its own, so this
/// does not touch the hook of a host that is written in Rust.
pub fn log_panics() {
    std::panic::set_hook(Box::new(|panic| log(format_args!("{panic}"))));
}

/// The host's monotonic clock, in nanoseconds.
pub fn host_time() -> u64 {
    let mut now = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `now` is writable, and every system has this clock.
    unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC, &mut now) };
    now.tv_sec as u64 * 1_000_000_000 + now.tv_nsec as u64
}
