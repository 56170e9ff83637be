//! Threads for what the calling thread must not do itself: work that would hold up a non-blocking call, and callbacks
//! that would nest too deeply. Most programs have neither, so the threads start on first use.

use crate::{PerProcess, log};
use std::sync::OnceLock;
use weft_os::ThreadPool;

/// More than one, so that a long transfer or a callback that blocks does not hold up all else.
const THREADS: usize = 4;

/// Runs `work` soon on another thread, or now on this one if the system refuses to start any.
pub(crate) fn spawn(work: impl FnOnce() + Send + 'static) {
    static POOL: PerProcess<OnceLock<Option<ThreadPool>>> = PerProcess::new();
    let start = || {
        weft_os::thread_pool("weft-host", THREADS)
            .inspect_err(|cause| log(format_args!("background work will run on the calling thread: {cause}")))
            .ok()
    };
    match POOL.get().get_or_init(start) {
        Some(pool) => pool.spawn_fifo(work),
        None => work(),
    }
}
