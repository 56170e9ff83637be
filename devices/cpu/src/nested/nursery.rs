//! Answers the built-in functions of the kernel that a thread is running, and keeps what that enqueues.

use super::{Child, ChildLaunch, Children, Tree};
use crate::info::LOCAL_MEMORY;
use crate::kernel::{self, Kernel};
use crate::queue::Executor;
use smallvec::SmallVec;
use std::sync::atomic::Ordering::Relaxed;
use weft_jit::builtins::ImageDescriptor;
use weft_jit::builtins::enqueue::{BlockRequest, DeviceSide, Range, Refusal, Request, serve};
use weft_jit::{self as jit, MAX_GROUP_SIZE, Timing};
use weft_runtime::{DeviceKernel, Flags, Lock, Result, log};

/// What a command takes of its queue's size, beside its captures and its wait list.
const COMMAND_BYTES: usize = 64;
/// All threads together hold back at most this fraction of a queue.
const CREDIT_FRACTION: usize = 64;

pub(super) struct Nursery<'a> {
    pub tree: &'a Tree<'a>,
    /// That of the launch that is running.
    pub scope: u64,
    /// That launch's children.
    born: Children,
    /// Commands that nothing holds up any more.
    pub ready: Children,
    /// Bytes of the first queue that commands have left and this thread has not given back. Most go to its next children,
    /// which spares the threads a fight over one counter.
    credit: usize,
    max_credit: usize,
}

impl<'a> Nursery<'a> {
    pub fn new(tree: &'a Tree<'a>) -> Self {
        let max_credit =
            tree.queues.all.first().map_or(0, |queue| queue.size as usize / (CREDIT_FRACTION * tree.threads));
        Self { tree, scope: 0, born: Vec::new(), ready: Vec::new(), credit: 0, max_credit }
    }

    /// Runs a launch on as many threads as it is worth, and gathers what all of them enqueue.
    pub fn run_timed(
        &mut self,
        executor: Executor,
        kernel: &Kernel,
        size: [usize; 3],
        prepared: &jit::Launch,
    ) -> Result<Timing> {
        let (tree, scope, whole) = (self.tree, self.scope, Lock::<_>::new(self));
        kernel.run_and_learn(executor, size, prepared, &|tasks| {
            let mut part = Nursery::new(tree);
            part.scope = scope;
            let outcome = serve(&mut part, || kernel::run_tasks(prepared, tasks));
            if !(part.born.is_empty() && part.ready.is_empty()) {
                let mut whole = whole.lock();
                whole.born.append(&mut part.born);
                whole.ready.append(&mut part.ready);
            }
            outcome
        })
    }

    /// Ends the running launch, and lets its children go.
    pub fn adopt(&mut self, outcome: Result) {
        let has_failed = outcome.is_err();
        if let Err(error) = outcome {
            self.tree.error.get_or_init(|| error);
            self.born.iter_mut().for_each(|child| child.is_doomed = true);
        }
        if self.scope == 0 && self.born.iter().all(|child| child.wait_list.is_empty()) {
            return self.ready.append(&mut self.born);
        }
        let mut events = self.tree.events.lock();
        events.end_command(self.scope, self.born.len(), has_failed, &mut self.ready);
        self.born.drain(..).for_each(|child| events.admit(child, &mut self.ready));
    }

    fn take_room(&mut self, queue: usize, bytes: usize) -> Result<(), Refusal> {
        let own = if queue == 0 { self.credit.min(bytes) } else { 0 };
        if own < bytes {
            let queue = &self.tree.queues.all[queue];
            let grown = |used: usize| Some(used + bytes - own).filter(|&used| used <= queue.size as usize);
            queue.used.fetch_update(Relaxed, Relaxed, grown).map_err(|_| Refusal::DeviceQueueFull)?;
        }
        self.credit -= own;
        Ok(())
    }

    /// Frees a command's room in its queue.
    pub fn dequeue(&mut self, &Child { queue, bytes, .. }: &Child) {
        if queue == 0 && self.credit + bytes <= self.max_credit {
            self.credit += bytes;
        } else {
            self.tree.queues.all[queue].used.fetch_sub(bytes, Relaxed);
        }
    }

    fn try_enqueue(&mut self, request: &Request) -> Result<u64, Refusal> {
        let queue =
            self.tree.queues.all.iter().position(|queue| queue.id == request.queue).ok_or(Refusal::InvalidQueue)?;
        let wait_list = request.wait_list.filter(|list| request.block.is_some() || !list.is_empty());
        let wait_list = wait_list.ok_or(Refusal::InvalidEventWaitList)?;
        let captured = request.block.as_ref().map_or(0, |block| block.captures.len());
        let bytes = COMMAND_BYTES + captured + size_of_val(wait_list);
        let launch = request.block.as_ref().map(|block| self.launch_of(block)).transpose()?;
        self.take_room(queue, bytes)?;
        let mut child = Box::new(Child {
            launch: launch.filter(|launch| !launch.range.global.contains(&0)),
            queue,
            bytes,
            scope: self.scope,
            has_own_event: request.wants_event,
            wait_list: SmallVec::from_slice(wait_list),
            is_doomed: false,
        });
        if request.wants_event || !wait_list.is_empty() {
            let entered = self.tree.events.lock().enter(&mut child);
            entered.inspect_err(|_| self.dequeue(&child))?;
        }
        let event = if request.wants_event { child.scope } else { 0 };
        self.born.push(child);
        Ok(event)
    }

