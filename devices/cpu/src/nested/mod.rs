//! Device-side enqueue: runs a launch of the host's, the *root*, and the *tree* of commands that descend from it.
//!
//! A command that a kernel enqueues is a [`Child`]. It goes through these steps:
//!
//! 1. The [`Nursery`] of the thread that runs its parent checks it, and keeps it.
//! 2. When all the parent's work-items have ended, it is ready, or else waits among the [`Events`]. OpenCL allows that
//!    delay for every flag of `enqueue_kernel`, and it means that no kernel runs inside another, however deep the tree is.
//! 3. The [`crew`] hands it to a thread's [`Runner`], which starts again at step 1 for its own children.
//!
//! A parent is not kept until its children complete. The root completes when nothing is left to run, and a child only needs
//! a record of its completion if it has an event. So in a tree without events, threads share next to nothing.

mod crew;
mod events;
mod nursery;

use crate::kernel::{self, Kernel};
use crate::pool::LINGER;
use crate::queue::Executor;
use events::Events;
use nursery::Nursery;
use smallvec::SmallVec;
use std::ops::Range;
use std::sync::{Arc, Once, OnceLock};
use std::time::Duration;
use weft_jit::builtins::ImageDescriptor;
use weft_jit::builtins::enqueue::serve;
use weft_jit::{self as jit, KeptLaunches, Timing};
use weft_runtime::{Argument, Domain, Error, Flags, Launch, Lock, OnDeviceQueues, Result, error, host_time};

/// About what it takes to prepare a launch that cannot be kept. It counts towards the code that would spare it.
const PREPARATION: Duration = Duration::from_nanos(500);

/// A program's blocks, in the module's order.
pub struct Blocks {
    pub all: Vec<Block>,
    pub flags: Flags,
}

pub struct Block {
    pub kernel: Arc<Kernel>,
    pub captured_images: Vec<u64>,
}

struct Tree<'a> {
    root: &'a Launch,
    blocks: &'a Blocks,
    queues: &'a OnDeviceQueues,
    threads: usize,
    /// The memory that the root's arguments point into.
    objects: Vec<Range<usize>>,
    /// The root's images, each with the number of its argument.
    images: Vec<(usize, ImageDescriptor)>,
    events: Lock<Events>,
    /// The first, which becomes the root's.
    error: OnceLock<Error>,
    logs_refusal: Once,
}

/// A command that a kernel has enqueued.
struct Child {
    /// Absent for a marker, or an empty range.
    launch: Option<ChildLaunch>,
    /// Its position among the tree's queues, and the bytes that it takes there.
    queue: usize,
    bytes: usize,
    /// The innermost event that cannot complete before it does: its own, or an ancestor's. Zero is none.
    scope: u64,
    has_own_event: bool,
    wait_list: SmallVec<[u64; 2]>,
    /// Its parent has failed, or an event that it waits for.
    is_doomed: bool,
}

struct ChildLaunch {
    block: usize,
    range: jit::NdRange,
    captures: SmallVec<[u8; 64]>,
    /// Positions among the tree's images.
    images: SmallVec<[u16; 4]>,
    local_sizes: SmallVec<[u32; 4]>,
}

type Children = Vec<Box<Child>>;

/// Runs a launch whose kernel enqueues. `on_end` is called between its own work-items and its children.
pub fn run(mut executor: Executor, root: &Launch, on_end: &dyn Fn()) -> Result {
    let kernel = kernel::kernel_of(root);
    if kernel.is_checked() {
        executor.threads = 1;
    }
    let tree = Tree::new(root, executor.threads)?;
    let mut runner = Runner::new(&tree);
    let outcome = serve(&mut runner.nursery, || kernel::run_if_checked(root)).unwrap_or_else(|| {
        let prepared = kernel::prepare(root)?;
        if prepared.is_serial() {
            executor.threads = 1;
        }
        runner.nursery.run_timed(executor, kernel, root.global_size, &prepared).map(|timing| prepared.record(timing))
    });
    runner.nursery.adopt(outcome);
    on_end();
    let outcome = crew::run_all(executor, runner);

    let stranded = tree.events.lock().take_blocked();
    let mut nursery = Nursery::new(&tree);
    stranded.iter().for_each(|child| nursery.dequeue(child));
    outcome?;
    match (tree.error.get(), stranded.len()) {
        (Some(error), _) => Err(error.clone()),
        (None, 0) => Ok(()),
        (None, count) => {
            Err(error!(OutOfResources, "{count} enqueued commands wait for events that no kernel has set"))
        }
    }
}

