//! Buffers, and what all memory objects have in common.

use super::prelude::*;
use super::{ObjectCallback, object_call};

pub const DEVICE_ADDRESSES: &str = "cl_ext_buffer_device_address";

pub fn clCreateBuffer(context: Handle<Context>, flags: u64, size: usize, host: Out<c_void>) -> Result<Arc<Memory>> {
    clCreateBufferWithProperties(context, In::default(), flags, size, host)
}

pub fn clCreateBufferWithProperties(
    context: Handle<Context>,
    properties: In<cl_mem_properties>,
    flags: u64,
    size: usize,
    host: Out<c_void>,
) -> Result<Arc<Memory>> {
    let context = context.get()?;
    let properties = Properties::new(properties, &[CL_MEM_DEVICE_PRIVATE_ADDRESS_EXT], Code::InvalidProperty)?;
    if properties.get(CL_MEM_DEVICE_PRIVATE_ADDRESS_EXT).is_some() {
        let supported = context.any_device(|info| info.has_extension(DEVICE_ADDRESSES));
        ensure!(supported, InvalidProperty, "no device has {DEVICE_ADDRESSES}");
    }
    Memory::new_buffer(&context, MemoryFlags::parse(flags)?, size, host.memory(), properties.to_vec())
}

pub fn clCreateSubBuffer(buffer: Handle<Memory>, flags: u64, how: u32, region: In<c_void>) -> Result<Arc<Memory>> {
    let buffer = buffer.get()?;
    ensure!(how == CL_BUFFER_CREATE_TYPE_REGION, InvalidValue, "{how:#x} is not a way to make a sub-buffer");
    let cl_buffer_region { origin, size } = region.cast().read("buffer_create_info")?;
    buffer.new_sub_buffer(MemoryFlags::parse(flags)?, origin, size)
}

pub fn clRetainMemObject(memory: Handle<Memory>) -> Result {
    memory.retain()
}

pub fn clReleaseMemObject(memory: Handle<Memory>) -> Result {
    memory.release()
}

pub fn clSetMemObjectDestructorCallback(memory: Handle<Memory>, callback: ObjectCallback, data: Out<c_void>) -> Result {
    memory.get()?.on_destruction(object_call(memory, callback.required()?, data));
    Ok(())
}

pub fn clGetMemObjectInfo(handle: Handle<Memory>, name: cl_mem_info, reply: Reply) -> Result {
    let memory = handle.get()?;
    let context = &memory.context;
    reply.give(match name {
        CL_MEM_TYPE if memory.pipe.is_some() => CL_MEM_OBJECT_PIPE.into(),
        CL_MEM_TYPE => memory.image.as_ref().map_or(CL_MEM_OBJECT_BUFFER, |image| image.kind as u32).into(),
        CL_MEM_FLAGS => memory.flags.bits().into(),
        CL_MEM_SIZE => memory.size.into(),
        CL_MEM_HOST_PTR => memory.host_pointer().unwrap_or(0).into(),
        CL_MEM_MAP_COUNT => (memory.map_count() as u32).into(),
        CL_MEM_REFERENCE_COUNT => handle.count()?.into(),
        CL_MEM_CONTEXT => Handle::of(context).into(),
        CL_MEM_ASSOCIATED_MEMOBJECT => memory.parent.as_ref().map_or(Handle::NULL, Handle::of).into(),
        CL_MEM_OFFSET => memory.offset().into(),
        CL_MEM_USES_SVM_POINTER => memory.uses_svm().into(),
        CL_MEM_PROPERTIES => memory.properties[..].into(),
        CL_MEM_DEVICE_ADDRESS_EXT => {
            ensure!(memory.has_device_address(), InvalidOperation, "the buffer was not made with a device address");
            let addresses = context.devices.iter().map(|device| memory.address_in(context.domain_of(device)?));
            addresses.collect::<Result<Vec<_>>>()?[..].into()
        }
        _ => return Reply::unknown(name),
    })
}

/// Whether migration flags ask for the host, and whether they keep the contents.
pub fn migration(flags: cl_mem_migration_flags) -> Result<(bool, bool)> {
    let (host, undefined) = (CL_MIGRATE_MEM_OBJECT_HOST, CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED);
    ensure!(flags & !(host | undefined) == 0, InvalidValue, "migration flags {flags:#x} are not valid");
    Ok((flags & host != 0, flags & undefined == 0))
}

pub fn clEnqueueMigrateMemObjects(
    queue: Handle<Queue>,
    count: u32,
    objects: In<Handle<Memory>>,
    flags: cl_mem_migration_flags,
    events: Events,
) -> Result {
    let queue = queue.get()?;
    let objects = objects.non_empty_objects(count, "mem_objects")?;
    objects.iter().try_for_each(|memory| queue.check_memory(memory))?;
    let (to_host, keep_contents) = migration(flags)?;
    events.enqueue(&queue, CL_COMMAND_MIGRATE_MEM_OBJECTS, Command::migrate(objects, to_host, keep_contents))
}

/// Enqueues the map of a region of `memory`.
pub fn map(
    queue: &Arc<Queue>,
    memory: &Arc<Memory>,
    region: Region,
    blocking: cl_bool,
    flags: cl_map_flags,
    events: Events,
) -> Result<Address> {
    let command_type = if memory.image.is_some() { CL_COMMAND_MAP_IMAGE } else { CL_COMMAND_MAP_BUFFER };
    let watched = region.as_map();
    let (command, address) = Command::map(region, flags)?;
    // A callback may release the object meanwhile.
    let memory = memory.clone();
    events.run(queue, command_type, command, blocking)?;
    memory.open_map(address);
    watched.into_iter().for_each(|map| map.open(address));
    Ok(Address(address))
}

pub fn clEnqueueMapBuffer(
    queue: Handle<Queue>,
    buffer: Handle<Memory>,
    blocking: cl_bool,
    flags: cl_map_flags,
    offset: usize,
    size: usize,
    events: Events,
) -> Result<Address> {
    let (queue, buffer) = (queue.get()?, buffer.get()?);
    map(&queue, &buffer, Region::of_buffer(&queue, &buffer, offset, size)?, blocking, flags, events)
}

pub fn clEnqueueUnmapMemObject(
    queue: Handle<Queue>,
    memory: Handle<Memory>,
    mapped: Out<c_void>,
    events: Events,
) -> Result {
    let (queue, memory) = (queue.get()?, memory.get()?);
    queue.context.check_owns(&memory.context, "memory object")?;
    memory.close_map(mapped.address())?;
    weft_runtime::check::close_map(mapped.address());
    events
        .enqueue(&queue, CL_COMMAND_UNMAP_MEM_OBJECT, Command::Nothing)
        .inspect_err(|_| memory.open_map(mapped.address()))
}
