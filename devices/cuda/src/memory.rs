//! A device's heap: its own memory, managed memory that migrates by page faults, and pinned memory of the host's.

use crate::array::Array;
use crate::gpu::{Current, Gpu};
use crate::{background, cu, transfer};
use std::collections::VecDeque;
use std::mem::MaybeUninit;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use weft_runtime::{Block, Heap, ImageLayout, Lock, Result, SharedKind, ensure, error};

/// The driver aligns every allocation at least so far.
const DRIVER_ALIGNMENT: usize = 256;
const MOST_KEPT_BYTES: usize = 256 << 20;
const MOST_KEPT_BLOCKS: usize = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Device,
    Managed,
    Pinned,
}

impl Kind {
    /// The best for memory that the host and the device both use.
    pub fn shared(gpu: &Gpu) -> Self {
        if gpu.has_managed_memory { Self::Managed } else { Self::Pinned }
    }

    /// Gives nothing for the host's ordinary, *pageable* memory, which the GPU cannot reach.
    pub fn at(_: &Current, address: usize) -> Result<Option<Self>> {
        let (mut memory_type, mut is_managed) = (0, 0);
        let attributes = [cu::POINTER_ATTRIBUTE_MEMORY_TYPE, cu::POINTER_ATTRIBUTE_IS_MANAGED];
        let values = [&raw mut memory_type, &raw mut is_managed];
        // SAFETY: the call takes any address, and neither value has more than 32 bits.
        unsafe { cu::cuPointerGetAttributes(2, attributes.as_ptr(), values.as_ptr(), address) }?;
        Ok(match memory_type {
            _ if is_managed != 0 => Some(Self::Managed),
            cu::MEMORYTYPE_DEVICE => Some(Self::Device),
            cu::MEMORYTYPE_HOST => Some(Self::Pinned),
            _ => None,
        })
    }
}

/// What a GPU keeps count of.
#[derive(Default)]
pub struct Stock {
    /// Device memory that is free but not yet given back, oldest first. Allocating and freeing take longer than most
    /// kernels, and freeing waits for all of them.
    kept: Lock<VecDeque<Raw>>,
    managed_bytes: AtomicUsize,
}

/// An allocation as the driver gave it.
#[derive(Clone, Copy)]
struct Raw {
    kind: Kind,
    start: usize,
    size: usize,
}

impl Raw {
    fn new(current: &Current, kind: Kind, size: usize) -> Result<Self> {
        let managed_bytes = &current.gpu.stock.managed_bytes;
        if kind == Kind::Managed {
            // The driver would grant more, and a GPU that has to page it out may hang. Memory that has not moved to the
            // GPU yet still shows as free, so all of it is counted.
            // SAFETY: the context is current.
            let free = cu::get(|free| unsafe { cu::cuMemGetInfo_v2(free, &mut 0) })?;
            let claim = |bytes: usize| bytes.checked_add(size).filter(|&total| total <= free);
            let fits = managed_bytes.fetch_update(Relaxed, Relaxed, claim).is_ok();
            ensure!(
                fits,
                MemObjectAllocationFailure,
                "{size} more bytes of managed memory would exceed the {free} that are free"
            );
        }
        // SAFETY: the context is current.
        let start = cu::get(|start| unsafe {
            match kind {
                Kind::Device => cu::cuMemAlloc_v2(start, size),
                Kind::Managed => cu::cuMemAllocManaged(start, size, cu::MEM_ATTACH_GLOBAL),
                Kind::Pinned => cu::cuMemHostAlloc(start, size, cu::MEMHOSTALLOC_PORTABLE | cu::MEMHOSTALLOC_DEVICEMAP),
            }
        });
        if start.is_err() && kind == Kind::Managed {
            managed_bytes.fetch_sub(size, Relaxed);
        }
        Ok(Self { kind, start: start?, size })
    }

    fn free(self, gpu: &'static Gpu) {
        background::dispose(gpu, move || {
            // SAFETY: commands keep their memory until they have ended.
            let freed = unsafe {
                if self.kind == Kind::Pinned { cu::cuMemFreeHost(self.start) } else { cu::cuMemFree_v2(self.start) }
            };
            if self.kind == Kind::Managed {
                gpu.stock.managed_bytes.fetch_sub(self.size, Relaxed);
            }
            freed
        });
    }
}

