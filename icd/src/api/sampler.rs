//! Samplers.

use super::prelude::*;

fn create(
    context: Handle<Context>,
    [normalized, addressing, filter]: [u64; 3],
    given: Vec<u64>,
) -> Result<Arc<Sampler>> {
    let context = context.get()?;
    ensure!(normalized <= 1, InvalidValue, "normalized coordinates are {normalized}, which is not a cl_bool");
    let narrow = |value| u32::try_from(value).unwrap_or(u32::MAX);
    let mode = SamplerMode { normalized: normalized == 1, addressing: narrow(addressing), filter: narrow(filter) };
    Sampler::new(&context, mode, given)
}

pub fn clCreateSampler(
    context: Handle<Context>,
    normalized: u32,
    addressing: u32,
    filter: u32,
) -> Result<Arc<Sampler>> {
    create(context, [normalized, addressing, filter].map(u64::from), Vec::new())
}

pub fn clCreateSamplerWithProperties(context: Handle<Context>, properties: In<u64>) -> Result<Arc<Sampler>> {
    let defaults = [
        (CL_SAMPLER_NORMALIZED_COORDS, CL_TRUE),
        (CL_SAMPLER_ADDRESSING_MODE, CL_ADDRESS_CLAMP),
        (CL_SAMPLER_FILTER_MODE, CL_FILTER_NEAREST),
    ];
    let properties = Properties::new(properties, &defaults.map(|(name, _)| name.into()), Code::InvalidValue)?;
    let values = defaults.map(|(name, default)| properties.get(name.into()).unwrap_or(default.into()));
    create(context, values, properties.to_vec())
}

pub fn clRetainSampler(sampler: Handle<Sampler>) -> Result {
    sampler.retain()
}

pub fn clReleaseSampler(sampler: Handle<Sampler>) -> Result {
    sampler.release()
}

pub fn clGetSamplerInfo(handle: Handle<Sampler>, name: cl_sampler_info, reply: Reply) -> Result {
    let sampler = handle.get()?;
    reply.give(match name {
        CL_SAMPLER_REFERENCE_COUNT => handle.count()?.into(),
        CL_SAMPLER_CONTEXT => Handle::of(&sampler.context).into(),
        CL_SAMPLER_NORMALIZED_COORDS => sampler.mode.normalized.into(),
        CL_SAMPLER_ADDRESSING_MODE => sampler.mode.addressing.into(),
        CL_SAMPLER_FILTER_MODE => sampler.mode.filter.into(),
        CL_SAMPLER_PROPERTIES => sampler.properties[..].into(),
        _ => return Reply::unknown(name),
    })
}
