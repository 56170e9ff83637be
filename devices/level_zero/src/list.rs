//! Command lists. None is in order: only events and barriers order what is appended.

use crate::event::Event;
use crate::gpu::Gpu;
use crate::plan::Op;
use crate::ze::{self, Outcome, Owned};
use std::sync::Arc;
use weft_runtime::{Lock, Result, rank};

/// How many operations an immediate list takes before it is replaced.
const OPS_PER_LIST: usize = 256;

/// It is destroyed once it has been replaced and those who submitted to it have seen their work end.
pub type SharedList = Arc<Lock<List, rank::Driver>>;

/// The immediate lists of one queue. A single list would not do, because Intel's driver leaves traces in it:
///
/// - It keeps each fill's pattern, and some kernels' private memory, until the list is destroyed. So lists are replaced.
/// - After one kernel has claimed [indirect access](crate::reach) to shared memory, it acts on that claim for all later
///   operations. So such kernels have a list to themselves.
#[derive(Default)]
pub struct ImmediateLists(Lock<[Option<(SharedList, usize)>; 2]>);

impl ImmediateLists {
    /// The list that these operations are to be submitted to.
    pub fn for_ops(&self, gpu: &'static Gpu, ops: &[Op]) -> Result<SharedList> {
        let claims_shared = ops.iter().any(|op| {
            matches!(op, Op::Launch { kernel, .. } if kernel.indirect_access & ze::KERNEL_INDIRECT_ACCESS_FLAG_SHARED != 0)
        });
        let mut lists = self.0.lock();
        let (list, op_count) = match &mut lists[usize::from(claims_shared)] {
            Some(current) if current.1 < OPS_PER_LIST => current,
            slot => slot.insert((Arc::new(Lock::new(List::immediate(gpu)?)), 0)),
        };
        *op_count += ops.len();
        Ok(list.clone())
    }
}

pub struct List {
    gpu: &'static Gpu,
    pub handle: Owned<ze::CommandList>,
}

/// The events that an operation waits for, and the one that it signals.
#[derive(Clone, Copy, Default)]
pub struct Order<'a> {
    pub after: &'a [ze::Event],
    pub signal: Option<&'a Event>,
}

impl<'a> Order<'a> {
    pub fn after(event: &'a Event) -> Self {
        Self { after: std::slice::from_ref(&event.handle), signal: None }
    }

    pub fn signalling(event: &'a Event) -> Self {
        Self { after: &[], signal: Some(event) }
    }

    /// The last three arguments of an append.
    pub fn raw(self) -> (ze::Event, u32, *const ze::Event) {
        let waits = if self.after.is_empty() { std::ptr::null() } else { self.after.as_ptr() };
        (self.signal.map(|event| event.handle).unwrap_or_default(), self.after.len() as u32, waits)
    }
}

impl List {
    /// A list that runs operations as they are appended.
    fn immediate(gpu: &'static Gpu) -> Result<Self> {
        // SAFETY: the handles are the driver's.
        let create = |list: &mut _| unsafe {
            ze::zeCommandListCreateImmediate(gpu.context, gpu.handle, &gpu.queue_desc(), list)
        };
        let handle = Owned(ze::get(create)?);
        if ze::tracks_handles() {
            // SAFETY: the list is new.
            unsafe { ze::zeCommandListReset(handle.0) }?;
        }
        Ok(Self { gpu, handle })
    }

    pub fn recorded(gpu: &'static Gpu) -> Result<Self> {
        let desc =
            ze::CommandListDesc { command_queue_group_ordinal: gpu.properties.queue_group, ..Default::default() };
        // SAFETY: the handles are the driver's.
        let handle = ze::get(|list| unsafe { ze::zeCommandListCreate(gpu.context, gpu.handle, &desc, list) })?;
        Ok(Self { gpu, handle: Owned(handle) })
    }

    /// Whether operations can take their events themselves, with no barrier before or after them.
    pub fn is_single(ops: &[Op]) -> bool {
        matches!(ops, [] | [Op::Copy { .. } | Op::CopyRows { .. } | Op::Fill { .. } | Op::Launch { printed: None, .. }])
            || matches!(ops, [Op::CopyPixels { .. } | Op::Pack { .. } | Op::Unpack { .. }])
    }

