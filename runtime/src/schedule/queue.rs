//! Command queues. A queue only adds dependencies; nothing waits for a flush.

use super::event::{Dependent, Event, Origin, Status};
use super::job::{self, Pending, Ready, Release};
use crate::trace::{self, Track};
use crate::{
    Command, Context, DeviceNode, DeviceQueue, Domain, Error, Guard, Header, Lock, Memory, Result, ensure, object, rank,
};
use opencl_sys as cl;
use smallvec::SmallVec;
use std::collections::BTreeMap;
use std::sync::Arc;

pub struct Queue {
    header: Header,
    pub flags: cl::cl_command_queue_properties,
    pub(crate) out_of_order: bool,
    /// Whether commands are timed, for the application or for the trace.
    profiling: bool,
    pub(super) track: Option<Box<Track>>,
    /// As the application gave them.
    pub properties: Vec<u64>,
    pub on_device: Option<Arc<super::OnDeviceQueue>>,
    pub(crate) domain: Domain,
    pub(super) driver: Box<dyn DeviceQueue>,
    pub(super) order: Lock<Order, rank::Queue>,
    pub device: Arc<DeviceNode>,
    pub context: Arc<Context>,
}

object!(Queue, "command queue", InvalidCommandQueue);

#[derive(Default)]
pub(super) struct Order {
    next_sequence: u64,
    unfinished: BTreeMap<u64, Arc<Event>>,
    /// The last command that waits for all before it.
    last_gatherer: u64,
    /// The last command that all after it wait for.
    last_barrier: Option<u64>,
    /// The first failure of a command without an event, until a call that waits returns it.
    unreported: Option<Error>,
}

impl Order {
    /// Commands that end only when all that have been enqueued have.
    fn frontier(&self) -> impl Iterator<Item = &Arc<Event>> {
        self.unfinished.range(self.last_gatherer..).map(|(_, event)| event)
    }

    fn take_unreported(&mut self) -> Result {
        self.unreported.take().map_or(Ok(()), Err)
    }

    pub(super) fn retire(&mut self, sequence: u64, unreported: Option<Error>) {
        self.unfinished.remove(&sequence);
        self.unreported = self.unreported.take().or(unreported);
    }
}

/// How a command is to be enqueued.
pub struct Submission<'a> {
    pub command_type: cl::cl_command_type,
    pub wait_list: &'a [&'a Event],
    pub blocking: bool,
    pub wants_event: bool,
}

impl Queue {
    pub fn new(
        context: &Arc<Context>,
        device: &Arc<DeviceNode>,
        flags: u64,
        properties: Vec<u64>,
    ) -> Result<Arc<Self>> {
        let domain = context.domain_of(device)?;
        let track = trace::is_on().then(|| Box::new(Track::new(&*device.driver)));
        let profiling = flags & cl::CL_QUEUE_PROFILING_ENABLE != 0 || track.is_some();
        Ok(Arc::new(Self {
            header: Header::new::<Self>(),
            flags,
            out_of_order: flags & cl::CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE != 0,
            profiling,
            track,
            properties,
            on_device: None,
            domain,
            driver: device.driver.create_queue(domain, profiling)?,
            order: Lock::default(),
            device: device.clone(),
            context: context.clone(),
        }))
    }

    /// Checks that the queue's device can use a memory object.
    #[inline]
    pub fn check_memory(&self, memory: &Memory) -> Result {
        self.context.check_owns(&memory.context, "memory object")?;
        // Creation made sure that one device of the context can.
        if self.context.devices.len() > 1 {
            let (info, offset) = (self.device.info(), memory.offset());
            ensure!(offset % info.base_alignment == 0, MisalignedSubBufferOffset, "offset {offset} is misaligned");
            memory.image.iter().try_for_each(|image| image.check_support(info.images.as_ref(), memory.flags))?;
        }
        Ok(())
    }

