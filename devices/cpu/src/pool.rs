//! The worker threads, and how they and waiting threads get work from the [`Board`].
//!
//! Whoever starts a job *leads* it to its end, and may offer seats in a [`Team`] to other threads. A thread that waits
//! for a job leads or helps it too. A worker with nothing to do polls briefly for more, and then sleeps in rayon's
//! pool, which is made when the first job is posted.
//!
//! The root device has one pool for good. A sub-device's pool is *pinned*: its workers keep to its CPUs, and the
//! application's threads, which may be anywhere, take no work from it. It lasts as long as the queues that use it.

pub use crate::board::Owner;
use crate::board::{Assignment, Board};
use crate::nodes::Nodes;
use crate::queue::Executor;
use crate::share::Share;
use crate::team::{Team, Work};
use std::ops::{Range, RangeInclusive};
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock, Weak};
use std::time::{Duration, Instant};
use weft_os::ThreadPool;
use weft_runtime::{Guard, Job, Lock, PerProcess, Result, log};

/// How long a thread with nothing to do polls before it sleeps: a few times what it costs to wake it.
pub const LINGER: Duration = Duration::from_micros(200);

/// How long workers leave a job to the thread that posted it. That thread is usually about to wait for the job, and
/// then runs it with no hand-over.
const GRACE: Duration = Duration::from_micros(15);

pub struct Pool {
    share: Share,
    is_pinned: bool,
    nodes: OnceLock<Nodes>,
    /// `None` if the system has refused to start them.
    threads: OnceLock<Option<ThreadPool>>,
    state: Lock<State>,
    /// Counts the changes to the board that may interest a polling thread.
    posts: AtomicU64,
    /// The threads that are running a job or helping a team.
    busy: AtomicUsize,
}

#[derive(Default)]
struct State {
    board: Board,
    /// The workers that are awake or have been woken.
    awake: usize,
    /// Those of them that have no work.
    idle: usize,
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

/// That of the root device.
impl Default for Pool {
    fn default() -> Self {
        Self::new(Share::whole(), false)
    }
}

impl Pool {
    fn new(share: Share, is_pinned: bool) -> Self {
        let (nodes, threads, state, posts, busy) = Default::default();
        Self { share, is_pinned, nodes, threads, state, posts, busy }
    }

    pub fn root() -> &'static Arc<Self> {
        static POOL: PerProcess<Arc<Pool>> = PerProcess::new();
        POOL.get()
    }

    /// The pool of the sub-devices that have this share.
    pub fn pinned(share: &Share) -> Arc<Self> {
        type Pools = Vec<(Share, Weak<Pool>)>;
        static POOLS: PerProcess<Lock<Pools>> = PerProcess::new();
        let mut pools = POOLS.get().lock();
        pools.retain(|(_, pool)| pool.strong_count() > 0);
        pools.iter().filter(|(own, _)| own == share).find_map(|(_, pool)| pool.upgrade()).unwrap_or_else(|| {
            let pool = Arc::new(Self::new(share.clone(), true));
            pools.push((share.clone(), Arc::downgrade(&pool)));
            pool
        })
    }

