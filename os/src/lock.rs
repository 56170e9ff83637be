//! Locks that cannot deadlock each other.
//!
//! Two threads deadlock if one takes lock A and then B while the other takes B and then A. So every lock has a
//! [`rank`], and a thread may only take a lock that ranks after all those that it holds. Debug builds check this each
//! time, which shows a wrong order on any run, without the unlucky timing. Release builds check nothing.
//!
//! Underneath is the standard library's mutex, whose whole state is in the lock itself. Locks that share a table of
//! waiters, as `parking_lot`'s do, are not safe in a forked child: the table may be locked by a thread that is gone.

use std::cell::Cell;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError, TryLockError};
use std::time::Duration;

/// The ranks of locks, in the order in which a thread may take them.
pub mod rank {
    pub trait Rank {
        const POSITION: u32;
    }

    macro_rules! ranks {
        ($($(#[$doc:meta])* $name:ident,)*) => {
            enum Position { $($name,)* }

            pub(super) const NAMES: &[&str] = &[$(stringify!($name),)*];

            $(
                $(#[$doc])*
                #[derive(Debug)]
                pub enum $name {}

                impl Rank for $name {
                    const POSITION: u32 = Position::$name as u32;
                }
            )*
        };
    }

    ranks! {
        /// What a command buffer has recorded, or the turn to put one on several queues.
        Recording,
        /// A kernel object's arguments.
        Arguments,
        /// A program's builds.
        Program,
        /// A queue's unfinished commands.
        Queue,
        /// An event's dependents and callbacks.
        Event,
        /// Which memories hold the current bytes of a buffer or an image.
        Residency,
        /// A lock of a device or of the compiler, under which it takes leaves.
        Driver,
        /// A lock under which no other is taken.
        Leaf,
    }
}

thread_local! {
    /// A bit for the rank of each lock that this thread holds. Only debug builds set any.
    static HELD: Cell<u32> = const { Cell::new(0) };
}

/// The name of the last rank in a set of them.
fn last_name(ranks: u32) -> &'static str {
    rank::NAMES[ranks.ilog2() as usize]
}

/// Checks, in a debug build, that this thread holds no lock as it starts something that may take any time.
#[inline]
#[track_caller]
pub fn assert_no_lock_held(activity: &str) {
    debug_assert!(HELD.get() == 0, "{activity} under a lock of rank {}", last_name(HELD.get()));
}

/// Keeps a rank's bit set in [`HELD`].
struct Held {
    #[cfg(debug_assertions)]
    position: u32,
}

impl Held {
    #[inline]
    #[track_caller]
    fn new(position: u32) -> Self {
        if cfg!(debug_assertions) {
            let held = HELD.get();
            let wanted = rank::NAMES[position as usize];
            assert!(held >> position == 0, "a lock of rank {wanted} is taken under one of rank {}", last_name(held));
            HELD.set(held | 1 << position);
        }
        Self {
            #[cfg(debug_assertions)]
            position,
        }
    }
}

#[cfg(debug_assertions)]
impl Drop for Held {
    fn drop(&mut self) {
        HELD.set(HELD.get() & !(1 << self.position));
    }
}

/// A mutex of rank `R`. It stays usable after a panic, since a panic in Weft fails only the call that it came from.
#[derive(Debug)]
pub struct Lock<T, R = rank::Leaf>(Mutex<T>, PhantomData<R>);

pub struct Guard<'a, T> {
    inner: MutexGuard<'a, T>,
    held: Held,
}

impl<T, R: rank::Rank> Lock<T, R> {
    pub const fn new(value: T) -> Self {
        Self(Mutex::new(value), PhantomData)
    }

    #[inline]
    #[track_caller]
    pub fn lock(&self) -> Guard<'_, T> {
        let held = Held::new(R::POSITION);
        Guard { inner: self.0.lock().unwrap_or_else(PoisonError::into_inner), held }
    }

    /// Takes the lock, unless another thread has it.
    #[track_caller]
    pub fn try_lock(&self) -> Option<Guard<'_, T>> {
        let held = Held::new(R::POSITION);
        match self.0.try_lock() {
            Ok(inner) => Some(Guard { inner, held }),
            Err(TryLockError::Poisoned(poisoned)) => Some(Guard { inner: poisoned.into_inner(), held }),
            Err(TryLockError::WouldBlock) => None,
        }
    }

    pub fn get_mut(&mut self) -> &mut T {
        self.0.get_mut().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<T: Default, R: rank::Rank> Default for Lock<T, R> {
    fn default() -> Self {
        Self::new(T::default())
    }
}

impl<T> Deref for Guard<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.inner
    }
}

impl<T> DerefMut for Guard<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.inner
    }
}

/// A condition variable for a [`Lock`].
#[derive(Default)]
pub struct Condition(Condvar);

impl Condition {
    pub fn wait_while<'a, T>(&self, guard: Guard<'a, T>, waits: impl FnMut(&mut T) -> bool) -> Guard<'a, T> {
        let inner = self.0.wait_while(guard.inner, waits).unwrap_or_else(PoisonError::into_inner);
        Guard { inner, held: guard.held }
    }

    pub fn wait_timeout_while<'a, T>(
        &self,
        guard: Guard<'a, T>,
        timeout: Duration,
        waits: impl FnMut(&mut T) -> bool,
    ) -> Guard<'a, T> {
        let (inner, _) = self.0.wait_timeout_while(guard.inner, timeout, waits).unwrap_or_else(PoisonError::into_inner);
        Guard { inner, held: guard.held }
    }

    pub fn notify_one(&self) {
        self.0.notify_one();
    }

    pub fn notify_all(&self) {
        self.0.notify_all();
    }
}

#[cfg(all(test, debug_assertions))]
mod tests {
    use super::*;

    fn lock<R: rank::Rank>() -> &'static Lock<(), R> {
        Box::leak(Box::default())
    }

    #[test]
    fn locks_are_taken_in_order_and_let_go_in_any() {
        let queue = lock::<rank::Queue>().lock();
        let event = lock::<rank::Event>().lock();
        drop(queue);
        drop(lock::<rank::Leaf>().lock());
        drop(event);
        assert_no_lock_held("the end");
    }

    #[test]
    #[should_panic = "a lock of rank Queue is taken under one of rank Event"]
    fn a_wrong_order_is_caught() {
        let _event = lock::<rank::Event>().lock();
        let _queue = lock::<rank::Queue>().lock();
    }

    #[test]
    #[should_panic = "a lock of rank Event is taken under one of rank Event"]
    fn two_locks_of_one_rank_are_caught() {
        let _first = lock::<rank::Event>().lock();
        let _second = lock::<rank::Event>().lock();
    }

    #[test]
    #[should_panic = "a callback under a lock of rank Queue"]
    fn a_callback_under_a_lock_is_caught() {
        let _queue = lock::<rank::Queue>().lock();
        assert_no_lock_held("a callback");
    }
}
