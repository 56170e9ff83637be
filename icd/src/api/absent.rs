//! Features that no device has. A loader calls through the dispatch table without looking, so each has an entry.

use super::prelude::*;

pub fn clSetCommandQueueProperty(queue: Handle<Queue>, _: u64, _: cl_bool, _: Out<u64>) -> Result {
    queue.get()?;
    bail!(InvalidOperation, "since OpenCL 1.1, a queue's properties cannot be changed")
}

pub fn clSetProgramReleaseCallback(program: Handle<Program>, _: super::ObjectCallback, _: Out<c_void>) -> Result {
    program.get()?;
    bail!(InvalidOperation, "program-scope destructors are not supported")
}

pub fn clCreateSubDevicesEXT(
    _: Handle<DeviceNode>,
    _: In<u64>,
    _: u32,
    _: Out<Handle<DeviceNode>>,
    _: Out<u32>,
) -> Result {
    bail!(InvalidOperation, "cl_ext_device_fission is not supported; clCreateSubDevices is")
}

fn no_graphics<T>() -> Result<T> {
    bail!(InvalidOperation, "sharing with graphics APIs is not supported")
}

pub fn clCreateFromGLBuffer(_: Handle<Context>, _: u64, _: u32) -> Result<Arc<Memory>> {
    no_graphics()
}

pub fn clCreateFromGLTexture(_: Handle<Context>, _: u64, _: u32, _: i32, _: u32) -> Result<Arc<Memory>> {
    no_graphics()
}

pub fn clGetGLObjectInfo(_: Handle<Memory>, _: Out<u32>, _: Out<u32>) -> Result {
    no_graphics()
}

pub fn clGetGLTextureInfo(_: Handle<Memory>, _: u32, _: Reply) -> Result {
    no_graphics()
}

pub fn clEnqueueAcquireGLObjects(_: Handle<Queue>, _: u32, _: In<Handle<Memory>>, _: Events) -> Result {
    no_graphics()
}

pub fn clGetGLContextInfoKHR(_: In<isize>, _: u32, _: Reply) -> Result {
    no_graphics()
}

pub fn clCreateEventFromGLsyncKHR(_: Handle<Context>, _: Out<c_void>) -> Result<Arc<Event>> {
    no_graphics()
}

pub fn clCreateFromEGLImageKHR(
    _: Handle<Context>,
    _: Out<c_void>,
    _: Out<c_void>,
    _: u64,
    _: In<isize>,
) -> Result<Arc<Memory>> {
    no_graphics()
}

pub fn clCreateEventFromEGLSyncKHR(_: Handle<Context>, _: Out<c_void>, _: Out<c_void>) -> Result<Arc<Event>> {
    no_graphics()
}

/// It belongs to `cl_khr_external_semaphore`, but the conformance tests of plain semaphores do not start without it.
pub fn clGetSemaphoreHandleForTypeKHR(
    semaphore: Handle<Semaphore>,
    device: Handle<DeviceNode>,
    kind: u32,
    _: Reply,
) -> Result {
    semaphore.get().and(device.get())?;
    bail!(InvalidValue, "the semaphore has no handle of type {kind:#x}, since none can be exported")
}