impl<'a> Tree<'a> {
    fn new(root: &'a Launch, threads: usize) -> Result<Self> {
        let (mut objects, mut images) = (Vec::new(), Vec::new());
        kernel::in_jit_terms(root, Domain::HOST, |_, arguments| {
            for (index, argument) in arguments.iter().enumerate() {
                match argument {
                    jit::Argument::Pointer { reach, .. } => objects.extend(reach.clone()),
                    jit::Argument::Image(image) => images.push((index, **image)),
                    _ => {}
                }
            }
        })?;
        Ok(Self {
            root,
            blocks: kernel::kernel_of(root).blocks.as_deref().expect("the kernel enqueues"),
            queues: root.on_device_queues.as_deref().expect("the kernel enqueues"),
            threads,
            objects,
            images,
            events: Lock::new(Events::new()),
            error: OnceLock::new(),
            logs_refusal: Once::new(),
        })
    }

    /// Of a captured pointer. Sub-buffers may overlap or lie end to end, so it covers each that the pointer may be in.
    fn reach_of(&self, address: usize) -> jit::Reach {
        let candidates = self.objects.iter().filter(|object| (object.start..=object.end).contains(&address));
        let hull = candidates.cloned().reduce(|one, other| one.start.min(other.start)..one.end.max(other.end));
        hull.or_else(|| self.root.context.allocation_around(address))
    }

    /// A child as if the host had launched it, which is how the checker takes it.
    fn as_launch(&self, child: &ChildLaunch) -> Launch {
        let mut launch = self.root.clone();
        let jit::NdRange { dimensions, offset, global, local } = child.range;
        launch.kernel = self.blocks.all[child.block].kernel.clone();
        (launch.dimensions, launch.offset) = (dimensions as usize, offset);
        (launch.global_size, launch.local_size) = (global, local);
        launch.indirect.extend(self.root.arguments.iter().filter_map(|argument| match argument {
            Argument::Memory { memory, .. } if memory.image.is_none() => Some(memory.clone()),
            _ => None,
        }));
        let images = child.images.iter().map(|&image| self.root.arguments[self.images[usize::from(image)].0].clone());
        let locals = child.local_sizes.iter().map(|&size| Argument::Local(size as usize));
        launch.arguments =
            [Argument::Bytes(child.captures[..].into())].into_iter().chain(images).chain(locals).collect();
        launch
    }
}

/// Runs children on one thread.
struct Runner<'a> {
    nursery: Nursery<'a>,
    /// By block.
    kept: Vec<KeptLaunches>,
}

impl<'a> Runner<'a> {
    fn new(tree: &'a Tree<'a>) -> Self {
        Self { nursery: Nursery::new(tree), kept: Vec::new() }
    }

    /// Leaves the commands that become ready in the nursery. `call_helpers` says whether any thread is free to help, and
    /// has those get ready to.
    fn run(&mut self, executor: Executor, child: &Child, call_helpers: &dyn Fn() -> bool) {
        self.nursery.dequeue(child);
        self.nursery.scope = child.scope;
        let started = child.has_own_event.then(host_time);
        let outcome = match &child.launch {
            _ if child.is_doomed => {
                Err(error!(FailedDependency, "an enqueued command waited for an event that failed"))
            }
            Some(launch) => self.launch(executor, launch, call_helpers),
            None => Ok(()),
        };
        if let Some(started) = started {
            self.nursery.tree.events.lock().note_run(child.scope, started..host_time());
        }
        self.nursery.adopt(outcome);
    }

    fn launch(&mut self, executor: Executor, child: &ChildLaunch, call_helpers: &dyn Fn() -> bool) -> Result {
        let tree = self.nursery.tree;
        let kernel = &tree.blocks.all[child.block].kernel;
        if kernel.is_checked() {
            return serve(&mut self.nursery, || kernel::run_if_checked(&tree.as_launch(child))).unwrap_or(Ok(()));
        }
        let mut arguments = SmallVec::<[_; 4]>::new();
        arguments.push(jit::Argument::Bytes(&child.captures));
        arguments.extend(child.images.iter().map(|&image| jit::Argument::Image(&tree.images[usize::from(image)].1)));
        arguments.extend(child.local_sizes.iter().map(|&size| jit::Argument::Local(size as usize)));
        if self.kept.len() <= child.block {
            self.kept.resize_with(child.block + 1, KeptLaunches::default);
        }
        let (kept, reach_of) = (&mut self.kept[child.block], |address| tree.reach_of(address));
        let prepared = kernel.code.prepare_again(kept, &child.range, &arguments, &reach_of).map_err(kernel::failure)?;

        // Another thread may run out of work while a long child runs, so such a child offers seats in any case.
        let is_short = || kernel.expected_time(child.range.global).is_some_and(|time| time < LINGER);
        let runs_alone = prepared.tasks() == 1 || (!call_helpers() && is_short());
        if runs_alone && !prepared.borrows_code() {
            return serve(&mut self.nursery, || kernel::run_untimed(prepared));
        }
        let timing = self.nursery.run_timed(executor, kernel, child.range.global, prepared)?;
        prepared.record(Timing { wall: timing.wall + PREPARATION, ..timing });
        Ok(())
    }
}
