//! `cl_khr_semaphore`.

use super::prelude::*;

const TYPE: u64 = CL_SEMAPHORE_TYPE_KHR as u64;
const DEVICES: u64 = CL_SEMAPHORE_DEVICE_HANDLE_LIST_KHR as u64;

pub fn clCreateSemaphoreWithPropertiesKHR(context: Handle<Context>, properties: In<u64>) -> Result<Arc<Semaphore>> {
    let context = context.get()?;
    properties.required("sema_props")?;
    // The value of one property is a list, so these are not the usual pairs.
    let (mut has_type, mut device, mut read) = (false, None, 0);
    let mut next = || {
        read += 1;
        properties.slice(read).map_or(0, |list| list[read - 1])
    };
    loop {
        match next() {
            0 => break,
            TYPE if !has_type => {
                let kind = next();
                has_type = kind == u64::from(CL_SEMAPHORE_TYPE_BINARY_KHR);
                ensure!(has_type, InvalidProperty, "{kind:#x} is not a type of semaphore");
            }
            DEVICES if device.is_none() => {
                // SAFETY: the list is of handles.
                device = Some(unsafe { Handle::<DeviceNode>::from_field(next() as _) }.owned()?);
                ensure!(next() == 0, InvalidDevice, "a semaphore cannot have more than one device");
            }
            name => bail!(InvalidProperty, "property {name:#x} is not supported, or is repeated"),
        }
    }
    ensure!(has_type, InvalidValue, "the properties do not give the semaphore's type");
    Semaphore::new(&context, device, properties.slice(read).unwrap_or_default().to_vec())
}

pub fn clRetainSemaphoreKHR(semaphore: Handle<Semaphore>) -> Result {
    semaphore.retain()
}

pub fn clReleaseSemaphoreKHR(semaphore: Handle<Semaphore>) -> Result {
    semaphore.release()
}

pub fn clEnqueueSignalSemaphoresKHR(
    queue: Handle<Queue>,
    count: u32,
    semaphores: In<Handle<Semaphore>>,
    _payloads: In<u64>,
    events: Events,
) -> Result {
    let (queue, semaphores) = (queue.owned()?, semaphores.non_empty_objects(count, "sema_objects")?);
    events.submit(CL_COMMAND_SEMAPHORE_SIGNAL_KHR, |how| queue.signal(&semaphores, how))
}

pub fn clEnqueueWaitSemaphoresKHR(
    queue: Handle<Queue>,
    count: u32,
    semaphores: In<Handle<Semaphore>>,
    _payloads: In<u64>,
    events: Events,
) -> Result {
    let (queue, semaphores) = (queue.owned()?, semaphores.non_empty_objects(count, "sema_objects")?);
    events.submit(CL_COMMAND_SEMAPHORE_WAIT_KHR, |how| queue.wait_for(&semaphores, how))
}

pub fn clGetSemaphoreInfoKHR(handle: Handle<Semaphore>, name: cl_semaphore_info_khr, reply: Reply) -> Result {
    let semaphore = handle.get()?;
    reply.give(match name {
        CL_SEMAPHORE_CONTEXT_KHR => Handle::of(&semaphore.context).into(),
        CL_SEMAPHORE_REFERENCE_COUNT_KHR => handle.count()?.into(),
        CL_SEMAPHORE_PROPERTIES_KHR => semaphore.properties[..].into(),
        CL_SEMAPHORE_TYPE_KHR => CL_SEMAPHORE_TYPE_BINARY_KHR.into(),
        CL_SEMAPHORE_PAYLOAD_KHR => u64::from(semaphore.is_signaled()).into(),
        CL_SEMAPHORE_DEVICE_HANDLE_LIST_KHR => {
            Handle::of(semaphore.device.as_ref().unwrap_or(&semaphore.context.devices[0])).into()
        }
        _ => return Reply::unknown(name),
    })
}
