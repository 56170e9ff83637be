//! Contexts.

use super::Platform;
use super::prelude::*;

type Listener = Callback<unsafe extern "C" fn(*const c_char, *const c_void, usize, *mut c_void)>;

/// A callback that is given an object and the application's data.
pub type ObjectCallback = Callback<unsafe extern "C" fn(*mut c_void, *mut c_void)>;

fn create(
    properties: In<cl_context_properties>,
    listener: Listener,
    data: Out<c_void>,
    devices: impl FnOnce() -> Result<Vec<Arc<DeviceNode>>>,
) -> Result<Arc<Context>> {
    let properties =
        Properties::new(properties, &[CL_CONTEXT_PLATFORM, CL_CONTEXT_INTEROP_USER_SYNC], Code::InvalidProperty)?;
    if let Some(platform) = properties.get(CL_CONTEXT_PLATFORM) {
        // SAFETY: the value of this property is a handle.
        unsafe { Handle::<Platform>::from_field(platform as _) }.get()?;
    }
    let sync = properties.get(CL_CONTEXT_INTEROP_USER_SYNC).unwrap_or(0);
    ensure!(matches!(sync, 0 | 1), InvalidProperty, "CL_CONTEXT_INTEROP_USER_SYNC is {sync}, which is not a cl_bool");
    listener.check_data(data)?;
    let data = data.opaque();
    let notify = move |message: &str| {
        listener.call(Answer::from(message).bytes().as_ptr().cast(), std::ptr::null(), 0, data.raw());
    };
    Context::new(devices()?, properties.to_vec(), (!listener.is_null()).then(|| Box::new(notify) as Notify))
}

pub fn clCreateContext(
    properties: In<cl_context_properties>,
    count: u32,
    devices: In<Handle<DeviceNode>>,
    listener: Listener,
    data: Out<c_void>,
) -> Result<Arc<Context>> {
    create(properties, listener, data, || {
        devices.non_empty(count, "devices").and_then(|_| devices.objects(count, "devices"))
    })
}

pub fn clCreateContextFromType(
    properties: In<cl_context_properties>,
    kinds: cl_device_type,
    listener: Listener,
    data: Out<c_void>,
) -> Result<Arc<Context>> {
    create(properties, listener, data, || Platform::devices(kinds))
}

pub fn clRetainContext(context: Handle<Context>) -> Result {
    context.retain()
}

pub fn clReleaseContext(context: Handle<Context>) -> Result {
    context.release()
}

pub fn clGetContextInfo(handle: Handle<Context>, name: cl_context_info, reply: Reply) -> Result {
    let context = handle.get()?;
    reply.give(match name {
        CL_CONTEXT_REFERENCE_COUNT => handle.count()?.into(),
        CL_CONTEXT_NUM_DEVICES => (context.devices.len() as u32).into(),
        CL_CONTEXT_DEVICES => Answer::list(context.devices.iter().map(Handle::of)),
        CL_CONTEXT_PROPERTIES => context.properties[..].into(),
        _ => return Reply::unknown(name),
    })
}

/// A call of `callback` about the object of `handle`, to be made later.
pub fn object_call<T: Object>(
    handle: Handle<T>,
    callback: ObjectCallback,
    data: Out<c_void>,
) -> impl FnOnce() + Send + use<T> {
    let (handle, data) = (handle.opaque(), data.opaque());
    move || callback.call(handle.raw(), data.raw())
}

pub fn clSetContextDestructorCallback(context: Handle<Context>, callback: ObjectCallback, data: Out<c_void>) -> Result {
    context.get()?.on_destruction(object_call(context, callback.required()?, data));
    Ok(())
}
