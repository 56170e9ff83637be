//! A command's way from its enqueue to its end.
//!
//! It is *pending* while it has blockers, *ready* when the last one lets go, and then a [`Job`], which is run on the
//! spot or given to the driver. Whoever ends a command starts those that it made ready, in a loop and not by
//! recursion, since chains can be any length. A non-blocking call leaves that loop to a background thread as soon as
//! it could take long: see [`start_promptly`].

use super::event::{Dependent, Event, State, Status};
use super::queue::Queue;
use crate::memory::Generation;
use crate::{Code, Command, Context, Domain, Error, Fence, Guard, Result, background, callback, contain, error};
use smallvec::SmallVec;
use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

/// The most jobs that one non-blocking call starts. Each may run on the spot for some microseconds.
const PROMPT_JOBS: usize = 128;
/// The most bytes that a non-blocking call moves between memories for one job.
const PROMPT_BYTES: usize = 64 << 10;

pub(super) type Ready = VecDeque<Job>;

pub(super) struct Pending {
    pub command: Command,
    /// Whether the application will learn of a failure from the event.
    pub observed: bool,
    /// The events that it still waits for.
    pub blockers: usize,
    pub generation: Generation,
    pub fences: Vec<Fence>,
    /// Why it cannot run.
    pub failure: Option<Error>,
}

/// A command that may start. Dropping it without [`Job::complete`] fails its event.
pub struct Job {
    event: Arc<Event>,
    pending: Option<Box<Pending>>,
}

impl Job {
    fn pending(&self) -> &Pending {
        self.pending.as_ref().expect("a job keeps its command until it ends")
    }

    fn queue(&self) -> &Arc<Queue> {
        self.event.queue().expect("a command has a queue")
    }

    pub fn command(&self) -> &Command {
        &self.pending().command
    }

    /// The fences of the jobs that must finish first.
    pub fn fences(&self) -> &[Fence] {
        &self.pending().fences
    }

    /// Whether the application can wait for this job alone. If not, only later jobs of its queue get its fence.
    pub fn is_observed(&self) -> bool {
        self.pending().observed
    }

    /// The command's position in its queue.
    pub fn sequence(&self) -> u64 {
        self.event.sequence
    }

    /// Notes that the command starts now. This may call the application.
    pub fn mark_running(&self) {
        self.advance(Status::RUNNING);
    }

    /// Notes that a kernel's own work-items have ended, and only its children are left.
    pub fn mark_parent_ended(&self) {
        self.event.parent_ended.store(self.queue().profiling_time().unwrap_or(0), std::sync::atomic::Ordering::Relaxed);
    }

    /// Ends the job and starts its dependents. `times` are its start and end, if the driver measured them.
    /// This may call the application and [`crate::DeviceQueue::submit`], so no lock may be held.
    pub fn complete(mut self, result: Result, times: Option<Range<u64>>) {
        let mut ready = Ready::new();
        self.end(result, times, &mut ready);
        start_all(ready);
    }

    fn advance(&self, status: Status) {
        if let Some(now) = self.queue().profiling_time() {
            self.event.record(status, now);
        }
        let notify = self.event.set_status(&mut self.event.state.lock(), status);
        notify();
    }

    fn end(&mut self, result: Result, times: Option<Range<u64>>, ready: &mut Ready) {
        let Some(mut pending) = self.pending.take() else { return };
        let result = pending.failure.take().map_or(result, Err);
        let Pending { observed, generation, .. } = *pending;
        let (event, queue) = (&self.event, self.queue());
        if let Some(times) = times {
            event.record(Status::RUNNING, times.start);
            event.record(Status::COMPLETE, times.end);
        } else if let Some(now) = queue.profiling_time() {
            event.record(Status::COMPLETE, now);
        }
        if let Some(track) = &queue.track {
            let times = [Status::QUEUED, Status::RUNNING, Status::COMPLETE].map(|status| event.recorded(status));
            track.record(event.command_type, &pending.command, times, &result);
        }
        // A thread that has waited for the command finds its memory objects released.
        drop(pending);
        let status = status_of(&queue.context, &result);
        let freed = queue.context.deferred_frees.command_ended(generation);
        let mut order = queue.order.lock();
        order.retire(event.sequence, result.err().filter(|_| !observed));
        let mut state = event.state.lock();
        let notify = event.set_status(&mut state, status);
        drop(order);
        state.fence = None;
        release_dependents(state, status, ready);
        drop(freed);
        notify();
    }

    /// Whether [`Self::start`] is sure to take only a moment.
    fn starts_promptly(&self) -> bool {
        let (queue, command) = (self.queue(), self.command());
        let heaps = &queue.context.heaps;
        if heaps.iter().any(|heap| heap.may_wait()) {
            return !command.is_call()
                && match queue.domain {
                    Domain::HOST => command.stages_within(Domain::HOST, 0),
                    domain => command.is_resident(domain) && queue.driver.submits_promptly(command),
                };
        }
        !command.is_call() && (heaps.is_empty() || command.stages_within(queue.domain, PROMPT_BYTES))
    }

