//! Command buffers. What they record for a queue is a [`Batch`], which each enqueue shares. An update changes a copy
//! if the batch is in use, so any number of submissions can be under way, each with the arguments of its own time.

use super::Command;
use super::segments::Segments;
use crate::schedule::enqueue_across;
use crate::{Bindings, Context, Event, Guard, Header, Kernel, Lock, NdRange, Queue, Result, Submission};
use crate::{ensure, error, object, rank};
use opencl_sys as cl;
use smallvec::SmallVec;
use std::any::Any;
use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock, Weak};

#[derive(Default)]
pub struct Batch {
    /// The driver's own form of the steps, such as a command list. It is dropped before what they hold.
    pub prepared: OnceLock<Box<dyn Any + Send + Sync>>,
    /// In an order that they can be run in.
    pub steps: Vec<Step>,
}

impl Clone for Batch {
    fn clone(&self) -> Self {
        Self { prepared: OnceLock::new(), steps: self.steps.clone() }
    }
}

#[derive(Clone)]
pub struct Step {
    pub command: Command,
    /// The earlier steps that it waits for.
    pub after: SmallVec<[u32; 2]>,
}

pub struct CommandBuffer {
    header: Header,
    pub options: CommandBufferOptions,
    recording: Lock<Recording, rank::Recording>,
    /// At least one, all of one context. A command names its queue by a position in this list.
    pub queues: Vec<Arc<Queue>>,
}

#[derive(Clone, Default)]
pub struct CommandBufferOptions {
    pub mutable: bool,
    pub asserts_fixed_groups: bool,
    /// Whether to refuse queues that can wait for each other only through the host.
    pub device_side_sync: bool,
    /// As the application gave them.
    pub properties: Vec<u64>,
}

object!(CommandBuffer, "command buffer", InvalidCommandBuffer);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum CommandBufferState {
    Recording = cl::CL_COMMAND_BUFFER_STATE_RECORDING_KHR,
    /// Some kernel still lacks arguments.
    Finalized = cl::CL_COMMAND_BUFFER_STATE_FINALIZED_KHR,
    Executable = cl::CL_COMMAND_BUFFER_STATE_EXECUTABLE_KHR,
}

#[derive(Clone, Default)]
struct Recording {
    /// The steps so far, until they are moved into `segments`.
    steps: Vec<Step>,
    segments: Option<Segments>,
    /// By step.
    queues: Vec<usize>,
    /// By queue.
    orders: Vec<Order>,
    /// By step.
    dispatches: BTreeMap<u32, (Arc<Dispatch>, DispatchState)>,
    incomplete_dispatches: usize,
}

/// What the next step of one queue may have to wait for.
#[derive(Clone, Default)]
struct Order {
    /// The last step that waits for all before it, and those after it.
    frontier: SmallVec<[u32; 2]>,
    /// The last step that all after it wait for.
    last_barrier: Option<u32>,
}

/// A recorded launch.
pub struct Dispatch {
    header: Header,
    buffer: Weak<CommandBuffer>,
    step: u32,
    pub queue: usize,
    pub kernel: Arc<Kernel>,
    pub updatable: cl::cl_mutable_dispatch_fields_khr,
    /// As the application gave them.
    pub properties: Vec<u64>,
}

object!(Dispatch, "mutable command", InvalidMutableCommand);

#[derive(Clone)]
pub struct DispatchState {
    pub bindings: Bindings,
    pub range: NdRange,
}

/// Changes to a command buffer, none of which takes effect unless all do.
pub struct Update<'a> {
    buffer: &'a CommandBuffer,
    recording: Guard<'a, Recording>,
    changed: BTreeMap<u32, DispatchState>,
}

impl Recording {
    fn check_open(&self) -> Result {
        ensure!(self.segments.is_none(), InvalidOperation, "the command buffer has been finalized");
        Ok(())
    }

    /// Adds a step, and returns its number. Sync points are those numbers plus one.
    fn push(&mut self, command: Command, at: Position, in_order: bool, is_barrier: bool) -> Result<u32> {
        self.check_open()?;
        let (Position { queue, after: sync_points }, step) = (at, self.steps.len() as u32);
        let known = sync_points.iter().all(|point| (1..=step).contains(point));
        ensure!(known, InvalidSyncPointWaitList, "{sync_points:?} are not all sync points of the command buffer");
        let (order, named) = (&mut self.orders[queue], sync_points.iter().map(|point| point - 1));
        let after = if in_order || (is_barrier && sync_points.is_empty()) {
            order.frontier.drain(..).chain(named.filter(|&earlier| self.queues[earlier as usize] != queue)).collect()
        } else {
            named.chain(order.last_barrier).collect()
        };
        order.frontier.push(step);
        order.last_barrier = is_barrier.then_some(step).or(order.last_barrier);
        self.steps.push(Step { command, after });
        self.queues.push(queue);
        Ok(step)
    }

