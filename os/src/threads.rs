//! Weft's own threads, and enough stack on the host's.

use crate::system;
pub use rayon::ThreadPool;

/// What a C thread has, and so what native kernels and callbacks expect.
const STACK_SIZE: usize = 8 << 20;

/// Starts threads named `name-0`, `name-1` and so on. They take none of the host's signals, and may run on all of the
/// process's CPUs even if the calling thread is pinned to one.
pub fn thread_pool(name: &'static str, threads: usize) -> std::io::Result<ThreadPool> {
    thread_pool_on(name, threads, Vec::new())
}

/// The same, with threads that keep to `cpus`, if there are any.
pub fn thread_pool_on(name: &'static str, threads: usize, cpus: Vec<usize>) -> std::io::Result<ThreadPool> {
    let builder = rayon::ThreadPoolBuilder::new()
        .num_threads(threads)
        .thread_name(move |index| format!("{name}-{index}"))
        .stack_size(STACK_SIZE)
        .start_handler(move |_| if cpus.is_empty() { system::unpin_thread() } else { system::confine_thread(&cpus) })
        // The panic hook has had the message, and without a handler rayon would abort.
        .panic_handler(drop);
    system::with_signals_blocked(|| builder.build()).map_err(std::io::Error::other)
}

/// Runs a compiler or a kernel. If the host's thread is short of stack, the work gets a stack of its own.
#[inline]
pub fn with_large_stack<T>(work: impl FnOnce() -> T) -> T {
    const NEEDED: usize = 768 << 10;
    stacker::maybe_grow(NEEDED, STACK_SIZE, work)
}
