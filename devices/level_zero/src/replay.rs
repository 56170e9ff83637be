//! Command buffers as recorded lists.
//!
//! A closed list cannot be given new events, so each waits for a `start` of its own and signals an `end`, and the
//! queue's immediate list ties those to the events of one submission. A list that is executed again before it has
//! finished can hang the device, so each submission leases one to itself.

use crate::event::Event;
use crate::gpu::Gpu;
use crate::list::{List, Order};
use crate::plan::{Op, Plan, Scratch};
use crate::ze::{self, Outcome, Owned};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use weft_runtime::{Batch, Domain, Lock, Result, rank};

/// With this many submissions of a command buffer under way, another is appended step by step.
const MAX_RECORDINGS: usize = 4;

pub struct Recording {
    gpu: &'static Gpu,
    list: List,
    queue: ze::CommandQueue,
    /// Tells when the driver is done with the list, which is some time after `end`.
    fence: Owned<ze::Fence>,
    start: Event,
    end: Event,
    executed: AtomicBool,
    _scratch: Scratch,
}

/// A batch's recordings.
#[derive(Default)]
struct Shelf {
    idle: Vec<Arc<Recording>>,
    leased: usize,
    /// Set once the batch has turned out not to be [repeatable](Plan::is_repeatable).
    is_unrecordable: bool,
}

/// It is dropped once the immediate list is past the submission.
pub struct Lease {
    pub recording: Arc<Recording>,
    shelf: Arc<Lock<Shelf, rank::Driver>>,
}

/// Gives nothing if this submission has to be appended step by step.
pub fn lease(gpu: &'static Gpu, batch: &Batch, domain: Domain) -> Result<Option<Lease>> {
    let prepared = batch.prepared.get_or_init(|| Box::new(Arc::<Lock<Shelf, rank::Driver>>::default()));
    let shelf: &Arc<Lock<Shelf, rank::Driver>> = prepared.downcast_ref().expect("a command buffer has one device");
    let mut stock = shelf.lock();
    if stock.is_unrecordable || stock.leased == MAX_RECORDINGS {
        return Ok(None);
    }
    let idle = stock.idle.pop();
    stock.leased += 1;
    drop(stock);

    // Recording may compile a variant of a kernel, so it is done with the shelf unlocked.
    let recording = match idle.map_or_else(|| Recording::new(gpu, batch, domain), |idle| Ok(Some(idle))) {
        Ok(Some(recording)) => recording,
        outcome => {
            let mut stock = shelf.lock();
            stock.leased -= 1;
            stock.is_unrecordable |= outcome.is_ok();
            return outcome.map(|_| None);
        }
    };
    Ok(Some(Lease { recording, shelf: shelf.clone() }))
}

impl Drop for Lease {
    fn drop(&mut self) {
        let reusable = self.recording.rewind().is_ok();
        let mut stock = self.shelf.lock();
        stock.leased -= 1;
        stock.idle.extend(reusable.then(|| self.recording.clone()));
    }
}

fn replayer(gpu: &Gpu) -> Result<ze::CommandQueue> {
    let mut made = gpu.replayer.lock();
    // SAFETY: the handles are the driver's.
    let create = |queue: &mut _| unsafe { ze::zeCommandQueueCreate(gpu.context, gpu.handle, &gpu.queue_desc(), queue) };
    let queue = made.map_or_else(|| ze::get(create), Ok)?;
    Ok(*made.insert(queue))
}

impl Recording {
    fn new(gpu: &'static Gpu, batch: &Batch, domain: Domain) -> Result<Option<Arc<Self>>> {
        let (mut plan, start, end) = (Plan::new(gpu), Event::new(gpu, false)?, Event::new(gpu, false)?);
        plan.add_steps(batch, domain)?;
        if !plan.is_repeatable {
            return Ok(None);
        }
        let (mut list, queue) = (List::recorded(gpu)?, replayer(gpu)?);
        // SAFETY: the batch outlives its recordings, and they keep the rest.
        let fence = unsafe {
            list.append_all(&plan.ops, Order::after(&start))?;
            list.append(&Op::Barrier, Order::signalling(&end))?;
            ze::zeCommandListClose(list.handle.0)?;
            Owned(ze::get(|fence| ze::zeFenceCreate(queue, &Default::default(), fence))?)
        };
        let executed = AtomicBool::new(false);
        Ok(Some(Arc::new(Self { gpu, list, queue, fence, start, end, executed, _scratch: plan.scratch })))
    }

    /// Runs the list after what `immediate` has, and before what it will get. Each wait is submitted after its
    /// signal, as both lists may share one engine.
    ///
    /// # Safety
    /// The recording is leased until `immediate` is past this point.
    pub unsafe fn execute_within(&self, immediate: &mut List) -> Outcome {
        // SAFETY: the lease keeps others from the list and its events.
        unsafe {
            immediate.append(&Op::Barrier, Order::signalling(&self.start))?;
            ze::zeCommandQueueExecuteCommandLists(self.queue, 1, &self.list.handle.0, self.fence.0)?;
            self.executed.store(true, Ordering::Relaxed);
            immediate.append(&Op::Barrier, Order::after(&self.end))
        }
    }

    fn rewind(&self) -> Result {
        // SAFETY: the immediate list is past the events, and so is the recorded one once the fence is signalled.
        unsafe {
            if self.executed.swap(false, Ordering::Relaxed) {
                self.gpu.wait(|timeout| ze::zeFenceHostSynchronize(self.fence.0, timeout))?;
                ze::zeFenceReset(self.fence.0)?;
            }
            self.start.reset().and_then(|()| self.end.reset())
        }
    }
}