    /// Starts operations on an immediate list. After an error, none of them is running.
    ///
    /// # Safety
    /// The events, and all that the operations refer to, live until `done` has been signalled.
    pub unsafe fn submit(&mut self, ops: &[Op], after: &[ze::Event], started: Option<&Event>, done: &Event) -> Result {
        self.gpu.check_present()?;
        // SAFETY: the caller vouches for it.
        unsafe {
            if Self::is_single(ops) {
                let outcome = self.append(ops.first().unwrap_or(&Op::Barrier), Order { after, signal: Some(done) });
                return outcome
                    .map_err(|failure| if failure.is_loss() { self.gpu.lose(failure) } else { failure.into() });
            }
            let outcome = self.append_all(ops, Order { after, signal: started });
            self.append(&Op::Barrier, Order::signalling(done)).map_err(|failure| self.gpu.lose(failure))?;
            outcome.or_else(|failure| done.wait().and(Err(failure.into())))
        }
    }

    /// Appends operations behind a barrier with this order.
    ///
    /// # Safety
    /// As for [`Self::append`].
    pub unsafe fn append_all(&mut self, ops: &[Op], order: Order) -> Outcome {
        // SAFETY: the caller vouches for it.
        unsafe {
            self.append(&Op::Barrier, order)?;
            ops.iter().try_for_each(|op| {
                self.append(op, Order { after: &[], signal: op.print_event().map(|event| &**event) })
            })
        }
    }

    /// # Safety
    /// The events, and all that the operation refers to, live until it has run for the last time.
    pub unsafe fn append(&mut self, op: &Op, order: Order) -> Outcome {
        let (list, (signal, count, waits)) = (self.handle.0, order.raw());
        // SAFETY: the list is borrowed by this thread alone, and the caller vouches for the rest.
        unsafe {
            match *op {
                Op::Barrier => ze::zeCommandListAppendBarrier(list, signal, count, waits),
                Op::Copy { to, from, size } => {
                    ze::zeCommandListAppendMemoryCopy(list, to, from, size, signal, count, waits)
                }
                Op::CopyRows { to, from, extent } => {
                    let [width, height, slices] = extent.map(|extent| extent as u32);
                    let depth = if slices == 1 { 0 } else { slices };
                    let region = ze::CopyRegion { width, height, depth, ..Default::default() };
                    let [[to_row, to_slice], [from_row, from_slice]] =
                        [to, from].map(|rows| rows.strides.map(|stride| stride as u32));
                    let (to, from) = (to.address, from.address);
                    ze::zeCommandListAppendMemoryCopyRegion(
                        list, to, &region, to_row, to_slice, from, &region, from_row, from_slice, signal, count, waits,
                    )
                }
                Op::CopyPixels { to, from, extent } => {
                    let (target, source) = (&to.region(extent), &from.region(extent));
                    ze::zeCommandListAppendImageCopyRegion(
                        list, to.image, from.image, target, source, signal, count, waits,
                    )
                }
                Op::Pack { to, from, extent } => {
                    let region = &from.region(extent);
                    ze::zeCommandListAppendImageCopyToMemory(list, to, from.image, region, signal, count, waits)
                }
                Op::Unpack { to, from, extent } => {
                    let region = &to.region(extent);
                    ze::zeCommandListAppendImageCopyFromMemory(list, to.image, from, region, signal, count, waits)
                }
                Op::Fill { to, pattern, size } => {
                    let (unit, pattern) = (pattern.len(), pattern.as_ptr());
                    ze::zeCommandListAppendMemoryFill(list, to, pattern, unit, size, signal, count, waits)
                }
                Op::Prefetch(ref range) => ze::zeCommandListAppendMemoryPrefetch(list, range.start, range.len()),
                Op::Launch { ref kernel, launch, ref values, .. } => kernel.append(list, launch, values, order),
                Op::Replay(ref recording) => recording.execute_within(self),
            }
        }
    }
}
