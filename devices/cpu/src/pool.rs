//! The worker threads, and the board where they and waiting threads find work.
//!
//! The board holds jobs that nobody has started and teams with free seats. Whoever starts a job leads it to its end.
//! A worker leaves a new job to the thread that posted it for a moment, since that thread is usually about to wait,
//! and then the job ends without a hand-over. Workers poll briefly for more, and then sleep in rayon's pool, which is
//! made when the first job is posted.

use crate::host;
use crate::queue::Executor;
use crate::team::{Team, Work};
use std::collections::VecDeque;
use std::ops::{Range, RangeInclusive};
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::sync::{Arc, MutexGuard, OnceLock};
use std::time::{Duration, Instant};
use weft_runtime::{Job, Lock, PerProcess, Result, log, with_signals_blocked};

/// How long a thread with nothing to do polls before it sleeps: a few times what it costs to wake it.
pub const LINGER: Duration = Duration::from_micros(200);
/// How long a job is left to the thread that posted it.
const GRACE: Duration = Duration::from_micros(15);

/// Which job some work belongs to.
#[derive(Clone, Copy)]
pub struct Owner {
    pub queue: u64,
    pub sequence: u64,
}

#[derive(Default)]
pub struct Pool {
    threads: OnceLock<Option<rayon::ThreadPool>>,
    board: Lock<Board>,
    /// Counts the changes to the board that may interest a polling thread.
    posts: AtomicU64,
    /// The threads that are running a job or helping a team.
    busy: AtomicUsize,
}

#[derive(Default)]
struct Board {
    jobs: VecDeque<Posted>,
    openings: Vec<Opening>,
    /// The workers that are awake or have been woken, and how many of them have no work.
    awake: usize,
    idle: usize,
}

struct Posted {
    job: Job,
    executor: Executor,
    by: libc::pthread_t,
    at: Instant,
}

struct Opening {
    team: Arc<Team>,
    owner: Owner,
    seats: Range<usize>,
}

enum Assignment {
    Lead(Posted),
    Help(Arc<Team>, usize),
}

impl Board {
    fn take(&mut self, may_help: impl Fn(Owner) -> bool, may_lead: impl Fn(&Posted) -> bool) -> Option<Assignment> {
        for opening in self.openings.iter_mut().filter(|opening| may_help(opening.owner)) {
            if let Some(seat) = opening.seats.next() {
                opening.team.admit();
                return Some(Assignment::Help(opening.team.clone(), seat));
            }
        }
        self.jobs.iter().position(may_lead).and_then(|index| self.jobs.remove(index)).map(Assignment::Lead)
    }
}

fn this_thread() -> libc::pthread_t {
    // SAFETY: it has no precondition.
    unsafe { libc::pthread_self() }
}

/// Polls until `ready` or the deadline, and gives way to any thread that needs this core.
pub fn poll(deadline: Instant, ready: impl Fn() -> bool) -> bool {
    loop {
        for _ in 0..32 {
            if ready() {
                return true;
            }
            std::hint::spin_loop();
        }
        if Instant::now() >= deadline {
            return false;
        }
        std::thread::yield_now();
    }
}

