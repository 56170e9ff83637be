//! Calls that enqueue several commands, and link them with events that the application never sees.

use super::{Event, Queue, Status, Submission};
use crate::{Command, Result, Segment, host_time};
use opencl_sys as cl;
use std::sync::Arc;

/// What sets apart the event of a command buffer on several queues. It has no queue, and its times are the host's.
pub(super) struct Span {
    /// Ends when the buffer's commands may start.
    pub start: Arc<Event>,
    /// What to add to the clock of the first queue's device to get the host's.
    pub clock_offset: u64,
    /// Whether all the queues have profiling.
    pub is_profiled: bool,
}

impl Queue {
    /// Enqueues a command whose event the runtime needs.
    pub(super) fn enqueue_part(
        self: &Arc<Self>,
        command: Command,
        command_type: cl::cl_command_type,
        wait_list: &[&Event],
    ) -> Result<Arc<Event>> {
        let how = Submission { command_type, wait_list, blocking: false, wants_event: true };
        Ok(self.enqueue(command, &how)?.expect("an event that is wanted is made"))
    }

    /// Returns a part's event if the application wants it. If not, a marker with no event follows the part, so that the
    /// next `clFinish` hears of a failure.
    pub(super) fn hand_over(self: &Arc<Self>, event: Arc<Event>, how: &Submission) -> Result<Option<Arc<Event>>> {
        if !how.wants_event && event.status() != Status::COMPLETE {
            self.follow(&event, false)?;
        }
        Ok(how.wants_event.then_some(event))
    }

    fn follow(self: &Arc<Self>, event: &Event, wants_event: bool) -> Result {
        let how = Submission { command_type: cl::CL_COMMAND_MARKER, wait_list: &[event], blocking: false, wants_event };
        self.enqueue(Command::Nothing, &how).map(drop)
    }
}

/// Enqueues the segments of a command buffer, which then acts as one command in each of its queues: it starts when all
/// of them have come to it, and none goes on until it has ended.
pub(crate) fn enqueue_across(
    queues: &[Arc<Queue>],
    segments: &[Segment],
    how: &Submission,
) -> Result<Option<Arc<Event>>> {
    // The parts of two calls must not interleave. They wait at a gate, so that none runs or calls back under the lock.
    let context = &queues[0].context;
    let gate = Event::new_user(context);
    let wait_list: Vec<&Event> = how.wait_list.iter().copied().chain([&*gate]).collect();
    let turn = context.enqueuing_across.lock();
    let outcome = enqueue_parts(queues, segments, &Submission { wait_list: &wait_list, ..*how });
    drop(turn);
    gate.set_user_status(Status::COMPLETE).and(outcome)
}

fn enqueue_parts(queues: &[Arc<Queue>], segments: &[Segment], how: &Submission) -> Result<Option<Arc<Event>>> {
    let (first, others) = queues.split_first().expect("a command buffer has a queue");
    let part = |queue: &Arc<Queue>, command, after: &[&Event]| queue.enqueue_part(command, how.command_type, after);
    let arrivals = others.iter().map(|queue| part(queue, Command::Nothing, how.wait_list));
    let arrivals = arrivals.collect::<Result<Vec<_>>>()?;
    let start = part(first, Command::Nothing, &Vec::from_iter(arrivals.iter().map(Arc::as_ref)))?;

    let mut events: Vec<Arc<Event>> = Vec::with_capacity(segments.len());
    for Segment { queue, after, batch } in segments {
        let after: Vec<_> = after.iter().map(|&earlier| &*events[earlier]).chain([&*start]).collect();
        let event = part(&queues[*queue], Command::Batch(batch.clone()), &after)?;
        events.push(event);
    }

    let end = part(first, Command::Nothing, &Vec::from_iter(events.iter().map(Arc::as_ref)))?;
    let clock_offset = host_time().wrapping_sub(first.device.driver.time());
    let is_profiled = queues.iter().all(|queue| queue.flags & cl::CL_QUEUE_PROFILING_ENABLE != 0);
    end.span.get_or_init(|| Box::new(Span { start, clock_offset, is_profiled }));
    others.iter().try_for_each(|queue| queue.follow(&end, how.wants_event))?;
    first.hand_over(end, how)
}
