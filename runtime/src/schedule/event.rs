//! Events: the status of a command, and who is waiting for it.

use super::job::{self, Pending};
use super::parts::Span;
use super::queue::Queue;
use crate::{Condition, Context, Fence, Guard, Header, Lock, Result, callback, ensure, error, object, rank};
use opencl_sys as cl;
use smallvec::SmallVec;
use std::sync::atomic::{AtomicI32, AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

/// An execution status. It only ever falls, and a negative one is the error that ended the command.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Status(pub i32);

impl Status {
    pub const QUEUED: Self = Self(cl::CL_QUEUED);
    pub const SUBMITTED: Self = Self(cl::CL_SUBMITTED);
    pub const RUNNING: Self = Self(cl::CL_RUNNING);
    pub const COMPLETE: Self = Self(cl::CL_COMPLETE);

    pub fn is_final(self) -> bool {
        self <= Self::COMPLETE
    }

    pub fn is_error(self) -> bool {
        self < Self::COMPLETE
    }
}

pub struct Event {
    header: Header,
    pub command_type: cl::cl_command_type,
    pub(super) origin: Origin,
    /// The command's position in its queue.
    pub(super) sequence: u64,
    status: AtomicI32,
    /// When each status was reached, by its number.
    times: [AtomicU64; 4],
    /// When a kernel that enqueues had run its own work-items. Zero for any other command.
    pub(super) parent_ended: AtomicU64,
    pub(super) state: Lock<State, rank::Event>,
    finished: Condition,
    pub(super) span: OnceLock<Box<Span>>,
}

object!(Event, "event", InvalidEvent);

pub(super) enum Origin {
    Queue(Arc<Queue>),
    User(Arc<Context>),
}

type Callback = (Status, Box<dyn FnOnce(Status) + Send>);

#[derive(Default)]
pub(super) struct State {
    /// The command, until its dependencies let it start.
    pub pending: Option<Box<Pending>>,
    pub dependents: SmallVec<[Dependent; 1]>,
    /// The driver's mark for the command, from its submission to its end.
    pub fence: Option<Fence>,
    callbacks: Vec<Callback>,
    has_sleepers: bool,
}

pub(super) struct Dependent {
    pub event: Arc<Event>,
    /// Whether it named this event, and so fails with it, or only comes later in the queue.
    pub named: bool,
    /// Whether its command is one that a driver runs.
    pub for_driver: bool,
}

impl Event {
    pub(super) fn new(origin: Origin, command_type: cl::cl_command_type, sequence: u64, status: Status) -> Arc<Self> {
        Arc::new(Self {
            header: Header::new::<Self>(),
            command_type,
            origin,
            sequence,
            status: AtomicI32::new(status.0),
            times: Default::default(),
            parent_ended: AtomicU64::new(0),
            state: Lock::default(),
            finished: Condition::default(),
            span: OnceLock::new(),
        })
    }

    pub fn new_user(context: &Arc<Context>) -> Arc<Self> {
        context.unset_user_events.fetch_add(1, Ordering::Relaxed);
        Self::new(Origin::User(context.clone()), cl::CL_COMMAND_USER, 0, Status::SUBMITTED)
    }

    pub fn queue(&self) -> Option<&Arc<Queue>> {
        match &self.origin {
            Origin::Queue(queue) => Some(queue),
            Origin::User(_) => None,
        }
    }

    pub fn context(&self) -> &Arc<Context> {
        match &self.origin {
            Origin::Queue(queue) => &queue.context,
            Origin::User(context) => context,
        }
    }

    pub fn status(&self) -> Status {
        Status(self.status.load(Ordering::Acquire))
    }

    /// The queue that the application is told of. A command buffer on several queues has none.
    pub fn only_queue(&self) -> Option<&Arc<Queue>> {
        self.queue().filter(|_| self.span.get().is_none())
    }

    /// The status that the application is told. A command buffer on several queues is running once its commands may.
    pub fn reported_status(&self) -> Status {
        let has_started = self.span.get().is_some_and(|span| span.start.status() == Status::COMPLETE);
        self.status().min(if has_started { Status::RUNNING } else { Status::QUEUED })
    }

    /// When the command reached `status`, by its device's clock.
    pub fn time(&self, status: Status) -> Result<u64> {
        let profiled = self.queue().is_some_and(|queue| queue.flags & cl::CL_QUEUE_PROFILING_ENABLE != 0);
        let profiled = profiled && self.span.get().is_none_or(|span| span.is_profiled);
        ensure!(profiled, ProfilingInfoNotAvailable, "the event is not from a queue with profiling");
        ensure!(self.status() == Status::COMPLETE, ProfilingInfoNotAvailable, "the command has not completed");
        let Some(Span { start, clock_offset, .. }) = self.span.get().map(Box::as_ref) else {
            return Ok(self.recorded(status));
        };
        Ok(if status == Status::COMPLETE { self } else { start }.recorded(status).wrapping_add(*clock_offset))
    }

    /// When the command ended, which for a kernel is before its children have completed.
    pub fn end_time(&self) -> Result<u64> {
        let completed = self.time(Status::COMPLETE)?;
        Ok(Some(self.parent_ended.load(Ordering::Relaxed)).filter(|&time| time != 0).unwrap_or(completed))
    }

    pub(super) fn recorded(&self, status: Status) -> u64 {
        // A command that passes over a status reaches it with the next.
        let times = self.times[..=status.0 as usize].iter().rev().map(|time| time.load(Ordering::Relaxed));
        times.into_iter().find(|&time| time != 0).unwrap_or(0)
    }

    pub(super) fn record(&self, status: Status, time: u64) {
        self.times[status.0 as usize].store(time, Ordering::Relaxed);
    }

    /// Calls `callback` once the event has reached `status`, with that or with the error that it failed with.
    pub fn on(self: &Arc<Self>, status: Status, callback: impl FnOnce(Status) + Send + 'static) {
        let callback: Callback = (status, Box::new(callback));
        let mut state = self.state.lock();
        let current = self.status();
        if current > status {
            return state.callbacks.push(callback);
        }
        drop(state);
        self.call_back(vec![callback], current);
    }

    fn call_back(self: &Arc<Self>, mut due: Vec<Callback>, reached: Status) {
        let event = self.clone();
        due.sort_by_key(|&(wanted, _)| std::cmp::Reverse(wanted));
        callback::run(move || {
            due.into_iter().for_each(|(wanted, callback)| callback(if reached.is_error() { reached } else { wanted }));
            drop(event);
        });
    }

    /// Sets the status, and returns a function that tells those who asked. That must be called with no lock held.
    pub(super) fn set_status(self: &Arc<Self>, state: &mut State, status: Status) -> impl FnOnce() + use<'_> {
        self.status.store(status.0, Ordering::Release);
        let due: Vec<_> = state.callbacks.extract_if(.., |(wanted, _)| status <= *wanted).collect();
        let wake = status.is_final() && state.has_sleepers;
        move || {
            if wake {
                self.finished.notify_all();
            }
            if !due.is_empty() {
                self.call_back(due, status);
            }
        }
    }

    pub fn set_user_status(self: &Arc<Self>, status: Status) -> Result {
        ensure!(self.queue().is_none(), InvalidEvent, "the event is not a user event");
        ensure!(status.is_final(), InvalidValue, "status {} is neither complete nor an error", status.0);
        let state = self.state.lock();
        ensure!(!self.status().is_final(), InvalidOperation, "the status has been set before");
        self.end_user_event(state, status);
        Ok(())
    }

    /// Notes that the application has released its last reference. Nobody can set a user event after that, so one that
    /// is unset fails. Otherwise its callbacks would be lost, and the commands behind it would block their queues.
    #[inline]
    pub fn disown(self: &Arc<Self>) {
        if self.queue().is_some() {
            return;
        }
        let state = self.state.lock();
        if !self.status().is_final() {
            let is_awaited = !state.dependents.is_empty() || !state.callbacks.is_empty() || state.has_sleepers;
            self.end_user_event(state, Status(cl::CL_INVALID_EVENT));
            if is_awaited {
                let error = error!(InvalidEvent, "it was released before its status was set");
                Context::report(Some(self.context()), "a user event failed", &error);
            }
        }
    }

    fn end_user_event(self: &Arc<Self>, mut state: Guard<State>, status: Status) {
        self.context().unset_user_events.fetch_sub(1, Ordering::Relaxed);
        let notify = self.set_status(&mut state, status);
        let mut ready = job::Ready::default();
        job::release_dependents(state, status, &mut ready);
        notify();
        job::start_promptly(ready);
    }

    /// Waits for the event's end, and helps it along if the driver has a use for this thread.
    pub fn wait(&self) -> Status {
        let in_order = self.queue().is_some_and(|queue| !queue.out_of_order);
        self.wait_helping_from(if in_order { 0 } else { self.sequence })
    }

    /// Waits, and may run the commands of the queue from `first` on, all of which the caller would wait for anyway.
    pub(super) fn wait_helping_from(&self, first: u64) -> Status {
        weft_os::assert_no_lock_held("a wait");
        let is_done = || self.status().is_final();
        if let Some(queue) = self.queue().filter(|_| !is_done()) {
            queue.driver.lend_thread(first..=self.sequence, &is_done);
        }
        if !is_done() {
            let mut state = self.state.lock();
            state.has_sleepers = true;
            drop(self.finished.wait_while(state, |_| !is_done()));
        }
        self.status()
    }
}
