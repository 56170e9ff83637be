//! The thread that compiles the tuner's challengers, so that no launch waits for one.
//!
//! It is not one of the pool's, since a long compile there would hold up commands. `clFinish` does not wait for it, so
//! the application may exit or fork while it works. Exiting is harmless, as the library has no destructors. A fork waits
//! for the task that is under way, and the child does without those that are left: its kernels keep their champions.

use std::sync::OnceLock;
use weft_jit::Task;
use weft_os::{PerProcess, ThreadPool};
use weft_runtime::log;

/// A task that panics is logged, and leaves its kernel with its champion.
pub fn post(task: Task) {
    static THREAD: PerProcess<OnceLock<Option<ThreadPool>>> = PerProcess::new();
    let start = || {
        weft_os::thread_pool("weft-tuner", 1)
            .inspect_err(|cause| log(format_args!("hot kernels will not be tuned: {cause}")))
            .ok()
    };
    if let Some(thread) = THREAD.get().get_or_init(start) {
        thread.spawn_fifo(|| weft_os::holding_off_forks(task));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_does_not_stop_later_tasks() {
        let (sender, receiver) = std::sync::mpsc::channel();
        post(Box::new(|| panic!("on purpose")));
        post(Box::new(move || sender.send(std::thread::current().name().map(str::to_owned)).unwrap()));
        assert_eq!(receiver.recv().unwrap().as_deref(), Some("weft-tuner-0"));
    }
}
