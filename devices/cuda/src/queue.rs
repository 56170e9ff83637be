//! Queues. Each has one stream, on which a job is put as soon as it is submitted. A job whose fence is another queue's
//! waits for an event on the device. A launch that has no event of its own becomes a part of the job before it, and one on
//! an idle queue starts before it has a job.

use crate::array::Array;
use crate::event::{Event, SPIN, spin};
use crate::gpu::{Current, Gpu};
use crate::lane::{Flight, Lane, Mark, Timing};
use crate::module::Module;
use crate::pinned::Purpose;
use crate::plan::{Route, Transfer};
use crate::{cu, graph, launch, transfer, write_behind};
use std::ops::{Range, RangeInclusive};
use std::sync::Arc;
use std::time::Instant;
use weft_gpu::Watcher;
use weft_runtime::{Command, DeviceQueue, Domain, Fence, Job, Location, Lock, Result, contain, error, host_time, rank};

/// With many more commands than this on a stream, the driver makes the next one wait.
const PROMPT_FLIGHTS: usize = 512;

pub struct Queue {
    gpu: &'static Gpu,
    domain: Domain,
    profiling: bool,
    lane: Arc<Lane>,
    /// Held while a job is put on the stream, so that the lane has the jobs in the stream's order.
    turn: Lock<(), rank::Driver>,
    watcher: Watcher,
    /// A launch whose job is yet to come, with that job's sequence number and the event that follows it.
    ahead: Lock<Option<(u64, Started, Option<Event>)>>,
}

/// A launch that has been given to the stream. Its code and its command must be kept until the stream has passed it.
struct Started {
    module: Arc<Module>,
    outcome: Result,
}

impl Queue {
    pub fn new(gpu: &'static Gpu, domain: Domain, profiling: bool) -> Result<Self> {
        let lane = Arc::new(Lane::new(&gpu.enter()?)?);
        let watched = lane.clone();
        let watcher = Watcher::new(move || watched.watch());
        Ok(Self { gpu, domain, profiling, lane, turn: Lock::default(), watcher, ahead: Lock::default() })
    }

    /// Plans a command. One that blocks is done here and now instead, and leaves only its times.
    fn prepare(&self, current: &Current, flight: &mut Flight) -> Result {
        if let Some((_, started, end)) = self.ahead.lock().take_if(|(job, ..)| *job == flight.job.sequence()) {
            flight.end_so_far = end;
            flight.plan.scratch.push(Box::new(started.module));
            return started.outcome;
        }
        let command = flight.job.command();
        let transfer = Transfer::of(current, command, self.domain)?;
        let staged = transfer.filter(|transfer| matches!(transfer.route(), Route::Upload | Route::Download));
        let times = match staged {
            // SAFETY: a job that writes pageable memory gives no fence until it has done so.
            Some(small) if small.is_small() => return unsafe { flight.plan.add_small_transfer(current, &small) },
            Some(large) => self.run_blocking(current, &flight.after, || {
                let copy = if large.route() == Route::Upload { transfer::upload } else { transfer::download };
                let [to, from] = large.addresses();
                // SAFETY: the job keeps its memory objects, and the application vouches for its pointer.
                unsafe { copy(self.gpu, to, from, large.size()) }
            })?,
            None => {
                flight.plan.add(current, command, self.domain)?;
                if !flight.plan.blocks {
                    return Ok(());
                }
                // SAFETY: the job and the plan are kept until the stream is idle.
                let issue = |stream| Ok(unsafe { flight.plan.issue(current, stream) }.map(|()| transfer::Left::Busy)?);
                let times = self.run_blocking(current, &flight.after, || transfer::on_own_stream(current, issue))?;
                flight.plan.ops.clear();
                times
            }
        };
        flight.timing = self.profiling.then_some(Timing::Host(times));
        Ok(())
    }

    /// Waits for a job's fences without holding up the stream, and times `work`.
    fn run_blocking(
        &self,
        current: &Current,
        after: &[Arc<Mark>],
        work: impl FnOnce() -> Result,
    ) -> Result<Range<u64>> {
        for mark in after {
            match mark.event.get() {
                Some(event) => event.wait(current)?,
                None => Event::record(current, self.lane.stream, false)?.wait(current)?,
            }
        }
        let start = host_time();
        work().map(|()| start..host_time())
    }

    fn issue(&self, current: &Current, flight: &mut Flight) -> Result {
        let stream = self.lane.stream;
        self.gpu.writes.hold_up(current, stream, &self.lane.behind)?;
        for mark in flight.after.iter().filter(|mark| mark.stream != stream) {
            mark.event.get().expect("a job that another queue waits for is observed").hold_up(current, stream)?;
        }
        if self.profiling && flight.timing.is_none() {
            let submitted = host_time();
            flight.timing = Some(Timing::Device { submitted, started: Event::record(current, stream, true)? });
        }
        // SAFETY: the lane keeps the flight until the stream has passed it.
        unsafe { flight.plan.issue(current, stream) }?;
        if self.profiling || flight.job.is_observed() {
            let event = flight.end_so_far.take().map_or_else(|| Event::record(current, stream, self.profiling), Ok)?;
            flight.mark.event.get_or_init(|| event);
        }
        Ok(())
    }