    #[inline]
    fn launch_of(
        &self,
        &BlockRequest { index, range, captures, local_sizes }: &BlockRequest,
    ) -> Result<ChildLaunch, Refusal> {
        let block = &self.tree.blocks.all[index];
        let range = self.range_of(range).ok_or(Refusal::InvalidNdRange)?;
        let own_memory = block.kernel.facts().local_memory as u64;
        if local_sizes.contains(&0) {
            return Err(Refusal::InvalidArgSize);
        } else if local_sizes.iter().copied().fold(own_memory, u64::saturating_add) > LOCAL_MEMORY as u64 {
            return Err(Refusal::OutOfResources);
        }
        let mut images = SmallVec::new();
        for &offset in &block.captured_images {
            images.push(self.image_at(&captures[offset as usize..]).ok_or(Refusal::OutOfResources)?);
        }
        let local_sizes = local_sizes.iter().map(|&size| size as u32).collect();
        Ok(ChildLaunch { block: index, range, captures: SmallVec::from_slice(captures), images, local_sizes })
    }

    /// Which of the root's images a block has captured.
    fn image_at(&self, capture: &[u8]) -> Option<u16> {
        // SAFETY: a kernel has an image as the address of a descriptor among its arguments, and it is still running.
        let captured = unsafe { (usize::from_ne_bytes(*capture.first_chunk()?) as *const ImageDescriptor).as_ref() }?;
        self.tree.images.iter().position(|(_, image)| image.as_bytes() == captured.as_bytes())?.try_into().ok()
    }

    /// Gives nothing if the range is not valid.
    fn range_of(&self, given: &Range) -> Option<jit::NdRange> {
        let dimensions = Some(given.dimensions as usize).filter(|count| (1..=3).contains(count))?;
        let used = |sizes: [u64; 3], rest| {
            std::array::from_fn(|axis| if axis < dimensions { sizes[axis] as usize } else { rest })
        };
        let (offset, global): ([usize; 3], [usize; 3]) = (used(given.offset, 0), used(given.global, 1));
        let product = |sizes: [usize; 3]| sizes.into_iter().try_fold(1, usize::checked_mul);
        let is_left_open = given.local[..dimensions].iter().all(|&size| size == 0);
        let local = if is_left_open { jit::suggest_local_size(global) } else { used(given.local, 1) };
        let needs_uniform_groups = self.tree.blocks.flags.contains(Flags::UNIFORM_WORK_GROUP_SIZE);
        let is_valid = product(global).is_some()
            && (0..3).all(|axis| offset[axis].checked_add(global[axis]).is_some())
            && (1..=MAX_GROUP_SIZE).contains(&product(local)?)
            && !(needs_uniform_groups && (0..3).any(|axis| global[axis] % local[axis] != 0));
        is_valid.then_some(jit::NdRange { dimensions: dimensions as u32, offset, global, local })
    }

    /// OpenCL tells a kernel the cause only if it was built with `-g`. The log has the first in a tree either way.
    #[cold]
    fn report(&self, refusal: Refusal) -> Refusal {
        self.tree.logs_refusal.call_once(|| log(format_args!("a kernel could not enqueue a command: {refusal:?}")));
        if self.tree.blocks.flags.contains(Flags::DEBUG_INFO) { refusal } else { Refusal::EnqueueFailure }
    }
}

impl Drop for Nursery<'_> {
    fn drop(&mut self) {
        if self.credit > 0 {
            self.tree.queues.all[0].used.fetch_sub(self.credit, Relaxed);
        }
    }
}

impl DeviceSide for Nursery<'_> {
    fn enqueue(&mut self, request: &Request) -> Result<u64, Refusal> {
        self.try_enqueue(request).map_err(|refusal| self.report(refusal))
    }

    fn default_queue(&self) -> u64 {
        if self.tree.queues.has_default { self.tree.queues.all[0].id } else { 0 }
    }

    fn max_group_size(&self) -> u64 {
        MAX_GROUP_SIZE as u64
    }

    fn sub_group_size(&self, block: usize) -> u64 {
        self.tree.blocks.all[block].kernel.code.sub_group_size().into()
    }

    fn group_size(&self, range: &Range) -> u64 {
        self.range_of(range).map_or(0, |range| range.local.iter().product::<usize>() as u64)
    }

    fn create_user_event(&mut self) -> u64 {
        self.tree.events.lock().create(None).unwrap_or(0)
    }

    fn is_event(&self, event: u64) -> bool {
        self.tree.events.lock().is_valid(event)
    }

    fn retain(&mut self, event: u64) {
        self.tree.events.lock().retain(event);
    }

    fn release(&mut self, event: u64) {
        self.tree.events.lock().release(event);
    }

    fn set_user_status(&mut self, event: u64, status: i32) {
        self.tree.events.lock().set_user_status(event, status, &mut self.ready);
    }

    fn capture_times(&mut self, event: u64, address: usize) {
        self.tree.events.lock().capture_times(event, address);
    }
}
