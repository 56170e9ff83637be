//! The jobs on one stream, from their submission to their completion.
//!
//! An event costs a good part of a launch. So only a job that the application can wait for, or that is profiled, gets
//! one as it is submitted. Whoever follows the lane takes all the jobs that there are as a batch, puts an event after the
//! last, and completes the jobs up to each event as that is reached.
//!
//! That is the queue's watcher, which naps between polls, or a thread that is waiting for the jobs anyway. One does so at a
//! time, so jobs complete in order. Until the last job is in a batch, it can be [reopened](Lane::reopen) for more launches.

use crate::cu;
use crate::event::{Event, nap};
use crate::gpu::{Current, Gpu};
use crate::module::Module;
use crate::plan::Plan;
use crate::write_behind::Behind;
use smallvec::SmallVec;
use std::collections::VecDeque;
use std::ops::{Range, RangeInclusive};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};
use weft_runtime::{Command, Job, Lock, Result, contain, host_time};

/// How long the watcher goes on polling an empty lane, so that the next submission need not wake it.
const ALERT: Duration = Duration::from_millis(5);
/// How long it leaves alone a lane that is being given more. A poll takes the driver's lock, and a submitter that finds that
/// taken sleeps for as long as several launches take.
const PATIENCE: Duration = Duration::from_micros(500);
/// The driver gives intervals as singles, which over a longer one would be less exact than the events are.
const LONGEST_GAP_NANOSECONDS: u64 = 1_000_000_000;

/// A job's fence.
pub struct Mark {
    pub stream: cu::Stream,
    /// At the job's end, or later.
    pub event: OnceLock<Event>,
    /// When the job ended, or zero if it was not timed. It is set once the job has been completed.
    end: OnceLock<u64>,
}

pub enum Timing {
    Host(Range<u64>),
    Device { submitted: u64, started: Event },
}

/// A job between its submission and its completion.
pub struct Flight {
    pub plan: Plan,
    pub job: Job,
    pub mark: Arc<Mark>,
    pub after: SmallVec<[Arc<Mark>; 2]>,
    pub timing: Option<Timing>,
    /// The launches that have been made a part of the job, each with its code.
    pub extensions: Vec<(Command, Arc<Module>)>,
    /// An event that follows all that the job has had so far. It becomes the mark's once the job can get no more.
    pub end_so_far: Option<Event>,
    /// Of its submission. Some of its operations may be on the stream all the same.
    pub outcome: Result,
}

impl Flight {
    pub fn new(job: Job, stream: cu::Stream) -> Box<Self> {
        let after =
            job.fences().iter().map(|fence| fence.clone().downcast().expect("a fence is from this device")).collect();
        let mark = Arc::new(Mark { stream, event: OnceLock::new(), end: OnceLock::new() });
        Box::new(Self {
            plan: Plan::default(),
            job,
            mark,
            after,
            timing: None,
            extensions: Vec::new(),
            end_so_far: None,
            outcome: Ok(()),
        })
    }
}

pub struct Lane {
    gpu: &'static Gpu,
    pub stream: cu::Stream,
    pub behind: Behind,
    submitted: Lock<VecDeque<Box<Flight>>>,
    /// How many commands have been pushed, and how many of them have been completed.
    pushed: AtomicUsize,
    landed: AtomicUsize,
    /// The thread that is following the lane has taken this.
    follower: Lock<Option<Box<Follower>>>,
}

#[derive(Default)]
struct Follower {
    batch: VecDeque<Box<Flight>>,
    /// How many of them the stream is known to have passed, and whether it did so without failing.
    passed: usize,
    failure: Option<cu::Failure>,
    /// Whether the first has been told that it is running.
    has_announced: bool,
    /// The last job that the device timed.
    last_timed: Option<Arc<Mark>>,
}

impl Lane {
    pub fn new(current: &Current) -> Result<Self> {
        Ok(Self {
            gpu: current.gpu,
            stream: current.new_stream()?,
            behind: Behind::default(),
            submitted: Lock::default(),
            pushed: AtomicUsize::new(0),
            landed: AtomicUsize::new(0),
            follower: Lock::new(Some(Box::default())),
        })
    }

    /// The commands that have been pushed and that have landed, of which the first is never less.
    fn counts(&self) -> (usize, usize) {
        let landed = self.landed.load(Ordering::Acquire);
        (self.pushed.load(Ordering::Relaxed), landed)
    }

    pub fn in_flight(&self) -> usize {
        let (pushed, landed) = self.counts();
        pushed - landed
    }

    pub fn push(&self, flight: Box<Flight>) {
        self.pushed.fetch_add(1, Ordering::Relaxed);
        self.submitted.lock().push_back(flight);
    }

    /// Lends `extend` the last job, if it has this sequence number and nothing tells of its end but an event that is yet to be
    /// recorded. `extend` must not panic, and returns whether it has added a launch.
    pub fn reopen(&self, sequence: u64, extend: impl FnOnce(&mut Flight) -> bool) -> bool {
        let is_open = |last: &mut Box<Flight>| {
            let Flight { job, plan, outcome, .. } = &**last;
            job.sequence() == sequence && !job.is_observed() && plan.sequels.is_empty() && outcome.is_ok()
        };
        let Some(mut flight) = self.submitted.lock().pop_back_if(is_open) else { return false };
        let is_extended = extend(&mut flight);
        self.pushed.fetch_add(is_extended.into(), Ordering::Relaxed);
        self.submitted.lock().push_back(flight);
        is_extended
    }

