//! Samplers.

use crate::{Context, Header, Result, ensure, object};
use opencl_sys as cl;
use std::sync::Arc;

pub struct Sampler {
    header: Header,
    pub context: Arc<Context>,
    pub mode: SamplerMode,
    /// As the application gave them.
    pub properties: Vec<u64>,
}

object!(Sampler, "sampler", InvalidSampler);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SamplerMode {
    pub normalized: bool,
    pub addressing: cl::cl_addressing_mode,
    pub filter: cl::cl_filter_mode,
}

impl Sampler {
    pub fn new(context: &Arc<Context>, mode: SamplerMode, properties: Vec<u64>) -> Result<Arc<Self>> {
        let SamplerMode { addressing, filter, .. } = mode;
        ensure!(context.any_device(|info| info.images.is_some()), InvalidOperation, "no device supports images");
        let known = (cl::CL_ADDRESS_NONE..=cl::CL_ADDRESS_MIRRORED_REPEAT).contains(&addressing);
        ensure!(known, InvalidValue, "{addressing:#x} is not an addressing mode");
        let known = matches!(filter, cl::CL_FILTER_NEAREST | cl::CL_FILTER_LINEAR);
        ensure!(known, InvalidValue, "{filter:#x} is not a filter mode");
        Ok(Arc::new(Self { header: Header::new::<Self>(), context: context.clone(), mode, properties }))
    }
}