    /// What runs the commands of one job.
    fn executor(self: &Arc<Self>, owner: Owner) -> Executor<'_> {
        Executor { owner, threads: self.share.threads, own_pool: Some(self) }
    }

    pub fn nodes(&self) -> &Nodes {
        self.nodes.get_or_init(|| Nodes::of(&self.share))
    }

    /// Whether this thread may take the pool's work. A worker may be waiting inside a callback, for work that no other is
    /// free to do.
    fn admits_this_thread(&self) -> bool {
        let is_worker =
            |threads: &Option<ThreadPool>| threads.as_ref().is_none_or(|own| own.current_thread_index().is_some());
        !self.is_pinned || self.threads.get().is_some_and(is_worker)
    }

    fn threads(&self) -> Option<&ThreadPool> {
        let start = || {
            let (name, cpus) =
                if self.is_pinned { ("weft-sub", self.share.cpus.clone()) } else { ("weft", Vec::new()) };
            weft_os::thread_pool_on(name, self.share.threads, cpus)
                .inspect_err(|cause| log(format_args!("commands will run on the calling thread: {cause}")))
                .ok()
        };
        self.threads.get_or_init(start).as_ref()
    }

    /// Wakes as many workers as the board has work for. A pool without threads has the caller for its one worker.
    fn announce(self: &Arc<Self>, mut state: Guard<State>, threads: Option<&ThreadPool>) {
        let size = threads.map_or(1, ThreadPool::current_num_threads);
        let needed = state.board.demand().saturating_sub(state.idle).min(size - state.awake);
        state.awake += needed;
        state.idle += needed;
        drop(state);
        self.posts.fetch_add(1, Ordering::Release);
        for _ in 0..needed {
            let pool = self.clone();
            match threads {
                Some(threads) => threads.spawn(move || pool.serve(size)),
                None => pool.serve(size),
            }
        }
    }

    pub fn post(self: &Arc<Self>, job: Job, owner: Owner) {
        let threads = self.threads();
        let grace = if self.admits_this_thread() { GRACE } else { Duration::ZERO };
        let mut state = self.state.lock();
        state.board.post(job, owner, Instant::now() + grace);
        self.announce(state, threads);
    }

    /// Runs `tasks` on this thread and up to `seats - 1` others, and returns the time that they all worked.
    pub fn share(
        self: &Arc<Self>,
        owner: Owner,
        tasks: Range<u64>,
        seats: usize,
        grain: u64,
        work: &Work,
    ) -> Result<Duration> {
        let mut free = self.nodes().seats(seats);
        let own = free.take(self.nodes().current()).expect("a team has a seat");
        // SAFETY: nothing below unwinds, and the seats are withdrawn before the team is disbanded.
        let team = Arc::new(unsafe { Team::new(tasks, seats, grain, work) });
        if let Some(threads) = self.threads() {
            let mut state = self.state.lock();
            state.board.offer_seats(&team, owner, free);
            self.announce(state, Some(threads));
        }
        team.work_from(&own);
        self.state.lock().board.withdraw_seats(&team);
        team.disband()
    }

    fn carry_out(self: &Arc<Self>, assignment: Assignment) {
        self.busy.fetch_add(1, Ordering::Relaxed);
        match assignment {
            Assignment::Lead(job, owner) => self.executor(owner).lead(job),
            Assignment::Help(team, seat) => team.help(&seat),
        }
        self.busy.fetch_sub(1, Ordering::Relaxed);
    }

    /// A worker's life between two sleeps, in a pool of `size`.
    fn serve(self: &Arc<Self>, size: usize) {
        let worker = std::thread::current().id();
        let mut sleep_at = Instant::now() + LINGER;
        loop {
            let (seen, now) = (self.posts.load(Ordering::Acquire), Instant::now());
            let node = self.nodes().current();
            let mut state = self.state.lock();
            if let Some(assignment) = state.board.take_for_worker(worker, node, now) {
                state.idle -= 1;
                drop(state);
                self.carry_out(assignment);
                self.state.lock().idle += 1;
                sleep_at = Instant::now() + LINGER;
                continue;
            }
            let next_job = state.board.next_job_due();
            // One poller for each core that is free is enough, and the posting thread has one of the root device's.
            let crowded = self.busy.load(Ordering::Relaxed).max(usize::from(!self.is_pinned)) + state.idle > size;
            if next_job.is_none() && (now >= sleep_at || crowded) {
                state.idle -= 1;
                state.awake -= 1;
                return;
            }
            drop(state);
            poll(next_job.unwrap_or(sleep_at), || self.posts.load(Ordering::Relaxed) != seen);
        }
    }

    /// Works on some jobs of one queue, until `is_done` or until none has come for a while.
    pub fn lend_thread(self: &Arc<Self>, queue: u64, jobs: &RangeInclusive<u64>, is_done: &dyn Fn() -> bool) {
        if !self.admits_this_thread() {
            poll(Instant::now() + LINGER, is_done);
            return;
        }
        let wanted = Owner { queue, sequence: *jobs.start() }..=Owner { queue, sequence: *jobs.end() };
        let mut sleep_at = Instant::now() + LINGER;
        while !is_done() {
            let seen = self.posts.load(Ordering::Acquire);
            let node = self.nodes().current();
            let assignment = self.state.lock().board.take_for_waiter(&wanted, node);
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
