//! Work that a `fork` must not cut in two.
//!
//! A child that is forked while another thread holds a lock finds it held for ever. An application can keep its forks
//! clear of its own calls, but not of work that Weft does unasked. So `fork` waits for such work.

use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

/// Held during the work, and during a fork. It has no rank, as a fork may come at any time.
static TURN: Mutex<()> = Mutex::new(());

fn take_turn() -> MutexGuard<'static, ()> {
    TURN.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Does `work`, and makes any `fork` meanwhile wait for its end. The work must neither fork nor call this.
pub fn holding_off_forks<T>(work: impl FnOnce() -> T) -> T {
    // Having no destructor, it is still there in an exit handler.
    thread_local!(static HELD: Cell<Option<ManuallyDrop<MutexGuard<'static, ()>>>> = const { Cell::new(None) });
    extern "C" fn before() {
        HELD.set(Some(ManuallyDrop::new(take_turn())));
    }
    extern "C" fn after() {
        drop(HELD.take().map(ManuallyDrop::into_inner));
    }
    static REGISTERED: AtomicBool = AtomicBool::new(false);
    if !REGISTERED.swap(true, Ordering::AcqRel) {
        // SAFETY: unlocking is safe in the child, and this library is never unloaded.
        unsafe { libc::pthread_atfork(Some(before), Some(after), Some(after)) };
    }
    let _turn = take_turn();
    work()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fork_waits_for_the_work_to_end() {
        static ENDED: AtomicBool = AtomicBool::new(false);
        let (started, has_started) = std::sync::mpsc::channel();
        let work = move || {
            started.send(()).unwrap();
            std::thread::sleep(std::time::Duration::from_millis(50));
            ENDED.store(true, Ordering::SeqCst);
        };
        std::thread::spawn(|| holding_off_forks(work));
        has_started.recv().unwrap();
        let mut status = -1;
        // SAFETY: the child only reads a flag, tries a lock and exits.
        unsafe {
            let child = libc::fork();
            if child == 0 {
                libc::_exit(i32::from(!ENDED.load(Ordering::SeqCst) || TURN.try_lock().is_err()));
            }
            libc::waitpid(child, &mut status, 0);
        }
        assert_eq!(status, 0);
    }
}
