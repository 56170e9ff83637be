//! Decides where a command runs: brief ones on the thread that finds them ready, the others as jobs of the pool.
//!
//! That thread may be inside an enqueue, which must return promptly. So a kernel runs there only if it is expected to
//! be brief, its code is ready, and it cannot run long even if the expectation is wrong.

use crate::pool::{Owner, Pool};
use crate::team::Work;
use crate::{batch, kernel, nested, transfer};
use std::ops::{Range, RangeInclusive};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};
use weft_runtime::{Command, DeviceQueue, Domain, Fence, Job, Result, contain, on_large_stack};

/// Work that is expected to take less than this is not worth a second thread.
pub const BRIEF: Duration = Duration::from_micros(10);
/// The most instructions that a command may run inside an enqueue, at the very worst. That is some milliseconds, and
/// more than vector code can run in [`BRIEF`].
pub const MAX_INLINE_INSTRUCTIONS: u64 = 1 << 22;
/// The least work that is worth taking a chunk for.
const GRAIN: Duration = Duration::from_micros(1);

pub struct Queue {
    id: u64,
    threads: usize,
    /// A sub-device's.
    own_pool: Option<Arc<Pool>>,
}

/// Runs commands for one job, on at most `threads` of a pool.
#[derive(Clone, Copy)]
pub struct Executor<'a> {
    pub owner: Owner,
    pub threads: usize,
    /// The pool, unless it is the root device's. That is looked up when it is needed, since a forked child has another.
    pub own_pool: Option<&'a Arc<Pool>>,
}

impl Queue {
    pub fn new(threads: usize, own_pool: Option<Arc<Pool>>) -> Self {
        static QUEUES: AtomicU64 = AtomicU64::new(0);
        Self { id: QUEUES.fetch_add(1, Ordering::Relaxed), threads, own_pool }
    }

    fn executor(&self, sequence: u64) -> Executor<'_> {
        Executor { owner: Owner { queue: self.id, sequence }, threads: self.threads, own_pool: self.own_pool.as_ref() }
    }
}

impl DeviceQueue for Queue {
    fn run_if_brief(&self, command: &Command) -> Option<Result> {
        if expected_time(command)? > BRIEF {
            return None;
        }
        let executor = self.executor(0);
        let run_if_bounded = |launch| {
            let prepared = kernel::prepare_if_bounded(launch)?;
            (prepared.worst_case()? <= MAX_INLINE_INSTRUCTIONS).then(|| kernel::run(executor, launch, &prepared))
        };
        match command {
            Command::Launch(launch) => on_large_stack(|| run_if_bounded(launch).transpose()).transpose(),
            Command::Batch(batch) => on_large_stack(|| batch::run_if_bounded(executor, batch).transpose()).transpose(),
            _ => Some(executor.run(command)),
        }
    }

    fn submit(&self, job: Job) -> Option<Fence> {
        let executor = self.executor(job.sequence());
        executor.pool().post(job, executor.owner);
        None
    }

    fn lend_thread(&self, jobs: RangeInclusive<u64>, is_done: &dyn Fn() -> bool) {
        self.executor(0).pool().lend_thread(self.id, &jobs, is_done);
    }
}

/// How long a command would take on one thread, if that is known.
pub fn expected_time(command: &Command) -> Option<Duration> {
    match command {
        Command::Nothing | Command::Prefetch { .. } => Some(Duration::ZERO),
        Command::Copy { extent, .. } | Command::Fill { extent, .. } => Some(transfer::expected_time(*extent)),
        Command::Launch(launch) => kernel::expected_time(launch),
        Command::Batch(batch) => batch::expected_time(batch),
        Command::Native { .. } | Command::Host(_) => None,
    }
}

impl<'a> Executor<'a> {
    pub fn pool(self) -> &'a Arc<Pool> {
        self.own_pool.unwrap_or_else(|| Pool::root())
    }

    pub fn lead(self, job: Job) {
        job.mark_running();
        let result = contain(|| self.run_telling(job.command(), &|| job.mark_parent_ended()));
        job.complete(result, None);
    }

    pub fn run(self, command: &Command) -> Result {
        self.run_telling(command, &|| {})
    }

    /// `parent_ended` is called when a kernel that enqueues has only its children left.
    fn run_telling(self, command: &Command, parent_ended: &dyn Fn()) -> Result {
        match command {
            Command::Nothing | Command::Prefetch { .. } | Command::Host(_) => Ok(()),
            Command::Copy { from, to, extent } => transfer::copy(self, from, to, *extent),
            Command::Fill { to, extent, pattern } => transfer::fill(self, to, *extent, pattern),
            Command::Launch(launch) if launch.on_device_queues.is_some() => {
                on_large_stack(|| nested::run(self, launch, parent_ended))
            }
            Command::Launch(launch) if let Some(result) = kernel::run_if_checked(launch) => result,
            Command::Launch(launch) => on_large_stack(|| kernel::run(self, launch, &*kernel::prepare(launch)?)),
            Command::Batch(batch) => on_large_stack(|| batch::run(self, batch)),
            Command::Native { function, .. } => {
                function(Domain::HOST);
                Ok(())
            }
        }
    }

    /// Runs tasks on as many threads as their expected time is worth, and returns the time that those worked.
    pub fn share(self, tasks: Range<u64>, expected: Option<Duration>, work: &Work) -> Result<Duration> {
        let count = tasks.end - tasks.start;
        let pieces = |size: Duration| {
            expected.map_or(u64::MAX, |time| (time.as_nanos() as u64).div_ceil(size.as_nanos() as u64).max(1))
        };
        // An expectation from other arguments may be far too low, so a chunk is never all of a part.
        let seats = (self.threads as u64).min(count).min(pieces(BRIEF / 2).max(2));
        if seats <= 1 {
            let start = Instant::now();
            return work(tasks).map(|()| start.elapsed());
        }
        let grain = count / pieces(GRAIN).max(seats * 4);
        self.pool().share(self.owner, tasks, seats as usize, grain.max(1), work)
    }
}
