//! What a GPU reports of itself, which decides whether a case is skipped on it.

use std::ptr::null_mut;

use anyhow::{Result, ensure};
use cl_sys::*;

use crate::case::{Case, Launch, Step};

const CL_DEVICE_IL_VERSION: cl_device_info = 0x105B;
const CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT: cl_device_info = 0x1065;
const CL_DEVICE_OPENCL_C_FEATURES: cl_device_info = 0x106F;
const NVIDIA: u32 = 0x10de;
/// A `cl_name_version` is a 32-bit version and a name of 64 bytes.
const NAME_OFFSET: usize = 4;
const NAME_VERSION_SIZE: usize = NAME_OFFSET + 64;

pub struct Capabilities {
    /// Its extensions, its features of OpenCL C, and its versions of SPIR-V.
    names: Vec<String>,
    largest_group: usize,
    has_partial_groups: bool,
    /// Level Zero's offsets have 32 bits, and no query tells of that.
    has_long_offsets: bool,
    pub can_divide_exactly: bool,
}

impl Capabilities {
    pub fn of(device: cl_device_id) -> Result<Self> {
        let (extensions, features) =
            (query(device, CL_DEVICE_EXTENSIONS)?, query(device, CL_DEVICE_OPENCL_C_FEATURES)?);
        let features = features.chunks(NAME_VERSION_SIZE).map(|feature| &feature[NAME_OFFSET..]);
        let versions = query(device, CL_DEVICE_IL_VERSION)?;
        let names =
            features.chain([&extensions[..], &versions]).flat_map(|text| text.split(|&byte| byte == b' ' || byte == 0));
        let floats = u64::from_ne_bytes(query(device, CL_DEVICE_SINGLE_FP_CONFIG)?[..].try_into()?);
        Ok(Self {
            can_divide_exactly: floats & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT != 0,
            names: names.map(|name| String::from_utf8_lossy(name).into_owned()).collect(),
            largest_group: usize::from_ne_bytes(query(device, CL_DEVICE_MAX_WORK_GROUP_SIZE)?[..].try_into()?),
            has_partial_groups: query(device, CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT)? != CL_FALSE.to_ne_bytes(),
            has_long_offsets: query(device, CL_DEVICE_VENDOR_ID)? == NVIDIA.to_ne_bytes(),
        })
    }

    /// Why the case cannot run here.
    pub fn obstacle(&self, case: &Case) -> Option<String> {
        if let Some(name) = case.needs.iter().find(|name| !self.names.contains(name)) {
            return Some(format!("it needs {name}"));
        }
        case.steps.iter().find_map(|step| {
            let Step::Run(Launch { global, local, offset, fails, .. }) = step else { return None };
            let is_partial = global.iter().zip(local).any(|(size, local)| size % local != 0);
            let has_long_offset = offset.iter().any(|&offset| offset > u32::MAX as usize);
            let obstacles = [
                (local.iter().product::<usize>() > self.largest_group, "its work-groups are too large"),
                (is_partial && !self.has_partial_groups, "it has partial work-groups"),
                (has_long_offset && !self.has_long_offsets, "it has offsets beyond 32 bits"),
                (*fails, "it faults, which may lose the device"),
            ];
            obstacles.into_iter().find(|obstacle| obstacle.0).map(|obstacle| obstacle.1.to_owned())
        })
    }
}

fn query(device: cl_device_id, name: cl_device_info) -> Result<Vec<u8>> {
    let mut size = 0;
    // SAFETY: the first call writes only `size`, and the second that many bytes.
    unsafe {
        call!(clGetDeviceInfo(device, name, 0, null_mut(), &mut size));
        let mut answer = vec![0u8; size];
        call!(clGetDeviceInfo(device, name, size, answer.as_mut_ptr().cast(), null_mut()));
        Ok(answer)
    }
}