impl Pool {
    pub fn get() -> &'static Self {
        static POOL: PerProcess<Pool> = PerProcess::new();
        POOL.get()
    }

    fn threads(&self) -> Option<&rayon::ThreadPool> {
        let start = || {
            rayon::ThreadPoolBuilder::new()
                .num_threads(host::threads() as usize)
                .thread_name(|index| format!("weft-{index}"))
                // Native kernels and callbacks expect what a C thread has.
                .stack_size(8 << 20)
                .panic_handler(drop)
                .build()
                .inspect_err(|cause| log(format_args!("commands will run on the calling thread: {cause}")))
        };
        self.threads.get_or_init(|| with_signals_blocked(start).ok()).as_ref()
    }

    /// Wakes as many workers as the board has work for.
    fn announce(&'static self, mut board: MutexGuard<Board>, threads: &rayon::ThreadPool) {
        let demand = board.jobs.len() + board.openings.iter().map(|opening| opening.seats.len()).sum::<usize>();
        let needed = demand.saturating_sub(board.idle).min(threads.current_num_threads() - board.awake);
        board.awake += needed;
        board.idle += needed;
        drop(board);
        self.posts.fetch_add(1, Ordering::Release);
        let size = threads.current_num_threads();
        (0..needed).for_each(|_| threads.spawn(move || self.serve(size)));
    }

    pub fn post(&'static self, job: Job, executor: Executor) {
        let Some(threads) = self.threads() else { return executor.lead(job) };
        let mut board = self.board.lock();
        board.jobs.push_back(Posted { job, executor, by: this_thread(), at: Instant::now() });
        self.announce(board, threads);
    }

    /// Runs `tasks` on this thread and up to `seats - 1` others, and returns the time that they all worked.
    pub fn share(
        &'static self,
        owner: Owner,
        tasks: Range<u64>,
        seats: usize,
        grain: u64,
        work: &Work,
    ) -> Result<Duration> {
        // SAFETY: nothing below unwinds, and the opening is removed before the team is disbanded.
        let team = Arc::new(unsafe { Team::new(tasks, seats, grain, work) });
        if let Some(threads) = self.threads() {
            let mut board = self.board.lock();
            board.openings.push(Opening { team: team.clone(), owner, seats: 1..seats });
            self.announce(board, threads);
        }
        team.work_from(0);
        self.board.lock().openings.retain(|opening| !Arc::ptr_eq(&opening.team, &team));
        team.disband()
    }

    fn carry_out(&self, assignment: Assignment) {
        self.busy.fetch_add(1, Ordering::Relaxed);
        match assignment {
            Assignment::Lead(Posted { job, executor, .. }) => executor.lead(job),
            Assignment::Help(team, seat) => team.help(seat),
        }
        self.busy.fetch_sub(1, Ordering::Relaxed);
    }

    /// A worker's life between two sleeps, in a pool of `size`.
    fn serve(&self, size: usize) {
        let mut sleep_at = Instant::now() + LINGER;
        loop {
            let (seen, now) = (self.posts.load(Ordering::Acquire), Instant::now());
            let mut board = self.board.lock();
            if let Some(assignment) =
                board.take(|_| true, |posted| posted.by == this_thread() || now >= posted.at + GRACE)
            {
                board.idle -= 1;
                drop(board);
                self.carry_out(assignment);
                self.board.lock().idle += 1;
                sleep_at = Instant::now() + LINGER;
                continue;
            }
            let next_job = board.jobs.front().map(|posted| posted.at + GRACE);
            // One poller for each core that is free is enough, and the posting thread has one.
            let crowded = self.busy.load(Ordering::Relaxed).max(1) + board.idle > size;
            if next_job.is_none() && (now >= sleep_at || crowded) {
                board.idle -= 1;
                board.awake -= 1;
                return;
            }
            drop(board);
            poll(next_job.unwrap_or(sleep_at), || self.posts.load(Ordering::Relaxed) != seen);
        }
    }

    /// Works on some jobs of one queue, until `is_done` or until none has come for a while.
    pub fn lend_thread(&self, queue: u64, jobs: &RangeInclusive<u64>, is_done: &dyn Fn() -> bool) {
        let wanted = |owner: Owner| owner.queue == queue && jobs.contains(&owner.sequence);
        let mut sleep_at = Instant::now() + LINGER;
        while !is_done() {
            let seen = self.posts.load(Ordering::Acquire);
            let assignment = self.board.lock().take(wanted, |posted| wanted(posted.executor.owner));
            if let Some(assignment) = assignment {
                self.carry_out(assignment);
                sleep_at = Instant::now() + LINGER;
            } else if !poll(sleep_at, || is_done() || self.posts.load(Ordering::Relaxed) != seen)
                || Instant::now() > sleep_at
            {
                return;
            }
        }
    }
}