    /// Enqueues a command, and returns its event if that is wanted.
    pub fn enqueue(self: &Arc<Self>, mut command: Command, how: &Submission) -> Result<Option<Arc<Event>>> {
        self.check_is_on_host()?;
        how.wait_list.iter().try_for_each(|event| self.context.check_owns(event.context(), "event"))?;
        let queued = self.profiling_time();
        let is_barrier = how.command_type == cl::CL_COMMAND_BARRIER;
        let gathers = (is_barrier || how.command_type == cl::CL_COMMAND_MARKER) && how.wait_list.is_empty();
        let mut order = self.order.lock();
        let unordered = order.unfinished.is_empty()
            || (self.out_of_order
                && !gathers
                && order.last_barrier.is_none_or(|last| !order.unfinished.contains_key(&last)));
        let unblocked = unordered && how.wait_list.iter().all(|event| event.status() == Status::COMPLETE);
        if unblocked && self.context.heaps.is_empty() {
            let started = self.profiling_time();
            if let Some(result) = self.run_if_brief(&command) {
                return self.conclude(order, &command, result, queued.zip(started), how);
            }
        }
        let observed = how.wants_event || how.blocking;
        if self.offers_directly(&command) {
            if unblocked {
                self.driver.start_ahead(order.next_sequence, &command);
            } else if !observed && how.wait_list.is_empty() && self.driver.extend(order.next_sequence - 1, &mut command)
            {
                return Ok(None);
            }
        }

        let sequence = order.next_sequence;
        let event = Event::new(Origin::Queue(self.clone()), how.command_type, sequence, Status::QUEUED);
        event.record(Status::QUEUED, queued.unwrap_or(0));
        let gathers = gathers || !self.out_of_order;
        let earlier: SmallVec<[_; 2]> = match gathers {
            true => order.frontier().cloned().collect(),
            false => order.last_barrier.and_then(|last| order.unfinished.get(&last).cloned()).into_iter().collect(),
        };
        order.next_sequence += 1;
        order.unfinished.insert(sequence, event.clone());
        if gathers {
            order.last_gatherer = sequence;
        }
        if is_barrier {
            order.last_barrier = Some(sequence);
        }
        drop(order);

        let for_driver = !matches!(command, Command::Host(_));
        let blockers = earlier.len() + how.wait_list.len() + 1;
        let generation = self.context.deferred_frees.command_enqueued();
        let pending = Pending { command, observed, blockers, generation, fences: Vec::new(), failure: None };
        event.state.lock().pending = Some(Box::new(pending));
        let mut ready = Ready::new();
        let named = how.wait_list.iter().map(|&blocker| (blocker, true));
        for (blocker, named) in earlier.iter().map(|blocker| (&**blocker, false)).chain(named) {
            Dependent { event: event.clone(), named, for_driver }.attach(blocker, &mut ready);
        }
        job::unblock(&event, Release::Finished, &mut ready);
        // From here on a callback may release the queue, which the event keeps alive.
        if how.blocking {
            job::start_all(ready);
            let outcome = job::outcome_of(event.wait()).and_then(|()| self.order.lock().take_unreported());
            outcome.map_err(|error| error.for_context(&self.context))?;
        } else {
            job::start_promptly(ready);
        }
        Ok(how.wants_event.then_some(event))
    }

    /// Whether it is a launch that a device with its own memory may take before it has a job, or without one.
    fn offers_directly(&self, command: &Command) -> bool {
        self.domain != Domain::HOST && !self.out_of_order && !self.profiling && matches!(command, Command::Launch(_))
    }

    /// Ends the enqueue of a command that has already run. `times` are when it was queued and started.
    #[inline]
    fn conclude(
        self: &Arc<Self>,
        mut order: Guard<Order>,
        command: &Command,
        result: Result,
        times: Option<(u64, u64)>,
        how: &Submission,
    ) -> Result<Option<Arc<Event>>> {
        if !how.wants_event && order.unreported.is_none() {
            order.unreported = result.clone().err();
        }
        let unreported = if how.blocking { order.unreported.take() } else { None };
        let times = times.map(|(queued, started)| [queued, started, self.device.driver.time()]);
        drop(order);
        if let Some((track, times)) = self.track.as_ref().zip(times) {
            track.record(how.command_type, command, times, &result);
        }
        // The listener that hears of a failure may release the queue.
        let _alive = result.is_err().then(|| self.clone());
        let status = job::status_of(&self.context, &result);
        if how.blocking {
            unreported.map_or(result, Err).map_err(|error| error.for_context(&self.context))?;
        }
        Ok(how.wants_event.then(|| {
            let event = Event::new(Origin::Queue(self.clone()), how.command_type, 0, status);
            if let Some([queued, started, ended]) = times {
                event.record(Status::QUEUED, queued);
                event.record(Status::RUNNING, started);
                event.record(Status::COMPLETE, ended);
            }
            event
        }))
    }

    /// Waits for every command enqueued so far. It fails if one that has no event did, so that none fails unseen.
    pub fn finish(self: &Arc<Self>) -> Result {
        self.check_is_on_host()?;
        let mut order = self.order.lock();
        if order.unfinished.is_empty() {
            return order.take_unreported();
        }
        // A callback may release the queue during the wait. These events keep it alive to the end.
        let frontier: SmallVec<[_; 2]> = order.frontier().cloned().collect();
        drop(order);
        frontier.iter().rev().for_each(|event| _ = event.wait_helping_from(0));
        let outcome = self.order.lock().take_unreported();
        outcome.map_err(|error| error.for_context(&self.context))
    }

    pub(super) fn profiling_time(&self) -> Option<u64> {
        self.profiling.then(|| self.device.driver.time())
    }

    pub(super) fn stage(&self, command: &Command) -> Result {
        if self.context.heaps.is_empty() { Ok(()) } else { command.stage(self.domain) }
    }

    #[inline]
    pub(super) fn run_if_brief(&self, command: &Command) -> Option<Result> {
        match command {
            Command::Nothing => Some(Ok(())),
            Command::Host(_) => None,
            _ => self.driver.run_if_brief(command),
        }
    }
}