    fn start(mut self, ready: &mut Ready) {
        self.advance(Status::SUBMITTED);
        let queue = self.queue().clone();
        let mut started = None;
        let outcome = contain(|| {
            let Pending { command, fences, failure, .. } = self.pending();
            failure.clone().map_or(Ok(()), Err)?;
            queue.stage(command)?;
            started = queue.profiling_time();
            match command {
                Command::Host(work) => {
                    work.run(queue.domain);
                    Ok(true)
                }
                _ if fences.is_empty() => queue.run_if_brief(command).transpose().map(|ran| ran.is_some()),
                _ => Ok(false),
            }
        });
        match (outcome, &mut self.pending) {
            (Ok(false), _) => {
                let event = self.event.clone();
                if let Some(fence) = queue.driver.submit(self) {
                    publish(&event, &fence, ready);
                }
            }
            // Later commands take its end for the end of its dependencies too, so it fails only after them.
            (Err(error), Some(pending)) if !pending.fences.is_empty() => {
                (pending.command, pending.failure) = (Command::Nothing, Some(error));
                queue.driver.submit(self);
            }
            (outcome, _) => {
                let times = started.zip(queue.profiling_time()).map(|(start, end)| start..end);
                self.end(outcome.map(drop), times, ready);
            }
        }
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        if self.pending.is_some() {
            let mut ready = Ready::new();
            self.end(Err(error!(OutOfResources, "the driver abandoned the command")), None, &mut ready);
            // The driver may abandon each of these too, from within `submit`, which nests as callbacks do.
            callback::run(|| start_all(ready));
        }
    }
}

/// The final status for a result. An error is reported to the context.
pub(super) fn status_of(context: &Context, result: &Result) -> Status {
    let Err(error) = result else { return Status::COMPLETE };
    Context::report(Some(context), "a command failed", error);
    Status(error.code() as i32)
}

/// What a blocking call returns for a command that ended with `status`.
pub(super) fn outcome_of(status: Status) -> Result {
    let codes = [Code::FailedDependency, Code::MemObjectAllocationFailure, Code::OutOfHostMemory];
    let code = codes.into_iter().find(|&code| code as i32 == status.0).unwrap_or(Code::OutOfResources);
    if status.is_error() { Err(Error::new(code, "the command failed")) } else { Ok(()) }
}

/// Starts the jobs, and those that become ready as these end. It is for a thread that is free to take any time.
pub(super) fn start_all(mut ready: Ready) {
    while let Some(job) = ready.pop_front() {
        job.start(&mut ready);
    }
}

/// Does the same for a non-blocking call. A user event can have any number of commands behind it, and a job may need a
/// large transfer first, so whatever would hold up the caller goes to a background thread.
pub(super) fn start_promptly(mut ready: Ready) {
    for _ in 0..PROMPT_JOBS {
        match ready.pop_front() {
            None => return,
            Some(job) if job.starts_promptly() => job.start(&mut ready),
            Some(job) => background::spawn(|| start_all([job].into())),
        }
    }
    if !ready.is_empty() {
        background::spawn(|| start_all(ready));
    }
}

/// Why a blocker lets go of a command.
pub(super) enum Release {
    Finished,
    Failed,
    Fenced(Fence),
}

/// Takes one blocker from a pending command.
pub(super) fn unblock(event: &Arc<Event>, why: Release, ready: &mut Ready) {
    let mut state = event.state.lock();
    let pending = state.pending.as_mut().expect("a command with blockers is pending");
    match why {
        Release::Finished => {}
        Release::Failed => pending.failure = Some(error!(FailedDependency, "an event in its wait list failed")),
        Release::Fenced(fence) => pending.fences.push(fence),
    }
    pending.blockers -= 1;
    if pending.blockers == 0 {
        ready.push_back(Job { event: event.clone(), pending: state.pending.take() });
    }
}

impl Dependent {
    fn release_for(&self, status: Status) -> Release {
        if self.named && status.is_error() { Release::Failed } else { Release::Finished }
    }

    /// Whether the driver can make this command wait for `blocker` by itself.
    fn takes_fence_of(&self, blocker: &Event) -> bool {
        let queues = self.event.queue().zip(blocker.queue());
        self.for_driver && queues.is_some_and(|(own, other)| Arc::ptr_eq(&own.device, &other.device))
    }

    /// Makes `blocker`, which the command has counted, release it sooner or later.
    pub(super) fn attach(self, blocker: &Event, ready: &mut Ready) {
        let mut state = blocker.state.lock();
        let why = match state.fence.clone() {
            _ if blocker.status().is_final() => self.release_for(blocker.status()),
            Some(fence) if self.takes_fence_of(blocker) => Release::Fenced(fence),
            _ => return state.dependents.push(self),
        };
        drop(state);
        unblock(&self.event, why, ready);
    }
}

pub(super) fn release_dependents(mut state: Guard<State>, status: Status, ready: &mut Ready) {
    let dependents = std::mem::take(&mut state.dependents);
    drop(state);
    for dependent in dependents {
        unblock(&dependent.event, dependent.release_for(status), ready);
    }
}

/// Lets the dependents on the same device go ahead of an event that the driver has a fence for.
fn publish(event: &Event, fence: &Fence, ready: &mut Ready) {
    let mut state = event.state.lock();
    if event.status().is_final() {
        return;
    }
    state.fence = Some(fence.clone());
    let dependents = std::mem::take(&mut state.dependents).into_iter();
    let (fenced, others): (SmallVec<_>, _) = dependents.partition(|dependent| dependent.takes_fence_of(event));
    state.dependents = others;
    drop(state);
    for dependent in fenced {
        unblock(&dependent.event, Release::Fenced(fence.clone()), ready);
    }
}
