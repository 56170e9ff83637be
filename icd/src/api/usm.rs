//! `cl_intel_unified_shared_memory`, on the same allocations as SVM.

use super::prelude::*;
use super::{copy_shared, fill_shared, migration};

fn allocate(
    kind: SharedKind,
    context: Handle<Context>,
    device: Option<Arc<DeviceNode>>,
    properties: In<u64>,
    size: usize,
    alignment: u32,
) -> Result<Address> {
    let context = context.get()?;
    let capable = |info: &DeviceInfo| match kind {
        SharedKind::Device => info.usm.device != 0,
        SharedKind::Shared => info.usm.shared | info.usm.cross_device != 0,
        _ => info.usm.host != 0,
    };
    let supported = device.as_ref().map_or_else(|| context.any_device(capable), |device| capable(device.info()));
    ensure!(supported, InvalidOperation, "{kind:?} allocations are not supported");
    let properties = Properties::new(properties, &[CL_MEM_ALLOC_FLAGS_INTEL], Code::InvalidProperty)?;
    let flags = properties.get(CL_MEM_ALLOC_FLAGS_INTEL).unwrap_or(0);
    let valid = match flags & !CL_MEM_ALLOC_WRITE_COMBINED_INTEL {
        CL_MEM_ALLOC_INITIAL_PLACEMENT_DEVICE_INTEL | CL_MEM_ALLOC_INITIAL_PLACEMENT_HOST_INTEL => {
            kind == SharedKind::Shared
        }
        rest => rest == 0,
    };
    ensure!(valid, InvalidProperty, "flags {flags:#x} are not valid for a {kind:?} allocation");
    context.allocate_shared(kind, device, size, alignment as usize, flags).map(Address)
}

pub fn clHostMemAllocINTEL(
    context: Handle<Context>,
    properties: In<u64>,
    size: usize,
    alignment: u32,
) -> Result<Address> {
    allocate(SharedKind::Host, context, None, properties, size, alignment)
}

pub fn clDeviceMemAllocINTEL(
    context: Handle<Context>,
    device: Handle<DeviceNode>,
    properties: In<u64>,
    size: usize,
    alignment: u32,
) -> Result<Address> {
    allocate(SharedKind::Device, context, Some(device.owned()?), properties, size, alignment)
}

pub fn clSharedMemAllocINTEL(
    context: Handle<Context>,
    device: Handle<DeviceNode>,
    properties: In<u64>,
    size: usize,
    alignment: u32,
) -> Result<Address> {
    allocate(SharedKind::Shared, context, device.optional()?, properties, size, alignment)
}

fn free(context: Handle<Context>, pointer: Out<c_void>, wait: bool) -> Result {
    // A callback may release the context during the wait.
    let context = context.owned()?;
    if pointer.is_null() { Ok(()) } else { context.free_shared(pointer.address(), wait) }
}

pub fn clMemFreeINTEL(context: Handle<Context>, pointer: Out<c_void>) -> Result {
    free(context, pointer, false)
}

pub fn clMemBlockingFreeINTEL(context: Handle<Context>, pointer: Out<c_void>) -> Result {
    free(context, pointer, true)
}

pub fn clGetMemAllocInfoINTEL(context: Handle<Context>, pointer: In<c_void>, name: u32, reply: Reply) -> Result {
    let allocation = context.get()?.shared_allocation(pointer.address());
    let allocation = allocation.as_deref().filter(|allocation| !matches!(allocation.kind, SharedKind::Svm { .. }));
    reply.give(match name {
        CL_MEM_ALLOC_TYPE_INTEL => match allocation.map(|allocation| allocation.kind) {
            Some(SharedKind::Host) => CL_MEM_TYPE_HOST_INTEL.into(),
            Some(SharedKind::Device) => CL_MEM_TYPE_DEVICE_INTEL.into(),
            Some(SharedKind::Shared) => CL_MEM_TYPE_SHARED_INTEL.into(),
            _ => CL_MEM_TYPE_UNKNOWN_INTEL.into(),
        },
        CL_MEM_ALLOC_BASE_PTR_INTEL => allocation.map_or(0, |allocation| allocation.address).into(),
        CL_MEM_ALLOC_SIZE_INTEL => allocation.map_or(0, |allocation| allocation.size).into(),
        CL_MEM_ALLOC_DEVICE_INTEL => {
            allocation.and_then(|allocation| allocation.device.as_ref()).map_or(Handle::NULL, Handle::of).into()
        }
        _ if u64::from(name) == CL_MEM_ALLOC_FLAGS_INTEL => allocation.map_or(0, |allocation| allocation.flags).into(),
        _ => return Reply::unknown(name),
    })
}

pub fn clEnqueueMemFillINTEL(
    queue: Handle<Queue>,
    to: Out<c_void>,
    pattern: In<c_void>,
    pattern_size: usize,
    size: usize,
    events: Events,
) -> Result {
    let queue = queue.get()?;
    events.enqueue(&queue, CL_COMMAND_MEMFILL_INTEL, fill_shared(to, pattern.bytes(pattern_size, "pattern")?, size)?)
}

pub fn clEnqueueMemsetINTEL(
    queue: Handle<Queue>,
    to: Out<c_void>,
    value: cl_int,
    size: usize,
    events: Events,
) -> Result {
    events.enqueue(&*queue.get()?, CL_COMMAND_MEMFILL_INTEL, fill_shared(to, &[value as u8], size)?)
}

pub fn clEnqueueMemcpyINTEL(
    queue: Handle<Queue>,
    blocking: cl_bool,
    to: Out<c_void>,
    from: In<c_void>,
    size: usize,
    events: Events,
) -> Result {
    events.run(&*queue.get()?, CL_COMMAND_MEMCPY_INTEL, copy_shared(to, from, size)?, blocking)
}

pub fn clEnqueueMigrateMemINTEL(
    queue: Handle<Queue>,
    pointer: In<c_void>,
    size: usize,
    flags: u64,
    events: Events,
) -> Result {
    let (queue, (to_host, _), start) = (queue.get()?, migration(flags)?, pointer.address());
    let ranges = std::iter::once(start..start.saturating_add(size)).collect();
    events.enqueue(&queue, CL_COMMAND_MIGRATEMEM_INTEL, Command::Prefetch { ranges, to_host })
}

pub fn clEnqueueMemAdviseINTEL(queue: Handle<Queue>, _: In<c_void>, _: usize, advice: u32, events: Events) -> Result {
    let queue = queue.get()?;
    ensure!(advice == 0, InvalidValue, "the extension defines no advice {advice:#x}");
    events.enqueue(&queue, CL_COMMAND_MEMADVISE_INTEL, Command::Nothing)
}
