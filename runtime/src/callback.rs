//! Calls of the application's callbacks.
//!
//! A callback may call OpenCL, and so make another callback due at once. A completion callback that enqueues a brief
//! kernel and registers itself on that finds it complete already. The same happens with callbacks that set user events,
//! release objects or build programs. Called on the spot, such a chain would overflow the stack, and its first call
//! would not return until the chain had ended.
//!
//! So each thread counts how deep in callbacks it is. Past [`MAX_DEPTH`], a callback goes to a background thread,
//! where the count starts again. OpenCL allows any callback to be asynchronous.

use crate::{Lock, background};
use std::cell::Cell;

const MAX_DEPTH: u32 = 4;

thread_local!(static DEPTH: Cell<u32> = const { Cell::new(0) });

fn nested(callback: impl FnOnce()) {
    weft_os::assert_no_lock_held("a callback");
    let depth = DEPTH.replace(DEPTH.get() + 1);
    callback();
    DEPTH.set(depth);
}

/// Calls `callback` now, or soon on another thread. It must own whatever the application expects to be alive.
pub fn run(callback: impl FnOnce() + Send + 'static) {
    if DEPTH.get() < MAX_DEPTH { nested(callback) } else { background::spawn(|| nested(callback)) }
}

/// Calls the application's listener for errors. A listener whose own calls fail would be called without end on any
/// thread, so its calls stop instead, one level deeper than other callbacks go.
pub(crate) fn run_listener(listener: impl FnOnce()) {
    if DEPTH.get() <= MAX_DEPTH {
        nested(listener);
    }
}

/// The callbacks for an object's destruction.
#[derive(Default)]
pub(crate) struct Destructors(Lock<Vec<Box<dyn FnOnce() + Send>>>);

impl Destructors {
    /// `kept` lives until the callback has run, which may be after the object is gone.
    pub fn push(&self, kept: impl Send + 'static, callback: impl FnOnce() + Send + 'static) {
        self.0.lock().push(Box::new(move || {
            callback();
            drop(kept);
        }));
    }

    /// Runs them, the last first.
    pub fn run(&mut self) {
        let callbacks = std::mem::take(self.0.get_mut());
        if !callbacks.is_empty() {
            run(|| callbacks.into_iter().rev().for_each(|callback| callback()));
        }
    }
}
