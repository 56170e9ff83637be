//! A panic is a bug in Weft. It fails the call or the command that it came from, and the host goes on.

use crate::{Result, error, log};
use std::panic::{AssertUnwindSafe, catch_unwind};

/// Turns a panic into an error.
pub fn contain<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        Err(error!(OutOfResources, "internal error in Weft: {}", message.unwrap_or("a panic")))
    })
}

/// Runs a compiler or a kernel with enough stack, and contains its panics. The application's callbacks must not run
/// inside: the stack may be one of Weft's, and language runtimes check the stack pointer.
#[inline]
pub fn on_large_stack<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    contain(|| weft_os::with_large_stack(work))
}

/// Sends panic messages to the log instead of standard error. A `cdylib` has a standard library of its own, so this
/// does not touch the hook of a host that is written in Rust.
pub fn log_panics() {
    std::panic::set_hook(Box::new(|panic| log(format_args!("{panic}"))));
}
