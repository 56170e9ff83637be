//! A GPU as the runtime sees it, less what depends on its vendor.

use std::sync::Arc;
use weft_runtime::{Device, DeviceDetails, DeviceInfo, DeviceProgram, DeviceQueue, Domain, Flags, Heap, Result, bail};

/// The methods of [`Device`] that call the vendor's library.
pub trait Vendor: Sync {
    fn build(&'static self, module: &Arc<weft_spirv::Module>, flags: Flags) -> Result<Box<dyn DeviceProgram>>;

    /// It gives its jobs' times on the host's clock.
    fn create_queue(&'static self, domain: Domain, profiling: bool) -> Result<Box<dyn DeviceQueue>>;
}

pub struct Root {
    pub gpu: &'static dyn Vendor,
    pub info: DeviceInfo,
    pub details: DeviceDetails,
    pub heap: Arc<dyn Heap>,
}

impl Device for Root {
    fn info(&self) -> &DeviceInfo {
        &self.info
    }

    fn details(&self) -> &DeviceDetails {
        &self.details
    }

    fn heap(&self) -> Option<Arc<dyn Heap>> {
        Some(self.heap.clone())
    }

    fn time(&self) -> u64 {
        weft_runtime::host_time()
    }

    fn partition(&self, _: &[u32]) -> Result<Vec<Box<dyn Device>>> {
        bail!(DevicePartitionFailed, "a GPU cannot be partitioned")
    }

    fn build(&self, module: &Arc<weft_spirv::Module>, flags: Flags) -> Result<Box<dyn DeviceProgram>> {
        self.gpu.build(module, flags)
    }

    fn create_queue(&self, domain: Domain, profiling: bool) -> Result<Box<dyn DeviceQueue>> {
        self.gpu.create_queue(domain, profiling)
    }
}
