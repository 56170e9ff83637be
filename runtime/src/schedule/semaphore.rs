//! Binary semaphores, made of events.
//!
//! A semaphore's signals and waits alternate, so its nth wait belongs to its nth signal. The two make a *turn*. A wait
//! is a command with the event of its signal in its wait list. If it is enqueued first, it names a *gate* instead: a
//! user event, which the signal sets. So no call blocks, and a queue can be filled with any number of turns ahead.

use super::{Event, Queue, Status, Submission};
use crate::{Command, Context, DeviceNode, Header, Lock, Result, ensure, error, object};
use opencl_sys as cl;
use std::collections::VecDeque;
use std::sync::{Arc, OnceLock};

pub struct Semaphore {
    header: Header,
    /// As the application gave them.
    pub properties: Vec<u64>,
    /// The one device that may use it, if the application has named one.
    pub device: Option<Arc<DeviceNode>>,
    turns: Lock<Turns>,
    pub context: Arc<Context>,
}

object!(Semaphore, "semaphore", InvalidSemaphore);

#[derive(Default)]
struct Turn {
    signal: OnceLock<Arc<Event>>,
    gate: OnceLock<Arc<Event>>,
    wait: OnceLock<Arc<Event>>,
}

#[derive(Default)]
struct Turns {
    /// Oldest first, from the first that is not over.
    open: VecDeque<Arc<Turn>>,
    /// How many of them have their signal, and how many their wait.
    signals: usize,
    waits: usize,
}

fn has_ended(event: &OnceLock<Arc<Event>>) -> bool {
    event.get().is_some_and(|event| event.status().is_final())
}

impl Turns {
    fn at(&mut self, index: usize) -> Arc<Turn> {
        if index == self.open.len() {
            self.open.push_back(Arc::default());
        }
        self.open[index].clone()
    }

    /// Removes the turns that are over. They may own queues, so they are to be dropped with no lock held.
    fn take_finished(&mut self) -> Vec<Arc<Turn>> {
        let count = self.open.iter().take_while(|turn| has_ended(&turn.signal) && has_ended(&turn.wait)).count();
        self.signals -= count;
        self.waits -= count;
        self.open.drain(..count).collect()
    }
}

impl Semaphore {
    pub fn new(context: &Arc<Context>, device: Option<Arc<DeviceNode>>, properties: Vec<u64>) -> Result<Arc<Self>> {
        match &device {
            Some(device) => _ = context.domain_of(device)?,
            None => ensure!(context.devices.len() == 1, InvalidProperty, "one of the context's devices must be named"),
        }
        let (header, turns) = (Header::new::<Self>(), Lock::default());
        Ok(Arc::new(Self { header, properties, device, turns, context: context.clone() }))
    }

    /// Whether a signal has completed whose wait has not.
    pub fn is_signaled(&self) -> bool {
        let is_complete = |event: &Arc<Event>| event.status() == Status::COMPLETE;
        self.turns.lock().open.iter().any(|turn| turn.signal.get().is_some_and(is_complete) && !has_ended(&turn.wait))
    }

    fn add_signal(&self, signal: &Arc<Event>) {
        let mut turns = self.turns.lock();
        let (finished, index) = (turns.take_finished(), turns.signals);
        let turn = turns.at(index);
        turns.signals += 1;
        turn.signal.get_or_init(|| signal.clone());
        let gate = turn.gate.get().cloned();
        drop(turns);
        drop(finished);
        if let Some(gate) = gate {
            signal.on(Status::COMPLETE, move |status| _ = gate.set_user_status(status));
        }
    }

    /// The turn of the next wait, and the event that this must come after.
    fn add_wait(&self) -> (Arc<Turn>, Arc<Event>) {
        let mut turns = self.turns.lock();
        let index = turns.waits;
        let turn = turns.at(index);
        turns.waits += 1;
        let blocker = turn.signal.get().unwrap_or_else(|| turn.gate.get_or_init(|| Event::new_user(&self.context)));
        (turn.clone(), blocker.clone())
    }
}

/// Nothing can signal it any more, so a wait that has no signal would block its queue for ever.
impl Drop for Semaphore {
    fn drop(&mut self) {
        let turns = self.turns.get_mut();
        for gate in turns.open.range(turns.signals..).filter_map(|turn| turn.gate.get()) {
            let error = error!(InvalidSemaphore, "the semaphore was released before it was signaled");
            Context::report(Some(&self.context), "a wait failed", &error);
            _ = gate.set_user_status(Status(cl::CL_INVALID_SEMAPHORE_KHR));
        }
    }
}

impl Queue {
    /// Finds every error ahead of the enqueue, so that a call which fails takes no turn.
    fn check_semaphores(&self, semaphores: &[Arc<Semaphore>], wait_list: &[&Event]) -> Result {
        self.check_is_on_host()?;
        for semaphore in semaphores {
            self.context.check_owns(&semaphore.context, "semaphore")?;
            let is_allowed = semaphore.device.as_ref().is_none_or(|device| Arc::ptr_eq(device, &self.device));
            ensure!(is_allowed, InvalidCommandQueue, "the semaphore is for another device");
        }
        for event in wait_list {
            self.context.check_owns(event.context(), "event")?;
            let status = event.status();
            ensure!(!status.is_error(), FailedDependency, "an event in the wait list has status {}", status.0);
        }
        Ok(())
    }

    pub fn signal(self: &Arc<Self>, semaphores: &[Arc<Semaphore>], how: &Submission) -> Result<Option<Arc<Event>>> {
        self.check_semaphores(semaphores, how.wait_list)?;
        let event = self.enqueue_part(Command::Nothing, how.command_type, how.wait_list)?;
        semaphores.iter().for_each(|semaphore| semaphore.add_signal(&event));
        self.hand_over(event, how)
    }

    pub fn wait_for(self: &Arc<Self>, semaphores: &[Arc<Semaphore>], how: &Submission) -> Result<Option<Arc<Event>>> {
        self.check_semaphores(semaphores, how.wait_list)?;
        let (turns, blockers): (Vec<_>, Vec<_>) = semaphores.iter().map(|semaphore| semaphore.add_wait()).unzip();
        let wait_list: Vec<_> = blockers.iter().map(Arc::as_ref).chain(how.wait_list.iter().copied()).collect();
        let event = self.enqueue_part(Command::Nothing, how.command_type, &wait_list)?;
        turns.iter().for_each(|turn| _ = turn.wait.set(event.clone()));
        self.hand_over(event, how)
    }
}