    /// Gives nothing unless the command is a write that may [complete early](write_behind).
    fn write_behind(&self, command: &Command) -> Result<Option<()>> {
        let Command::Copy { to, .. } = command else { return Ok(None) };
        if self.profiling || !matches!(to.locate(self.domain), Location::Block(..)) {
            return Ok(None);
        }
        let (current, writes) = (self.gpu.enter()?, &self.gpu.writes);
        let is_short = |upload: &Transfer| upload.route() == Route::Upload && upload.size() <= write_behind::MOST_BYTES;
        let Some(upload) = Transfer::of(&current, command, self.domain)?.filter(is_short) else { return Ok(None) };
        // On a stream that is busy, the copy would make all others wait for its work too.
        let _turn = self.turn.lock();
        let may_start = self.lane.in_flight() == 0 && writes.make_room(&current);
        // SAFETY: all that the command waits for has ended.
        may_start.then(|| unsafe { writes.start(&current, &upload, self.lane.stream, &self.lane.behind) }).transpose()
    }

    /// Starts a launch that needs no plan. An error before that is left to be found again by the usual way.
    ///
    /// # Safety
    /// The caller keeps what [`Started`] says.
    unsafe fn start(&self, command: &Command) -> Option<Started> {
        let Command::Launch(launch) = command else { return None };
        let start = || {
            let current = self.gpu.enter()?;
            let Some(grid) = launch::prompt_grid(&current, launch, self.domain)? else { return Ok(None) };
            self.gpu.writes.hold_up(&current, self.lane.stream, &self.lane.behind)?;
            // SAFETY: the caller vouches for it.
            let outcome = unsafe { grid.launch(&current, self.lane.stream) }.map_err(Into::into);
            Ok(Some(Started { module: grid.module, outcome }))
        };
        contain(|| if command.claim(self.domain) { start() } else { Ok(None) }).ok()?
    }

    fn is_prompt(&self, command: &Command) -> Result<bool> {
        Ok(match command {
            Command::Nothing => true,
            Command::Launch(launch) => launch::is_prompt(launch, self.domain),
            Command::Batch(batch) => graph::is_ready(batch),
            Command::Fill { to, extent, .. } => {
                let location = to.locate(self.domain);
                matches!(location, Location::Block(..)) && Array::at(location).is_none() && extent[1..] == [1, 1]
            }
            _ => {
                Transfer::of(&self.gpu.enter()?, command, self.domain)?.is_some_and(|transfer| match transfer.route() {
                    Route::Direct => transfer.is_one_operation(),
                    Route::Upload | Route::Download => {
                        transfer.is_small() && self.gpu.pinned.has(Purpose::SmallTransfer)
                    }
                    Route::Blocking => false,
                })
            }
        })
    }
}

impl DeviceQueue for Queue {
    fn run_if_brief(&self, command: &Command) -> Option<Result> {
        // In a forked child, the lane may be as its thread left it.
        if !cu::is_open() {
            return Some(Err(error!(OutOfResources, "the device is lost: the process has forked or is exiting")));
        }
        self.write_behind(command).transpose()
    }

    fn submits_promptly(&self, command: &Command) -> bool {
        self.lane.in_flight() < PROMPT_FLIGHTS && self.is_prompt(command).unwrap_or(false)
    }

    fn submit(&self, job: Job) -> Option<Fence> {
        let mut flight = Flight::new(job, self.lane.stream);
        let current = self.gpu.enter();
        let prepared = contain(|| self.prepare(current.as_ref().map_err(|&failure| failure)?, &mut flight));
        let turn = self.turn.lock();
        flight.outcome = prepared.and_then(|()| self.issue(current.as_ref().map_err(|&failure| failure)?, &mut flight));
        // Its dependents must not start before the host has done its part, nor at all if that finds a fault.
        let fence = (flight.outcome.is_ok() && flight.plan.sequels.is_empty()).then(|| flight.mark.clone() as Fence);
        self.lane.push(flight);
        drop((turn, current));
        self.watcher.ring();
        fence
    }

    fn extend(&self, job: u64, command: &mut Command) -> bool {
        let add_to = |flight: &mut Flight| {
            // SAFETY: the flight keeps both.
            let Some(Started { module, outcome }) = (unsafe { self.start(command) }) else { return false };
            flight.outcome = outcome;
            flight.end_so_far = None;
            flight.extensions.push((std::mem::replace(command, Command::Nothing), module));
            true
        };
        cu::is_open() && self.lane.in_flight() < PROMPT_FLIGHTS && self.lane.reopen(job, add_to)
    }

    fn start_ahead(&self, job: u64, command: &Command) {
        // SAFETY: the job will keep the command, and its plan the code.
        if let Some(started) = cu::is_open().then(|| unsafe { self.start(command) }).flatten() {
            // A wait is likely to follow, and ends the sooner, the sooner its event is on the stream.
            let end = self.gpu.enter().and_then(|current| Event::record(&current, self.lane.stream, false));
            *self.ahead.lock() = Some((job, started, end.ok()));
        }
    }

    /// Waking a sleeper would take longer than a small launch does.
    fn lend_thread(&self, jobs: RangeInclusive<u64>, is_done: &dyn Fn() -> bool) {
        let start = Instant::now();
        while !is_done() {
            match (self.lane.advance(&jobs), start.elapsed()) {
                (true, _) => {}
                (false, waited) if waited < SPIN => spin(waited),
                _ => return,
            }
        }
    }
}
