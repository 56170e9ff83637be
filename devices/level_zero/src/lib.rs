//! The GPUs of Level Zero drivers, each described by its own queries.
//!
//! A module's SPIR-V is checked against the device, adapted and forwarded ([`check`], [`program`]). A command
//! becomes a [`plan`] of Level Zero's operations, which its [`queue`] appends to an immediate command [`list`].

mod check;
mod clock;
mod event;
mod gpu;
mod image;
mod info;
mod kernel;
mod list;
mod memory;
mod offers;
mod plan;
mod program;
mod properties;
mod queue;
mod reach;
mod replay;
pub mod ze;

use gpu::{Driver, Gpu};
use std::sync::Arc;
use weft_gpu::{Root, Vendor, or_log};
use weft_runtime::{Device, DeviceProgram, DeviceQueue, Domain, Flags, Result};

/// Starts Level Zero, and returns its GPUs. What is left out is logged with the reason.
pub fn discover() -> Vec<Box<dyn Device>> {
    let drivers = or_log("there is no Level Zero device", ze::start()).unwrap_or_default();
    let drivers =
        drivers.into_iter().filter_map(|handle| or_log("a Level Zero driver is left out", Driver::open(handle)));
    let devices = drivers.flat_map(|driver| driver.devices.iter().map(move |&handle| Gpu::open(driver, handle)));
    let root = |gpu: &'static Gpu| Root {
        gpu,
        info: info::describe(&gpu.properties),
        details: info::details(&gpu.properties),
        heap: Arc::new(memory::Pool(gpu)),
    };
    devices
        .filter_map(|gpu| or_log("a Level Zero device is left out", gpu))
        .map(|gpu| Box::new(root(gpu)) as _)
        .collect()
}

impl Vendor for Gpu {
    fn build(&'static self, module: &Arc<weft_spirv::Module>, flags: Flags) -> Result<Box<dyn DeviceProgram>> {
        Ok(Box::new(program::Program::build(self, module, flags)?))
    }

    fn create_queue(&'static self, domain: Domain, profiling: bool) -> Result<Box<dyn DeviceQueue>> {
        Ok(Box::new(queue::Queue::new(self, domain, profiling)?))
    }
}
