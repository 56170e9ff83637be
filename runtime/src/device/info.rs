//! A device's description of itself.

use crate::{ImageFormat, Named, version};
use opencl_sys as cl;
use std::ffi::CStr;
use std::sync::OnceLock;
use weft_frontend::{Target, Version};

/// The extensions that the runtime provides on any device.
pub const RUNTIME_EXTENSIONS: [Named; 13] = [
    ("cl_khr_create_command_queue", version(1, 0, 0)),
    ("cl_khr_extended_versioning", version(1, 0, 0)),
    ("cl_khr_icd", version(2, 0, 0)),
    ("cl_khr_il_program", version(1, 0, 0)),
    ("cl_khr_semaphore", version(1, 0, 0)),
    ("cl_khr_spirv_queries", version(1, 0, 0)),
    ("cl_khr_suggested_local_work_size", version(1, 0, 0)),
    ("cl_khr_command_buffer", version(0, 9, 8)),
    ("cl_khr_command_buffer_multi_device", version(0, 9, 2)),
    ("cl_khr_command_buffer_mutable_dispatch", version(0, 9, 5)),
    ("cl_ext_buffer_device_address", version(1, 0, 2)),
    ("cl_ext_immutable_memory_objects", version(1, 0, 0)),
    ("cl_intel_unified_shared_memory", version(1, 1, 0)),
];

/// The one that it provides on any device with images.
pub const IMAGE_REQUIREMENTS: Named = ("cl_ext_image_requirements_info", version(0, 5, 0));

/// What the runtime checks commands against. What it only reports is in [`crate::DeviceDetails`].
#[derive(Debug)]
pub struct DeviceInfo {
    pub kind: cl::cl_device_type,
    pub opencl_version: Version,
    pub language_versions: Vec<Version>,
    /// Ascending.
    pub spirv_versions: Vec<Version>,
    pub extensions: Vec<Named>,
    /// OpenCL C's feature macros.
    pub features: Vec<Named>,
    pub spirv_instruction_sets: Vec<&'static CStr>,
    pub spirv_extensions: Vec<&'static CStr>,
    pub compute_units: u32,
    /// Zero if the device cannot be partitioned.
    pub max_sub_devices: u32,
    pub max_work_group_size: usize,
    pub max_local_sizes: [usize; 3],
    pub non_uniform_work_groups: bool,
    pub native_kernels: bool,
    pub max_allocation: usize,
    pub local_memory: usize,
    /// In bytes, for sub-buffers' offsets.
    pub base_alignment: usize,
    pub images: Option<ImageLimits>,
    pub svm: cl::cl_device_svm_capabilities,
    pub usm: UsmCapabilities,
    /// Left empty by the driver.
    pub target: OnceLock<Target>,
}

#[derive(Clone, Debug, Default)]
pub struct ImageLimits {
    pub max_2d: [usize; 2],
    pub max_3d: [usize; 3],
    pub max_buffer_pixels: usize,
    pub max_layers: usize,
    /// In pixels, for the rows of an image made from a buffer.
    pub pitch_alignment: u32,
    /// In pixels, for the host pointer of such a buffer.
    pub base_alignment: u32,
    pub readable: Vec<ImageFormat>,
    pub writable: Vec<ImageFormat>,
}

/// The access bits of `cl_intel_unified_shared_memory`, by kind of allocation.
#[derive(Clone, Copy, Debug, Default)]
pub struct UsmCapabilities {
    pub host: u64,
    pub device: u64,
    pub shared: u64,
    pub cross_device: u64,
    pub system: u64,
}

impl DeviceInfo {
    pub fn has_extension(&self, name: &str) -> bool {
        self.extensions.iter().any(|&(offered, _)| offered == name)
    }

    pub fn has_feature(&self, name: &str) -> bool {
        self.features.iter().any(|&(offered, _)| offered == name)
    }

    /// Whether kernels can follow any pointer of the host's.
    pub fn reaches_system_memory(&self) -> bool {
        self.svm & cl::CL_DEVICE_SVM_FINE_GRAIN_SYSTEM != 0 || self.usm.system != 0
    }

    /// The device as the front end sees it.
    pub fn target(&self) -> &Target {
        let names = |list: &[Named]| -> Vec<String> { list.iter().map(|&(name, _)| name.to_owned()).collect() };
        // The conformance tests do not know this extension, and fail a device that lists it. Kernels get it all the same.
        let has_uniform_arithmetic = self.spirv_extensions.contains(&c"SPV_KHR_uniform_group_instructions");
        let unlisted = has_uniform_arithmetic.then(|| "cl_khr_work_group_uniform_arithmetic".to_owned());
        self.target.get_or_init(|| Target {
            opencl_version: self.opencl_version,
            language_versions: self.language_versions.clone(),
            extensions: names(&self.extensions).into_iter().chain(unlisted).collect(),
            features: names(&self.features),
        })
    }
}
