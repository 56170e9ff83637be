//! NVIDIA's GPUs, through the CUDA driver alone.
//!
//! A [`program`] goes through the shared pipeline. A [`kernel`] is printed as PTX at its first launch, which the driver
//! compiles to a [`module`]. A command becomes a [`plan`] of the driver's operations, which its [`queue`] puts on a
//! stream, and which a [`lane`] follows to its end.

mod array;
mod background;
pub mod cu;
mod event;
mod gpu;
mod graph;
mod heat;
mod info;
mod kernel;
mod lane;
mod launch;
mod memory;
mod module;
mod pinned;
mod plan;
mod program;
mod queue;
mod report;
mod transfer;
mod write_behind;

use gpu::Gpu;
use std::sync::Arc;
use weft_gpu::{Root, Vendor, or_log};
use weft_runtime::{Device, DeviceProgram, DeviceQueue, Domain, Flags, Result};

/// Starts the driver, and returns its GPUs. What is left out is logged with the reason.
pub fn discover() -> Vec<Box<dyn Device>> {
    let count = or_log("there is no CUDA device", cu::start()).unwrap_or(0);
    let root = |gpu: &'static Gpu| {
        let (info, details) = info::describe(gpu)?;
        Ok(Box::new(Root { gpu, info, details, heap: Arc::new(memory::Pool(gpu)) }) as _)
    };
    (0..count).filter_map(|ordinal| or_log("a CUDA device is left out", Gpu::open(ordinal).and_then(root))).collect()
}

impl Vendor for Gpu {
    fn build(&'static self, module: &Arc<weft_spirv::Module>, flags: Flags) -> Result<Box<dyn DeviceProgram>> {
        Ok(Box::new(program::Program::build(self, module, flags)?))
    }

    fn create_queue(&'static self, domain: Domain, profiling: bool) -> Result<Box<dyn DeviceQueue>> {
        Ok(Box::new(queue::Queue::new(self, domain, profiling)?))
    }
}
