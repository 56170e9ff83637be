//! What a device and its driver answer to Level Zero's queries.

use crate::gpu::Driver;
use crate::{image, ze};
use weft_runtime::{ImageFormat, Result, Version, ensure, error};

const INTEL_VENDOR_ID: u32 = 0x8086;

pub struct Properties {
    pub driver: &'static Driver,
    pub device: ze::DeviceProperties,
    pub compute: ze::DeviceComputeProperties,
    pub module: ze::DeviceModuleProperties,
    pub access: ze::DeviceMemoryAccessProperties,
    pub image: ze::DeviceImageProperties,
    /// Empty if it has no images.
    pub formats: Vec<ImageFormat>,
    /// Without them, a plain 1D image stands in for a 1D buffer image.
    pub has_buffer_images: bool,
    float_atomics: ze::FloatAtomicExtProperties,
    pub memory: usize,
    pub cache: usize,
    /// The ordinal of the engines that run kernels.
    pub queue_group: u32,
    pub max_fill_pattern: usize,
}

impl Properties {
    pub fn query(driver: &'static Driver, handle: ze::Device) -> Result<Self> {
        // SAFETY: the handle is the driver's, `list` gives room for `count` items, and the chained structure outlives
        // its call.
        unsafe {
            let device = ze::get(|device| ze::zeDeviceGetProperties(handle, device))?;
            let name = ze::text(&device.name);
            ensure!(device.r#type == ze::DEVICE_TYPE_GPU, DeviceNotFound, "{name} is not a GPU");

            let (mut module, mut float_atomics) = <(ze::DeviceModuleProperties, _)>::default();
            if driver.extensions.iter().any(|name| name == ze::FLOAT_ATOMICS_EXT_NAME) {
                module.p_next = &raw mut float_atomics as usize;
            }
            ze::zeDeviceGetModuleProperties(handle, &mut module)?;
            ensure!(module.spirv_version_supported >> 16 == 1, DeviceNotFound, "{name} does not take SPIR-V");

            let groups = ze::list(|count, groups| ze::zeDeviceGetCommandQueueGroupProperties(handle, count, groups))?;
            let needed = ze::COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COMPUTE | ze::COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COPY;
            let queue_group = groups.iter().position(|group| group.flags & needed == needed);
            let queue_group = queue_group.ok_or_else(|| error!(DeviceNotFound, "{name} cannot run kernels"))?;

            let memories = ze::list(|count, memories| ze::zeDeviceGetMemoryProperties(handle, count, memories))?;
            let caches = ze::list(|count, caches| ze::zeDeviceGetCacheProperties(handle, count, caches))?;
            let mut image = ze::get(|image| ze::zeDeviceGetImageProperties(handle, image))?;
            let has_images = image.max_image_dims_2d > 0 && image.max_samplers > 0;
            let has_buffer_images =
                has_images && image.max_image_buffer_size > 0 && image::has_buffer_images(driver.context, handle);
            if !has_buffer_images {
                image.max_image_buffer_size = image.max_image_dims_1d.into();
            }
            Ok(Self {
                driver,
                device,
                compute: ze::get(|compute| ze::zeDeviceGetComputeProperties(handle, compute))?,
                module,
                access: ze::get(|access| ze::zeDeviceGetMemoryAccessProperties(handle, access))?,
                image,
                formats: if has_images { image::supported_formats(handle) } else { Vec::new() },
                has_buffer_images,
                float_atomics,
                memory: memories.iter().map(|memory| memory.total_size as usize).sum(),
                cache: caches.iter().map(|cache| cache.cache_size).max().unwrap_or(0),
                queue_group: queue_group as u32,
                max_fill_pattern: groups[queue_group].max_memory_fill_pattern_size,
            })
        }
    }

    pub fn has_extension(&self, name: &str) -> bool {
        self.driver.extensions.iter().any(|own| own == name)
    }

    pub fn is_intels(&self) -> bool {
        self.device.vendor_id == INTEL_VENDOR_ID
    }

    pub fn has_module_flag(&self, flag: u32) -> bool {
        self.module.flags & flag != 0
    }

    pub fn has_images(&self) -> bool {
        !self.formats.is_empty()
    }

    /// The highest that both the device and Weft's reader take.
    pub fn spirv_version(&self) -> Version {
        Version::new(1, (self.module.spirv_version_supported & 0xffff).min(5) as u8)
    }

    pub fn sub_group_sizes(&self) -> impl Iterator<Item = u32> {
        self.compute.sub_group_sizes.into_iter().take(self.compute.num_sub_group_sizes as usize)
    }

    /// The flags of the float type with this many bits, for arithmetic and for atomics. Both are zero without it.
    pub fn float_flags(&self, bits: u32) -> [u32; 2] {
        let (module, atomics) = (&self.module, &self.float_atomics);
        match bits {
            16 if self.has_module_flag(ze::DEVICE_MODULE_FLAG_FP16) => [module.fp16_flags, atomics.fp16_flags],
            32 => [module.fp32_flags, atomics.fp32_flags],
            64 if self.has_module_flag(ze::DEVICE_MODULE_FLAG_FP64) => {
                let has_atomics = self.has_module_flag(ze::DEVICE_MODULE_FLAG_INT64_ATOMICS);
                [module.fp64_flags, if has_atomics { atomics.fp64_flags } else { 0 }]
            }
            _ => [0; 2],
        }
    }

    pub fn max_allocation(&self) -> usize {
        match self.has_extension(ze::RELAXED_ALLOCATION_LIMITS_EXP_NAME) {
            true => self.memory,
            false => self.memory.min(self.device.max_mem_alloc_size as usize),
        }
    }
}
