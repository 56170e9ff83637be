//! The CPU device: kernels compiled just in time, run in host memory by the calling thread and a pool of workers.

mod background;
mod batch;
mod board;
mod host;
mod info;
mod kernel;
mod observer;
mod pool;
mod queue;
mod team;
mod threads;
mod transfer;

pub use host::print;
pub use info::{LINEAR_IMAGE_EXTENSIONS, image_limits};
pub use kernel::{build_options, in_jit_terms};

use std::sync::{Arc, OnceLock};
use weft_runtime::{Device, DeviceDetails, DeviceInfo, DeviceProgram, DeviceQueue, Domain, Flags, Heap, Result};

/// The one root device.
pub fn discover() -> Vec<Box<dyn Device>> {
    vec![Box::new(Cpu { threads: threads::count() as u32, info: OnceLock::new() })]
}

struct Cpu {
    /// How many threads a command may use. A sub-device's are any of the pool's, not particular cores.
    threads: u32,
    info: OnceLock<DeviceInfo>,
}

impl Device for Cpu {
    fn info(&self) -> &DeviceInfo {
        self.info.get_or_init(|| info::describe(self.threads))
    }

    fn details(&self) -> &DeviceDetails {
        static DETAILS: OnceLock<DeviceDetails> = OnceLock::new();
        DETAILS.get_or_init(info::details)
    }

    fn heap(&self) -> Option<Arc<dyn Heap>> {
        None
    }

    fn time(&self) -> u64 {
        weft_runtime::host_time()
    }

    fn partition(&self, compute_units: &[u32]) -> Result<Vec<Box<dyn Device>>> {
        Ok(compute_units.iter().map(|&units| Box::new(Self { threads: units, info: OnceLock::new() }) as _).collect())
    }

    fn build(&self, module: &Arc<weft_spirv::Module>, flags: Flags) -> Result<Box<dyn DeviceProgram>> {
        Ok(Box::new(kernel::Program::build(module, flags)?))
    }

    fn create_queue(&self, _: Domain, _profiling: bool) -> Result<Box<dyn DeviceQueue>> {
        Ok(Box::new(queue::Queue::new(self.info().compute_units as usize)))
    }
}
