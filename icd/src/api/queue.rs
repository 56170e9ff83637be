//! Command queues, markers and barriers.

use super::QUEUE_FLAGS;
use super::prelude::*;

fn create(
    context: Handle<Context>,
    device: Handle<DeviceNode>,
    flags: u64,
    size: Option<u64>,
    properties: Vec<u64>,
) -> Result<Arc<Queue>> {
    let (context, device) = (context.get()?, device.get()?);
    let has = |flag| flags & flag != 0;
    let valid = flags & !(QUEUE_FLAGS | CL_QUEUE_ON_DEVICE | CL_QUEUE_ON_DEVICE_DEFAULT) == 0
        && (has(CL_QUEUE_ON_DEVICE) || !has(CL_QUEUE_ON_DEVICE_DEFAULT))
        && (has(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) || !has(CL_QUEUE_ON_DEVICE));
    ensure!(valid, InvalidValue, "queue properties {flags:#x} are not valid");
    if has(CL_QUEUE_ON_DEVICE) {
        return Queue::new_on_device(&context, &device, flags, size, properties);
    }
    ensure!(size.is_none(), InvalidValue, "only an on-device queue has a size");
    Queue::new(&context, &device, flags, properties)
}

pub fn clCreateCommandQueue(context: Handle<Context>, device: Handle<DeviceNode>, flags: u64) -> Result<Arc<Queue>> {
    create(context, device, flags, None, Vec::new())
}

pub fn clCreateCommandQueueWithProperties(
    context: Handle<Context>,
    device: Handle<DeviceNode>,
    properties: In<cl_queue_properties>,
) -> Result<Arc<Queue>> {
    let properties =
        Properties::new(properties, &[CL_QUEUE_PROPERTIES.into(), CL_QUEUE_SIZE.into()], Code::InvalidValue)?;
    let flags = properties.get(CL_QUEUE_PROPERTIES.into()).unwrap_or(0);
    create(context, device, flags, properties.get(CL_QUEUE_SIZE.into()), properties.to_vec())
}

pub fn clSetDefaultDeviceCommandQueue(
    context: Handle<Context>,
    device: Handle<DeviceNode>,
    queue: Handle<Queue>,
) -> Result {
    let (context, device) = (context.get()?, device.get()?);
    context.domain_of(&device)?;
    ensure!(device.info().has_device_enqueue(), InvalidOperation, "the device has no on-device queues");
    context.set_default_on_device_queue(&device, &*queue.get()?)
}

pub fn clRetainCommandQueue(queue: Handle<Queue>) -> Result {
    queue.retain()
}

pub fn clReleaseCommandQueue(queue: Handle<Queue>) -> Result {
    queue.release()
}

pub fn clGetCommandQueueInfo(handle: Handle<Queue>, name: cl_command_queue_info, reply: Reply) -> Result {
    let queue = handle.get()?;
    reply.give(match name {
        CL_QUEUE_CONTEXT => Handle::of(&queue.context).into(),
        CL_QUEUE_DEVICE => Handle::of(&queue.device).into(),
        CL_QUEUE_REFERENCE_COUNT => handle.count()?.into(),
        CL_QUEUE_PROPERTIES => queue.flags.into(),
        CL_QUEUE_PROPERTIES_ARRAY => queue.properties[..].into(),
        CL_QUEUE_DEVICE_DEFAULT => {
            queue.context.default_on_device_queue(&queue.device).as_ref().map_or(Handle::NULL, Handle::of).into()
        }
        CL_QUEUE_SIZE if let Some(own) = &queue.on_device => own.size.into(),
        CL_QUEUE_SIZE => bail!(InvalidCommandQueue, "only an on-device queue has a size"),
        _ => return Reply::unknown(name),
    })
}

/// Commands start as soon as they can, so there is nothing to flush.
pub fn clFlush(queue: Handle<Queue>) -> Result {
    queue.get()?.check_is_on_host()
}

pub fn clFinish(queue: Handle<Queue>) -> Result {
    queue.get()?.finish()
}

pub fn clEnqueueMarkerWithWaitList(queue: Handle<Queue>, events: Events) -> Result {
    events.enqueue(&*queue.get()?, CL_COMMAND_MARKER, Command::Nothing)
}

pub fn clEnqueueBarrierWithWaitList(queue: Handle<Queue>, events: Events) -> Result {
    events.enqueue(&*queue.get()?, CL_COMMAND_BARRIER, Command::Nothing)
}

pub fn clEnqueueMarker(queue: Handle<Queue>, event: Out<Handle<'static, Event>>) -> Result {
    queue.get().and(event.required("event"))?;
    clEnqueueMarkerWithWaitList(queue, Events::new(0, In::default(), event))
}

pub fn clEnqueueBarrier(queue: Handle<Queue>) -> Result {
    clEnqueueBarrierWithWaitList(queue, Events::default())
}

pub fn clEnqueueWaitForEvents(queue: Handle<Queue>, count: u32, wait_list: In<Handle<Event>>) -> Result {
    queue.get().and(wait_list.non_empty(count, "event_list")).and(wait_list.objects(count, "event_list"))?;
    clEnqueueBarrierWithWaitList(queue, Events { count, wait_list, event: None })
}