    fn finalized(&self) -> Result<&Segments> {
        self.segments.as_ref().ok_or_else(|| error!(InvalidOperation, "the command buffer has not been finalized"))
    }
}

/// Where a command is recorded: for which of the buffer's queues, and after which sync points.
#[derive(Clone, Copy)]
pub struct Position<'a> {
    pub queue: usize,
    pub after: &'a [u32],
}

impl CommandBuffer {
    /// There is at least one queue.
    pub fn new(queues: Vec<Arc<Queue>>, options: CommandBufferOptions) -> Result<Arc<Self>> {
        for queue in &queues {
            queue.check_is_on_host()?;
            queues[0].context.check_owns(&queue.context, "queue")?;
            let is_allowed = !options.device_side_sync || Arc::ptr_eq(queue.device.whole(), queues[0].device.whole());
            ensure!(is_allowed, IncompatibleCommandQueue, "the queues' devices can synchronize only through the host");
        }
        let recording = Lock::new(Recording { orders: vec![Order::default(); queues.len()], ..Recording::default() });
        Ok(Arc::new(Self { header: Header::new::<Self>(), options, recording, queues }))
    }

    pub fn context(&self) -> &Arc<Context> {
        &self.queues[0].context
    }

    pub fn state(&self) -> CommandBufferState {
        match &*self.recording.lock() {
            Recording { segments: None, .. } => CommandBufferState::Recording,
            Recording { incomplete_dispatches: 0, .. } => CommandBufferState::Executable,
            _ => CommandBufferState::Finalized,
        }
    }

    fn is_in_order(&self, at: Position) -> bool {
        !self.queues[at.queue].out_of_order
    }

    /// Records a command, and returns its sync point.
    pub fn record(&self, command: Command, at: Position) -> Result<u32> {
        Ok(self.recording.lock().push(command, at, self.is_in_order(at), false)? + 1)
    }

    pub fn record_barrier(&self, at: Position) -> Result<u32> {
        Ok(self.recording.lock().push(Command::Nothing, at, self.is_in_order(at), true)? + 1)
    }

    /// The command for a launch, which is empty while its arguments are still to come.
    fn launch(&self, dispatch: &Dispatch, DispatchState { bindings, range }: &DispatchState) -> Result<Command> {
        let may_wait = self.options.mutable && dispatch.updatable & cl::CL_MUTABLE_DISPATCH_ARGUMENTS_KHR != 0;
        if may_wait && !bindings.are_complete() {
            return self.context().check_owns(&dispatch.kernel.program.context, "kernel").map(|()| Command::Nothing);
        }
        let mut command = dispatch.kernel.launch(&self.queues[dispatch.queue], bindings, range)?;
        // What is mapped now says nothing of when the command will run.
        if let Command::Launch(launch) = &mut command {
            launch.maps = None;
        }
        Ok(command)
    }

    pub fn record_launch(
        self: &Arc<Self>,
        kernel: Arc<Kernel>,
        range: NdRange,
        updatable: u64,
        properties: Vec<u64>,
        at: Position,
    ) -> Result<(u32, Arc<Dispatch>)> {
        let state = DispatchState { bindings: kernel.bindings().clone(), range };
        let mut recording = self.recording.lock();
        recording.check_open()?;
        let (header, buffer, step) = (Header::new::<Dispatch>(), Arc::downgrade(self), recording.steps.len() as u32);
        let dispatch = Arc::new(Dispatch { header, buffer, step, queue: at.queue, kernel, updatable, properties });
        recording.push(self.launch(&dispatch, &state)?, at, self.is_in_order(at), false)?;
        recording.incomplete_dispatches += usize::from(!state.bindings.are_complete());
        recording.dispatches.insert(step, (dispatch.clone(), state));
        Ok((step + 1, dispatch))
    }

    pub fn finalize(&self) -> Result {
        let mut recording = self.recording.lock();
        ensure!(recording.segments.is_none(), InvalidOperation, "the command buffer has been finalized before");
        let steps = std::mem::take(&mut recording.steps);
        recording.segments = Some(Segments::new(steps, &recording.queues, self.queues.len()));
        Ok(())
    }

    /// Enqueues the buffer as it is now, on `substitutes` for its own queues if there are any.
    pub fn enqueue(&self, substitutes: &[Arc<Queue>], how: &Submission) -> Result<Option<Arc<Event>>> {
        let recording = self.recording.lock();
        let (segments, lacking) = (&recording.finalized()?.list, recording.incomplete_dispatches);
        ensure!(lacking == 0, InvalidOperation, "{lacking} kernels of the command buffer lack arguments");
        let queues = if substitutes.is_empty() { &self.queues } else { substitutes };
        self.check_count(queues)?;
        for (substitute, own) in substitutes.iter().zip(&self.queues) {
            substitute.check_is_on_host()?;
            self.context().check_owns(&substitute.context, "queue")?;
            ensure!(Arc::ptr_eq(&substitute.device, &own.device), InvalidDevice, "the queue is for another device");
        }
        if let [queue] = queues {
            let command = Command::Batch(segments[0].batch.clone());
            drop(recording);
            return queue.enqueue(command, how);
        }
        let segments = segments.clone();
        drop(recording);
        enqueue_across(queues, &segments, how)
    }