    /// Completes jobs until there have been none for a while.
    pub fn watch(&self) {
        let (mut last_change, mut was_busy) = (Instant::now(), true);
        let mut before = self.counts();
        while was_busy || last_change.elapsed() < ALERT {
            nap(last_change.elapsed());
            let (pushed, landed) = self.counts();
            if pushed == before.0 || (landed == before.1 && last_change.elapsed() > PATIENCE) {
                self.advance(&(0..=u64::MAX));
            }
            let now = self.counts();
            let is_busy = now.0 > now.1;
            if now.1 != before.1 || is_busy != was_busy {
                last_change = Instant::now();
            }
            (before, was_busy) = (now, is_busy);
        }
    }

    /// Completes the jobs that have ended, as long as their sequence numbers are among these. Returns whether there were any.
    pub fn advance(&self, allowed: &RangeInclusive<u64>) -> bool {
        let Some(mut follower) = (self.in_flight() > 0).then(|| self.follower.lock().take()).flatten() else {
            return false;
        };
        let mut has_advanced = false;
        while follower.first_has_ended(self, allowed) {
            // A panic fails the job, and must not lose the follower.
            _ = contain(|| {
                follower.land_first(self);
                Ok(())
            });
            has_advanced = true;
        }
        *self.follower.lock() = Some(follower);
        has_advanced
    }
}

impl Drop for Lane {
    fn drop(&mut self) {
        // SAFETY: the queue is gone, and it outlived its jobs.
        cu::Failure::log(self.gpu.enter().and_then(|_current| unsafe { cu::cuStreamDestroy_v2(self.stream) }));
    }
}

impl Follower {
    fn first_has_ended(&mut self, lane: &Lane, allowed: &RangeInclusive<u64>) -> bool {
        if self.batch.is_empty() {
            std::mem::swap(&mut self.batch, &mut lane.submitted.lock());
            for flight in &mut self.batch {
                if let Some(end) = flight.end_so_far.take() {
                    flight.mark.event.get_or_init(|| end);
                }
            }
        }
        let Some(first) = self.batch.front().filter(|first| allowed.contains(&first.job.sequence())) else {
            return false;
        };
        if first.after.iter().any(|mark| mark.end.get().is_none()) {
            return false;
        }
        if self.passed == 0 {
            // Without an event to tell, nothing more can be learned of any job.
            (self.passed, self.failure) =
                self.poll(lane).map_or_else(|failure| (self.batch.len(), Some(failure)), |count| (count, None));
        }
        if self.passed == 0 && !std::mem::replace(&mut self.has_announced, true) {
            first.job.mark_running();
        }
        self.passed > 0
    }

    /// How many of the jobs the stream has passed, as far as the first event and then the last tell.
    fn poll(&self, lane: &Lane) -> cu::Outcome<usize> {
        let (current, last) = (lane.gpu.enter()?, self.batch.len() - 1);
        let passed_at = |position: usize| {
            let slot = &self.batch[position].mark.event;
            let record = || Event::record(&current, lane.stream, false).map(|new| slot.get_or_init(|| new));
            let event = slot.get().map_or_else(record, Ok)?;
            event.poll(&current).map_or(Ok(0), |outcome| outcome.map(|()| position + 1))
        };
        let has_event = |position: &usize| self.batch[*position].mark.event.get().is_some();
        let first = (0..last).find(has_event).unwrap_or(last);
        match passed_at(first)? {
            0 => Ok(0),
            // A failure there is found again when its turn comes.
            passed => Ok(passed.max((first + 1..=last).rfind(has_event).map_or(Ok(0), passed_at).unwrap_or(0))),
        }
    }

    /// It may call the application, which must find its own context current.
    fn land_first(&mut self, lane: &Lane) {
        let Flight { plan, job, mark, after, timing, extensions, outcome, .. } =
            *self.batch.pop_front().expect("it has ended");
        self.passed -= 1;
        self.has_announced = false;
        lane.landed.fetch_add(1 + extensions.len(), Ordering::Release);
        let outcome = outcome.and(self.failure.map_or(Ok(()), |failure| Err(failure.into())));
        // SAFETY: the stream has passed the job.
        let outcome = outcome.and_then(|()| contain(|| unsafe { plan.finish() }));
        let earliest = after.iter().filter_map(|mark| mark.end.get()).copied().max().unwrap_or(0);
        let times = timing.filter(|_| outcome.is_ok()).and_then(|timing| match timing {
            Timing::Host(times) => Some(times.start.max(earliest)..times.end.max(earliest)),
            Timing::Device { submitted, started } => {
                self.place(&lane.gpu.enter().ok()?, &mark, &started, earliest.max(submitted))
            }
        });
        let end = times.as_ref().map_or(0, |times| times.end);
        drop((plan, extensions));
        job.complete(outcome, times);
        mark.end.get_or_init(|| end);
    }

    /// The device tells only the time between two events. So a job is put on the host's clock as early as it can have
    /// started: after `earliest`, and as long after the last job as the device says.
    fn place(&mut self, current: &Current, mark: &Arc<Mark>, started: &Event, earliest: u64) -> Option<Range<u64>> {
        let length = mark.event.get()?.since(current, started)?;
        let after_last = self.last_timed.replace(mark.clone()).and_then(|last| {
            let gap = started.since(current, last.event.get()?).filter(|&gap| gap < LONGEST_GAP_NANOSECONDS)?;
            Some(last.end.get()? + gap)
        });
        // The two clocks drift apart, and that must not put an end in the future.
        let now = host_time();
        let start = after_last.unwrap_or(0).min(now.saturating_sub(length)).max(earliest);
        Some(start..(start + length).min(now))
    }
}
