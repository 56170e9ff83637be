//! Events, which are made by the pool and recycled.

use crate::gpu::Gpu;
use crate::ze;
use weft_runtime::{Lock, Result};

const POOL_SIZE: u32 = 64;

/// The events that are not in use: those without timestamps, and those with.
#[derive(Default)]
pub struct Events([Lock<Vec<ze::Event>>; 2]);

/// It is reset on drop, so it is kept until every command that signals it or waits for it has ended.
pub struct Event {
    gpu: &'static Gpu,
    pub handle: ze::Event,
    timed: bool,
}

impl Event {
    pub fn new(gpu: &'static Gpu, timed: bool) -> Result<Self> {
        let mut spare = gpu.events.0[usize::from(timed)].lock();
        if spare.is_empty() {
            let flags = ze::EVENT_POOL_FLAG_HOST_VISIBLE | if timed { ze::EVENT_POOL_FLAG_KERNEL_TIMESTAMP } else { 0 };
            let desc = ze::EventPoolDesc { flags, count: POOL_SIZE, ..Default::default() };
            // SAFETY: the handles are the driver's.
            let pool = ze::get(|pool| unsafe { ze::zeEventPoolCreate(gpu.context, &desc, 1, &gpu.handle, pool) })?;
            for index in 0..POOL_SIZE {
                let (signal, wait) = (ze::EVENT_SCOPE_FLAG_HOST, ze::EVENT_SCOPE_FLAG_HOST);
                let desc = ze::EventDesc { index, signal, wait, ..Default::default() };
                // SAFETY: the pool has room for this index.
                spare.push(ze::get(|event| unsafe { ze::zeEventCreate(pool, &desc, event) })?);
            }
        }
        Ok(Self { gpu, handle: spare.pop().expect("a pool is not empty"), timed })
    }

    pub fn wait(&self) -> Result {
        // SAFETY: events are never destroyed.
        self.gpu.wait(|timeout| unsafe { ze::zeEventHostSynchronize(self.handle, timeout) })
    }

    /// # Safety
    /// No unfinished command uses the event.
    pub unsafe fn reset(&self) -> Result {
        self.gpu.check_present()?;
        // SAFETY: the caller vouches for it.
        Ok(unsafe { ze::zeEventHostReset(self.handle) }?)
    }

    /// The ticks at which a timed event's command started and ended. They are read from the host once it has, since
    /// a query that is appended to a list can reset the event.
    pub fn ticks(&self) -> Option<ze::KernelTimestampData> {
        // SAFETY: events are never destroyed.
        Some(ze::get(|result| unsafe { ze::zeEventQueryKernelTimestamp(self.handle, result) }).ok()?.global)
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        // SAFETY: its owner has kept it for long enough.
        if unsafe { self.reset() }.is_ok() {
            self.gpu.events.0[usize::from(self.timed)].lock().push(self.handle);
        }
    }
}
