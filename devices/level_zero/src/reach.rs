//! The memory that a launch reaches by pointers which it finds in memory.
//!
//! A driver makes resident only a kernel's arguments, unless the kernel claims *indirect access* to a whole kind of
//! allocation. A claim on host or device memory does no harm. One on shared memory makes Intel's driver move every
//! shared allocation to the GPU and protect its pages, so that the host's system calls on them fail. That claim is
//! therefore left to the application, and the shared allocations that it lists are made resident one by one.

use crate::gpu::Gpu;
use crate::{memory, ze};
use std::ops::Range;
use weft_runtime::{Launch, Result};

#[derive(Default)]
pub struct Reach {
    /// For `zeKernelSetIndirectAccess`.
    pub flags: u32,
    pub resident: Vec<Resident>,
}

impl Reach {
    pub fn of(gpu: &'static Gpu, launch: &Launch) -> Result<Self> {
        let any = launch.indirect_usm;
        // What the application knows as shared memory may be in the host's.
        let claims = [
            (any.host || any.shared, ze::KERNEL_INDIRECT_ACCESS_FLAG_HOST),
            (any.device || !launch.indirect.is_empty(), ze::KERNEL_INDIRECT_ACCESS_FLAG_DEVICE),
            (any.shared, ze::KERNEL_INDIRECT_ACCESS_FLAG_SHARED),
        ];
        let flags = claims.iter().filter(|(is_made, _)| *is_made).fold(0, |all, (_, flag)| all | flag);
        let mut reach = Self { flags, resident: Vec::new() };
        launch.indirect_allocations.iter().try_for_each(|allocation| reach.add(gpu, allocation))?;
        Ok(reach)
    }

    pub fn add(&mut self, gpu: &'static Gpu, allocation: &Range<usize>) -> Result {
        if allocation.is_empty() {
            return Ok(());
        }
        match memory::kind_at(gpu, allocation.start)? {
            ze::MEMORY_TYPE_HOST => self.flags |= ze::KERNEL_INDIRECT_ACCESS_FLAG_HOST,
            ze::MEMORY_TYPE_DEVICE => self.flags |= ze::KERNEL_INDIRECT_ACCESS_FLAG_DEVICE,
            ze::MEMORY_TYPE_SHARED if self.flags & ze::KERNEL_INDIRECT_ACCESS_FLAG_SHARED == 0 => {
                match Resident::new(gpu, allocation.clone()) {
                    Ok(resident) => self.resident.push(resident),
                    // A driver need not manage residency, and the claim reaches this allocation among the others.
                    Err(_) => self.flags |= ze::KERNEL_INDIRECT_ACCESS_FLAG_SHARED,
                }
            }
            _ => {}
        }
        Ok(())
    }
}

/// Keeps a shared allocation resident. Launches overlap, so the device counts these, and the last one evicts.
pub struct Resident {
    gpu: &'static Gpu,
    allocation: Range<usize>,
}

impl Resident {
    fn new(gpu: &'static Gpu, allocation: Range<usize>) -> Result<Self> {
        let mut counts = gpu.resident.lock();
        if !counts.contains_key(&allocation.start) {
            // SAFETY: the handles and the allocation are the driver's.
            unsafe { ze::zeContextMakeMemoryResident(gpu.context, gpu.handle, allocation.start, allocation.len()) }?;
        }
        *counts.entry(allocation.start).or_default() += 1;
        Ok(Self { gpu, allocation })
    }
}

impl Drop for Resident {
    fn drop(&mut self) {
        let Self { gpu, allocation } = self;
        let mut counts = gpu.resident.lock();
        let count = counts.get_mut(&allocation.start).expect("it was counted");
        *count -= 1;
        if *count == 0 {
            counts.remove(&allocation.start);
            // SAFETY: no launch lists the allocation any more, and it is freed only after they have been completed.
            let evicted =
                unsafe { ze::zeContextEvictMemory(gpu.context, gpu.handle, allocation.start, allocation.len()) };
            ze::Failure::log(evicted);
        }
    }
}
