//! Globals that are safe in a forked child.
//!
//! A child has a copy of its parent's memory but only the thread that forked. A pool of threads in it has no threads,
//! and a lock that another thread held stays locked for ever. So the child leaves such globals alone and makes its own.

use crate::system;
use std::sync::atomic::{AtomicPtr, Ordering};

/// A global that each process makes on first use. Threads that race may each make one, of which one is kept. That
/// one is never dropped, so work that is still running at exit finds it intact.
pub struct PerProcess<T>(AtomicPtr<Instance<T>>);

struct Instance<T> {
    /// The [`system::fork_count`] of the process that made it.
    forks: usize,
    value: T,
}

impl<T: Default + Sync> PerProcess<T> {
    pub const fn new() -> Self {
        Self(AtomicPtr::new(std::ptr::null_mut()))
    }

    pub fn get(&self) -> &'static T {
        let forks = system::fork_count();
        loop {
            let current = self.0.load(Ordering::Acquire);
            // SAFETY: every pointer stored is a leaked box.
            if let Some(instance) = unsafe { current.as_ref() }.filter(|instance| instance.forks == forks) {
                return &instance.value;
            }
            let fresh = Box::into_raw(Box::new(Instance { forks, value: T::default() }));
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
