//! Events and profiling.

use super::prelude::*;

pub fn clCreateUserEvent(context: Handle<Context>) -> Result<Arc<Event>> {
    Ok(Event::new_user(&*context.get()?))
}

pub fn clSetUserEventStatus(event: Handle<Event>, status: cl_int) -> Result {
    // A callback may release the application's last reference.
    event.owned()?.set_user_status(Status(status))
}

pub fn clRetainEvent(event: Handle<Event>) -> Result {
    event.retain()
}

pub fn clReleaseEvent(event: Handle<Event>) -> Result {
    event.release_then(Event::disown)
}

pub fn clWaitForEvents(count: u32, events: In<Handle<Event>>) -> Result {
    let events = events.non_empty(count, "event_list")?.iter().map(|event| event.owned());
    let events = events.collect::<Result<smallvec::SmallVec<[_; 4]>>>()?;
    events.iter().try_for_each(|event| events[0].context().check_owns(event.context(), "event"))?;
    let lowest = events.iter().map(|event| event.wait()).fold(Status::COMPLETE, Status::min);
    ensure!(!lowest.is_error(), FailedDependency, "an event has status {}", lowest.0);
    Ok(())
}

pub fn clSetEventCallback(
    event: Handle<Event>,
    status: cl_int,
    callback: Callback<unsafe extern "C" fn(cl_event, cl_int, *mut c_void)>,
    data: Out<c_void>,
) -> Result {
    let (object, callback) = (event.owned()?, callback.required()?);
    ensure!((CL_COMPLETE..=CL_SUBMITTED).contains(&status), InvalidValue, "there is no callback for status {status}");
    let (event, data) = (event.opaque(), data.opaque());
    object.on(Status(status), move |status| callback.call(event.raw(), status.0, data.raw()));
    Ok(())
}

pub fn clGetEventInfo(handle: Handle<Event>, name: cl_event_info, reply: Reply) -> Result {
    let event = handle.get()?;
    reply.give(match name {
        CL_EVENT_COMMAND_QUEUE => event.only_queue().map_or(Handle::NULL, Handle::of).into(),
        CL_EVENT_CONTEXT => Handle::of(event.context()).into(),
        CL_EVENT_COMMAND_TYPE => event.command_type.into(),
        CL_EVENT_COMMAND_EXECUTION_STATUS => event.reported_status().0.into(),
        CL_EVENT_REFERENCE_COUNT => handle.count()?.into(),
        _ => return Reply::unknown(name),
    })
}

pub fn clGetEventProfilingInfo(event: Handle<Event>, name: cl_profiling_info, reply: Reply) -> Result {
    let event = event.get()?;
    let status = match name {
        CL_PROFILING_COMMAND_QUEUED => Status::QUEUED,
        CL_PROFILING_COMMAND_SUBMIT => Status::SUBMITTED,
        CL_PROFILING_COMMAND_START => Status::RUNNING,
        CL_PROFILING_COMMAND_END => return reply.give(event.end_time()?.into()),
        CL_PROFILING_COMMAND_COMPLETE => Status::COMPLETE,
        _ => return Reply::unknown(name),
    };
    reply.give(event.time(status)?.into())
}
