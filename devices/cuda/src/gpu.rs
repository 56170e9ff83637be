//! A GPU, which lasts as long as the process. All OpenCL contexts share its *primary* context, as PyTorch and CuPy do.

use crate::cu::{self, Outcome};
use crate::event::Events;
use crate::memory::Stock;
use crate::pinned::Spares;
use crate::write_behind::{Behind, Writes};
use std::marker::PhantomData;
use std::sync::OnceLock;
use weft_ptx::Capability;
use weft_runtime::{Lock, Result, ensure, with_signals_blocked};

pub struct Gpu {
    pub device: cu::Device,
    pub name: String,
    pub capability: Capability,
    pub driver_version: u32,
    pub multiprocessors: u32,
    pub memory: usize,
    /// The most that a work-group can have.
    pub shared_memory: usize,
    /// Whether the host may touch managed memory while kernels run.
    pub has_managed_memory: bool,
    /// Making it takes a large part of a second, which a program that only lists devices is spared.
    context: OnceLock<cu::Context>,
    pub events: Events,
    pub stock: Stock,
    pub pinned: Spares,
    pub writes: Writes,
    /// Streams for transfers that the host waits for.
    pub idle_streams: Lock<Vec<(cu::Stream, Behind)>>,
}

/// Keeps a GPU's context current on this thread, and then gives the thread back the one that it had. Functions that
/// need the context take one of these.
pub struct Current {
    pub gpu: &'static Gpu,
    pub context: cu::Context,
    _stays_on_its_thread: PhantomData<*const ()>,
}

pub fn attribute(device: cu::Device, attribute: u32) -> Outcome<u32> {
    // SAFETY: the call has no precondition.
    cu::get(|value| unsafe { cu::cuDeviceGetAttribute(value, attribute, device) })
}

impl Gpu {
    pub fn open(ordinal: i32) -> Result<&'static Self> {
        let mut name = [0; 256];
        // SAFETY: the name has room for as many bytes as the call is told.
        let (device, memory, driver_version) = unsafe {
            let device = cu::get(|device| cu::cuDeviceGet(device, ordinal))?;
            cu::cuDeviceGetName(name.as_mut_ptr(), name.len() as i32, device)?;
            let memory = cu::get(|bytes| cu::cuDeviceTotalMem_v2(bytes, device))?;
            (device, memory, cu::get(|version| cu::cuDriverGetVersion(version))?)
        };
        let name = weft_gpu::text(&name);
        let major = attribute(device, cu::DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?;
        let minor = attribute(device, cu::DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?;
        let capability = Capability(10 * major + minor);
        let is_recent = capability >= Capability::OLDEST;
        ensure!(is_recent, DeviceNotFound, "{name} has compute capability {major}.{minor}, and Weft needs 7.0");
        Ok(Box::leak(Box::new(Self {
            device,
            name,
            capability,
            driver_version,
            multiprocessors: attribute(device, cu::DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?,
            memory,
            shared_memory: attribute(device, cu::DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)? as usize,
            has_managed_memory: attribute(device, cu::DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS)? != 0,
            context: OnceLock::new(),
            events: Events::default(),
            stock: Stock::default(),
            pinned: Spares::default(),
            writes: Writes::default(),
            idle_streams: Lock::default(),
        })))
    }

    #[inline]
    pub fn enter(&'static self) -> Outcome<Current> {
        let context = self.context.get().map_or_else(|| self.retain_context(), |&context| Ok(context))?;
        // SAFETY: the context is never released.
        unsafe { cu::cuCtxPushCurrent_v2(context) }?;
        Ok(Current { gpu: self, context, _stays_on_its_thread: PhantomData })
    }

    /// Threads that race here get the same one.
    #[cold]
    fn retain_context(&self) -> Outcome<cu::Context> {
        // SAFETY: the call has no precondition.
        let retain = |context: &mut _| unsafe { cu::cuDevicePrimaryCtxRetain(context, self.device) };
        let context = with_signals_blocked(|| cu::get(retain))?;
        cu::close_before_new_destructors();
        Ok(*self.context.get_or_init(|| context))
    }
}

impl Current {
    /// One that does not wait for the default stream, which the application may be using.
    pub fn new_stream(&self) -> Outcome<cu::Stream> {
        // SAFETY: the context is current.
        cu::get(|stream| unsafe { cu::cuStreamCreate(stream, cu::STREAM_NON_BLOCKING) })
    }
}

impl Drop for Current {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: this thread pushed it.
        cu::Failure::log(unsafe { cu::cuCtxPopCurrent_v2(&mut self.context) });
    }
}
