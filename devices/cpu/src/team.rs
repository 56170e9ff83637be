//! One range of tasks, shared out between threads.
//!
//! Each seat of a team has a contiguous part of the range, so that it finds its data in its cache from one launch to
//! the next, and a cursor on a cache line of its own. A member takes ever smaller chunks from its part, then from
//! the others', nearest first, which evens out uneven tasks and members that come late or never.

use crate::nodes::Seat;
use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};
use weft_runtime::{Error, Result, on_large_stack};

pub type Work<'a> = dyn Fn(Range<u64>) -> Result + Sync + 'a;

/// A chunk is this fraction of what is left of its part.
const CHUNKS: u64 = 8;

#[repr(align(128))]
struct Part {
    next: AtomicU64,
    end: u64,
}

pub struct Team {
    work: *const Work<'static>,
    parts: Vec<Part>,
    /// The fewest tasks that are worth taking.
    grain: u64,
    /// Members other than the leader who have a seat and have not left.
    helpers: AtomicUsize,
    leader: Thread,
    nanoseconds: AtomicU64,
    error: OnceLock<Error>,
}

// SAFETY: `work` is `Sync`, and is followed only while the leader keeps it alive.
unsafe impl Send for Team {}
// SAFETY: as above.
unsafe impl Sync for Team {}

impl Team {
    /// # Safety
    /// `work` must live until [`Self::disband`] has returned, and nobody may be admitted once that is called.
    pub unsafe fn new(tasks: Range<u64>, seats: usize, grain: u64, work: &Work) -> Self {
        let count = u128::from(tasks.end - tasks.start);
        let bound = |seat: usize| tasks.start + (count * seat as u128 / seats as u128) as u64;
        Self {
            // SAFETY: only the lifetime changes, which the caller answers for.
            work: unsafe { std::mem::transmute::<&Work, &Work<'static>>(work) },
            parts: (0..seats).map(|seat| Part { next: bound(seat).into(), end: bound(seat + 1) }).collect(),
            grain,
            helpers: AtomicUsize::new(0),
            leader: thread::current(),
            nanoseconds: AtomicU64::new(0),
            error: OnceLock::new(),
        }
    }

    /// Counts a helper, who must then call [`Self::help`].
    pub fn admit(&self) {
        self.helpers.fetch_add(1, Ordering::Relaxed);
    }

    pub fn help(&self, seat: &Seat) {
        self.work_from(seat);
        if self.helpers.fetch_sub(1, Ordering::Release) == 1 {
            self.leader.unpark();
        }
    }

    /// Works until every task has been taken.
    pub fn work_from(&self, seat: &Seat) {
        let start = Instant::now();
        // SAFETY: the leader has not disbanded the team, since this is the leader or an admitted helper.
        let work = unsafe { &*self.work };
        let parts = seat.tour(self.parts.len()).map(|index| &self.parts[index]);
        let mut chunks = parts.flat_map(|part| std::iter::from_fn(|| self.take(part)));
        if let Err(error) = on_large_stack(|| chunks.try_for_each(work)) {
            self.error.get_or_init(|| error);
            self.parts.iter().for_each(|part| part.next.store(part.end, Ordering::Relaxed));
        }
        self.nanoseconds.fetch_add(start.elapsed().as_nanos() as u64, Ordering::Relaxed);
    }

    fn take(&self, part: &Part) -> Option<Range<u64>> {
        let end_from = |start: u64| start + ((part.end - start) / CHUNKS).max(self.grain).min(part.end - start);
        let advance = |start| (start < part.end).then(|| end_from(start));
        part.next.fetch_update(Ordering::Relaxed, Ordering::Relaxed, advance).ok().map(|start| start..end_from(start))
    }

    /// Waits for the helpers, and returns the time that all members worked.
    pub fn disband(&self) -> Result<Duration> {
        let alone = || self.helpers.load(Ordering::Acquire) == 0;
        if !crate::pool::poll(Instant::now() + crate::pool::LINGER, alone) {
            while !alone() {
                thread::park();
            }
        }
        self.error.get().cloned().map_or(Ok(Duration::from_nanos(self.nanoseconds.load(Ordering::Relaxed))), Err)
    }
}
