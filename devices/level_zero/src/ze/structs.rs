//! Structures. One that names its type starts with `stype` and `p_next`, and its default has that type set.

use super::*;
use std::ffi::c_char;
use std::mem::offset_of;

pub struct StructLayout {
    pub name: &'static str,
    pub size: usize,
    pub stype: Option<u32>,
    /// With their offsets and sizes.
    pub fields: &'static [(&'static str, usize, usize)],
}

macro_rules! structs {
    ($($name:ident $(= $stype:ident)? { $($field:ident: $type:ty),* $(,)? })*) => {
        $(
            #[derive(Clone, Copy)]
            #[repr(C)]
            pub struct $name {
                $(#[doc = stringify!($stype)] pub stype: u32, pub p_next: usize,)?
                $(pub $field: $type,)*
            }

            impl Default for $name {
                fn default() -> Self {
                    // SAFETY: zero suits every field, as they are all numbers and pointers.
                    Self { $(stype: $stype,)? ..unsafe { std::mem::zeroed() } }
                }
            }
        )*

        pub const STRUCTS: &[StructLayout] = &[$(StructLayout {
            name: stringify!($name),
            size: size_of::<$name>(),
            stype: [$(Some($stype),)? None][0],
            fields: &[$((stringify!($field), offset_of!($name, $field), size_of::<$type>())),*],
        }),*];
    };
}

structs! {
    InitDriverTypeDesc = STRUCTURE_TYPE_INIT_DRIVER_TYPE_DESC { flags: u32 }
    DriverProperties = STRUCTURE_TYPE_DRIVER_PROPERTIES { uuid: [u8; 16], driver_version: u32 }
    DriverExtensionProperties { name: [u8; 256], version: u32 }
    DeviceProperties = STRUCTURE_TYPE_DEVICE_PROPERTIES_1_2 {
        r#type: u32, vendor_id: u32, device_id: u32, flags: u32, subdevice_id: u32, core_clock_rate: u32,
        max_mem_alloc_size: u64, max_hardware_contexts: u32, max_command_queue_priority: u32, num_threads_per_eu: u32,
        physical_eu_simd_width: u32, num_eus_per_subslice: u32, num_subslices_per_slice: u32, num_slices: u32,
        timer_resolution: u64, timestamp_valid_bits: u32, kernel_timestamp_valid_bits: u32, uuid: [u8; 16],
        name: [u8; 256],
    }
    DeviceComputeProperties = STRUCTURE_TYPE_DEVICE_COMPUTE_PROPERTIES {
        max_total_group_size: u32, max_group_size_x: u32, max_group_size_y: u32, max_group_size_z: u32,
        max_group_count_x: u32, max_group_count_y: u32, max_group_count_z: u32, max_shared_local_memory: u32,
        num_sub_group_sizes: u32, sub_group_sizes: [u32; 8],
    }
    DeviceModuleProperties = STRUCTURE_TYPE_DEVICE_MODULE_PROPERTIES {
        spirv_version_supported: u32, flags: u32, fp16_flags: u32, fp32_flags: u32, fp64_flags: u32,
        max_arguments_size: u32, printf_buffer_size: u32, native_kernel_supported: [u8; 16],
    }
    FloatAtomicExtProperties = STRUCTURE_TYPE_FLOAT_ATOMIC_EXT_PROPERTIES {
        fp16_flags: u32, fp32_flags: u32, fp64_flags: u32,
    }
    CommandQueueGroupProperties = STRUCTURE_TYPE_COMMAND_QUEUE_GROUP_PROPERTIES {
        flags: u32, max_memory_fill_pattern_size: usize, num_queues: u32,
    }
    DeviceMemoryProperties = STRUCTURE_TYPE_DEVICE_MEMORY_PROPERTIES {
        flags: u32, max_clock_rate: u32, max_bus_width: u32, total_size: u64, name: [u8; 256],
    }
    DeviceMemoryAccessProperties = STRUCTURE_TYPE_DEVICE_MEMORY_ACCESS_PROPERTIES {
        host_alloc_capabilities: u32, device_alloc_capabilities: u32, shared_single_device_alloc_capabilities: u32,
        shared_cross_device_alloc_capabilities: u32, shared_system_alloc_capabilities: u32,
    }
    DeviceCacheProperties = STRUCTURE_TYPE_DEVICE_CACHE_PROPERTIES { flags: u32, cache_size: usize }
    DeviceImageProperties = STRUCTURE_TYPE_DEVICE_IMAGE_PROPERTIES {
        max_image_dims_1d: u32, max_image_dims_2d: u32, max_image_dims_3d: u32, max_image_buffer_size: u64,
        max_image_array_slices: u32, max_samplers: u32, max_read_image_args: u32, max_write_image_args: u32,
    }

    ContextDesc = STRUCTURE_TYPE_CONTEXT_DESC { flags: u32 }
    CommandQueueDesc = STRUCTURE_TYPE_COMMAND_QUEUE_DESC {
        ordinal: u32, index: u32, flags: u32, mode: u32, priority: u32,
    }
    CommandListDesc = STRUCTURE_TYPE_COMMAND_LIST_DESC { command_queue_group_ordinal: u32, flags: u32 }
    FenceDesc = STRUCTURE_TYPE_FENCE_DESC { flags: u32 }
    EventPoolDesc = STRUCTURE_TYPE_EVENT_POOL_DESC { flags: u32, count: u32 }
    EventDesc = STRUCTURE_TYPE_EVENT_DESC { index: u32, signal: u32, wait: u32 }
    KernelTimestampData { kernel_start: u64, kernel_end: u64 }
    KernelTimestampResult { global: KernelTimestampData, context: KernelTimestampData }

    DeviceMemAllocDesc = STRUCTURE_TYPE_DEVICE_MEM_ALLOC_DESC { flags: u32, ordinal: u32 }
    HostMemAllocDesc = STRUCTURE_TYPE_HOST_MEM_ALLOC_DESC { flags: u32 }
    RelaxedAllocationLimitsExpDesc = STRUCTURE_TYPE_RELAXED_ALLOCATION_LIMITS_EXP_DESC { flags: u32 }
    MemoryAllocationProperties = STRUCTURE_TYPE_MEMORY_ALLOCATION_PROPERTIES { r#type: u32, id: u64, page_size: u64 }
    CopyRegion { origin_x: u32, origin_y: u32, origin_z: u32, width: u32, height: u32, depth: u32 }

    ImageFormat { layout: u32, r#type: u32, x: u32, y: u32, z: u32, w: u32 }
    ImageDesc = STRUCTURE_TYPE_IMAGE_DESC {
        flags: u32, r#type: u32, format: ImageFormat, width: u64, height: u32, depth: u32, array_levels: u32,
        mip_levels: u32,
    }
    ImageProperties = STRUCTURE_TYPE_IMAGE_PROPERTIES { sampler_filter_flags: u32 }
    ImageRegion { origin_x: u32, origin_y: u32, origin_z: u32, width: u32, height: u32, depth: u32 }
    SamplerDesc = STRUCTURE_TYPE_SAMPLER_DESC { address_mode: u32, filter_mode: u32, is_normalized: u8 }

    ModuleDesc = STRUCTURE_TYPE_MODULE_DESC {
        format: u32, input_size: usize, p_input_module: *const u8, p_build_flags: *const c_char, p_constants: usize,
    }
    ModuleProperties = STRUCTURE_TYPE_MODULE_PROPERTIES { flags: u32 }
    KernelDesc = STRUCTURE_TYPE_KERNEL_DESC { flags: u32, p_kernel_name: *const c_char }
    KernelProperties = STRUCTURE_TYPE_KERNEL_PROPERTIES {
        num_kernel_args: u32, required_group_size_x: u32, required_group_size_y: u32, required_group_size_z: u32,
        required_num_sub_groups: u32, required_subgroup_size: u32, max_subgroup_size: u32, max_num_subgroups: u32,
        local_mem_size: u32, private_mem_size: u32, spill_mem_size: u32, uuid: [u8; 32],
    }
    GroupCount { group_count_x: u32, group_count_y: u32, group_count_z: u32 }
}
