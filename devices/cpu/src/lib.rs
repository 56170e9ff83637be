//! The CPU device: kernels compiled just in time, run in host memory by the calling thread and a pool of workers.

mod background;
mod batch;
mod board;
mod contention;
mod host;
mod info;
mod kernel;
mod nested;
mod nodes;
mod observer;
mod pool;
mod queue;
mod share;
mod team;
mod threads;
mod transfer;

pub use host::print;
pub use info::{LINEAR_IMAGE_EXTENSIONS, image_limits};
pub use kernel::{build_options, in_jit_terms};

use nodes::Nodes;
use pool::Pool;
use share::Share;
use std::mem::MaybeUninit;
use std::sync::{Arc, OnceLock};
use weft_runtime::{Device, DeviceDetails, DeviceInfo, DeviceProgram, DeviceQueue, Domain, Flags, Heap, Result};

/// The one root device.
pub fn discover() -> Vec<Box<dyn Device>> {
    vec![Box::new(Cpu { share: Share::whole(), is_root: true, info: OnceLock::new() })]
}

struct Cpu {
    share: Share,
    is_root: bool,
    info: OnceLock<DeviceInfo>,
}

fn sub_devices(shares: Vec<Share>) -> Vec<Box<dyn Device>> {
    shares.into_iter().map(|share| Box::new(Cpu { share, is_root: false, info: OnceLock::new() }) as _).collect()
}

/// Whether it matters where memory is.
fn has_several_nodes() -> bool {
    Pool::root().nodes().are_several()
}

impl Device for Cpu {
    fn info(&self) -> &DeviceInfo {
        self.info.get_or_init(|| info::describe(self.share.threads as u32))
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
        Ok(sub_devices(self.share.by_counts(compute_units)))
    }

    fn partition_by_affinity(&self, domain: u64) -> Vec<Box<dyn Device>> {
        sub_devices(self.share.by_affinity(domain))
    }

    fn touch_first(&self, memory: &mut [MaybeUninit<u8>]) {
        if has_several_nodes() {
            Nodes::of(&self.share).touch(memory);
        }
    }

    fn build(&self, module: &Arc<weft_spirv::Module>, flags: Flags) -> Result<Box<dyn DeviceProgram>> {
        Ok(Box::new(kernel::Program::build(module, flags)?))
    }

    fn create_queue(&self, _: Domain, _profiling: bool) -> Result<Box<dyn DeviceQueue>> {
        if !self.is_root && has_several_nodes() {
            weft_runtime::stop_recycling_memory();
        }
        Ok(Box::new(queue::Queue::new(self.share.threads, (!self.is_root).then(|| Pool::pinned(&self.share)))))
    }
}