/// If an allocation fails, gives back the memory that is kept, and tries again.
pub fn making_room<T>(gpu: &'static Gpu, allocate: impl Fn() -> Result<T>) -> Result<T> {
    allocate().or_else(|_| {
        let kept = std::mem::take(&mut *gpu.stock.kept.lock());
        kept.into_iter().for_each(|raw| raw.free(gpu));
        background::finish_disposing();
        allocate()
    })
}

pub struct Allocation {
    gpu: &'static Gpu,
    raw: Raw,
    pub address: usize,
}

impl Allocation {
    pub fn new(current: &Current, kind: Kind, size: usize, alignment: usize) -> Result<Self> {
        let (gpu, slack) = (current.gpu, alignment.saturating_sub(DRIVER_ALIGNMENT));
        // With a byte to spare, the end of one allocation is never the start of another.
        let padded = size.checked_add(slack + 1).and_then(|size| size.checked_next_multiple_of(DRIVER_ALIGNMENT));
        let size = padded.ok_or_else(|| error!(MemObjectAllocationFailure, "{size} bytes cannot be allocated"))?;
        let mut kept = gpu.stock.kept.lock();
        let recycled = kept.iter().rposition(|raw| (raw.kind, raw.size) == (kind, size)).and_then(|at| kept.remove(at));
        drop(kept);
        let raw = recycled.map_or_else(|| making_room(gpu, || Raw::new(current, kind, size)), Ok)?;
        Ok(Self { gpu, raw, address: raw.start.next_multiple_of(alignment) })
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        if self.raw.kind != Kind::Device || self.raw.size > MOST_KEPT_BYTES {
            return self.raw.free(self.gpu);
        }
        let mut kept = self.gpu.stock.kept.lock();
        kept.push_back(self.raw);
        let mut bytes = 0;
        let fitting = kept.iter().rev().take(MOST_KEPT_BLOCKS).take_while(|raw| {
            bytes += raw.size;
            bytes <= MOST_KEPT_BYTES
        });
        let excess = kept.len() - fitting.count();
        let evicted: Vec<Raw> = kept.drain(..excess).collect();
        drop(kept);
        evicted.into_iter().for_each(|raw| raw.free(self.gpu));
    }
}

impl Block for Allocation {
    fn address(&self) -> usize {
        self.address
    }

    fn upload(&self, offset: usize, from: &[MaybeUninit<u8>]) -> Result {
        // SAFETY: both are borrowed until the copy has ended.
        unsafe { transfer::upload(self.gpu, self.address + offset, from.as_ptr() as usize, from.len()) }
    }

    fn download(&self, offset: usize, to: &mut [MaybeUninit<u8>]) -> Result {
        // SAFETY: both are borrowed until the copy has ended.
        unsafe { transfer::download(self.gpu, to.as_mut_ptr() as usize, self.address + offset, to.len()) }
    }
}

pub struct Pool(pub &'static Gpu);

impl Heap for Pool {
    /// The driver may wait for the device when it allocates, loads code, or finds a stream full.
    fn may_wait(&self) -> bool {
        true
    }

    fn allocate(&self, size: usize, image: Option<&ImageLayout>) -> Result<Box<dyn Block>> {
        let current = self.0.enter()?;
        Ok(match image.map_or(Ok(None), |layout| Array::new(&current, layout))? {
            Some(array) => Box::new(array),
            None => Box::new(Allocation::new(&current, Kind::Device, size, 1)?),
        })
    }

    fn allocate_shared(&self, kind: SharedKind, size: usize, alignment: usize) -> Result<Box<dyn Block>> {
        let kind = match kind {
            SharedKind::Device => Kind::Device,
            SharedKind::Host => Kind::Pinned,
            SharedKind::Shared | SharedKind::Svm { .. } => Kind::shared(self.0),
        };
        let current = self.0.enter()?;
        let allocation = Allocation::new(&current, kind, size, alignment)?;
        if kind == Kind::Device {
            // It may have been a buffer, and the application may now hand it to CUDA itself.
            self.0.writes.finish(&current)?;
        }
        Ok(Box::new(allocation))
    }
}