    fn check_count(&self, queues: &[Arc<Queue>]) -> Result {
        let (own, given) = (self.queues.len(), queues.len());
        ensure!(own == given, InvalidValue, "{given} queues cannot stand for the command buffer's {own}");
        Ok(())
    }

    pub fn update(&self) -> Result<Update<'_>> {
        let recording = self.recording.lock();
        recording.finalized()?;
        ensure!(self.options.mutable, InvalidOperation, "the command buffer is not mutable");
        Ok(Update { buffer: self, recording, changed: BTreeMap::new() })
    }

    /// A copy with the same dependencies, whose commands are for other queues, and checked against their devices.
    pub fn remap(&self, queues: Vec<Arc<Queue>>) -> Result<Arc<Self>> {
        self.check_count(&queues)?;
        self.context().check_owns(&queues[0].context, "queue")?;
        let copy = Self::new(queues, self.options.clone())?;
        let mut recording = self.recording.lock().clone();
        // Another driver may prepare the copy's batches.
        for segment in recording.segments.iter_mut().flat_map(|segments| &mut segments.list) {
            segment.batch = Arc::new(Batch::clone(&segment.batch));
        }
        for (step, &queue) in recording.queues.iter().enumerate() {
            let command = if let Some((dispatch, state)) = recording.dispatches.get_mut(&(step as u32)) {
                let (header, buffer) = (Header::new::<Dispatch>(), Arc::downgrade(&copy));
                let (kernel, properties) = (dispatch.kernel.clone(), dispatch.properties.clone());
                *dispatch = Arc::new(Dispatch { header, buffer, kernel, properties, ..**dispatch });
                copy.launch(dispatch, state)?
            } else {
                let command =
                    recording.segments.as_ref().map_or_else(|| &recording.steps[step].command, |cut| cut.command(step));
                command.check_memory_for(&copy.queues[queue])?;
                command.clone()
            };
            match &mut recording.segments {
                Some(segments) => drop(segments.replace(step, command)),
                None => recording.steps[step].command = command,
            }
        }
        *copy.recording.lock() = recording;
        Ok(copy)
    }

    /// The command of this copy that stands for one of the original's.
    pub fn counterpart(&self, original: &Dispatch) -> Arc<Dispatch> {
        self.recording.lock().dispatches[&original.step].0.clone()
    }
}

impl Update<'_> {
    pub fn state_of(&mut self, dispatch: &Dispatch) -> Result<&mut DispatchState> {
        ensure!(
            dispatch.belongs_to(self.buffer),
            InvalidMutableCommand,
            "the command belongs to another command buffer"
        );
        Ok(self.changed.entry(dispatch.step).or_insert_with(|| self.recording.dispatches[&dispatch.step].1.clone()))
    }

    pub fn commit(self) -> Result {
        let Self { buffer, mut recording, changed } = self;
        let mut commands = Vec::new();
        for (step, state) in &changed {
            let (dispatch, before) = &recording.dispatches[step];
            let uniform = |range: &NdRange| {
                range.local.is_none_or(|local| (0..3).all(|axis| range.global[axis].is_multiple_of(local[axis])))
            };
            commands.push((*step, buffer.launch(dispatch, state)?));
            let same = uniform(&state.range) == uniform(&before.range);
            ensure!(same, InvalidOperation, "an update cannot change whether work-groups are uniform");
        }
        for (step, state) in changed {
            let completed = state.bindings.are_complete() && !recording.dispatches[&step].1.bindings.are_complete();
            recording.incomplete_dispatches -= usize::from(completed);
            recording.dispatches.entry(step).and_modify(|(_, current)| *current = state);
        }
        let segments = recording.segments.as_mut().expect("only a finalized command buffer is updated");
        let outdated = Vec::from_iter(commands.into_iter().map(|(step, new)| segments.replace(step as usize, new)));
        drop(recording);
        drop(outdated);
        Ok(())
    }
}

impl Dispatch {
    pub fn belongs_to(&self, buffer: &CommandBuffer) -> bool {
        std::ptr::eq(self.buffer.as_ptr(), buffer)
    }

    /// The command buffer, and the range as it is now.
    pub fn buffer_and_range(&self) -> Result<(Arc<CommandBuffer>, NdRange)> {
        let buffer =
            self.buffer.upgrade().ok_or_else(|| error!(InvalidMutableCommand, "the command buffer is gone"))?;
        let range = buffer.recording.lock().dispatches[&self.step].1.range;
        Ok((buffer, range))
    }
}
