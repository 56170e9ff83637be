//! What the devices for GPUs have in common. Each calls a vendor's library that it loads at run time, hands it boxes of
//! bytes to copy, and has a thread for each queue that completes its jobs.

mod gate;
mod memo;
mod root;
mod rows;
mod watcher;

pub use gate::Gate;
pub use memo::Memo;
pub use root::{Root, Vendor};
pub use rows::{Extent, Rows, each_row};
pub use watcher::Watcher;

use std::ffi::CStr;
use weft_runtime::{Result, log};

/// For what makes a device absent, which only the log is told of.
pub fn or_log<T>(consequence: &str, result: Result<T>) -> Option<T> {
    result.inspect_err(|error| log(format_args!("{consequence}: {}", error.reason()))).ok()
}

/// The value that a call writes through its pointer.
pub fn get<T: Default, E>(call: impl FnOnce(&mut T) -> Result<(), E>) -> Result<T, E> {
    let mut value = T::default();
    call(&mut value).map(|()| value)
}

/// The text before the first zero.
pub fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(CStr::from_bytes_until_nul(bytes).map_or(bytes, CStr::to_bytes)).into_owned()
}
