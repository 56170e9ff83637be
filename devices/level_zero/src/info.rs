//! What a GPU says about itself in OpenCL's terms.

use crate::properties::Properties;
use crate::ze;
use opencl_sys::*;
use weft_runtime::{
    DeviceDetails, DeviceInfo, FloatSupport, HOST_ALIGNMENT, IMAGE_REQUIREMENTS, ImageLimits, RUNTIME_EXTENSIONS,
    UsmCapabilities, Version, version,
};

const ARITHMETIC: &[(u32, u64)] = &[
    (ze::DEVICE_FP_FLAG_DENORM, CL_FP_DENORM),
    (ze::DEVICE_FP_FLAG_INF_NAN, CL_FP_INF_NAN),
    (ze::DEVICE_FP_FLAG_ROUND_TO_NEAREST, CL_FP_ROUND_TO_NEAREST),
    (ze::DEVICE_FP_FLAG_ROUND_TO_ZERO, CL_FP_ROUND_TO_ZERO),
    (ze::DEVICE_FP_FLAG_ROUND_TO_INF, CL_FP_ROUND_TO_INF),
    (ze::DEVICE_FP_FLAG_FMA, CL_FP_FMA),
    (ze::DEVICE_FP_FLAG_ROUNDED_DIVIDE_SQRT, CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT),
    (ze::DEVICE_FP_FLAG_SOFT_FLOAT, CL_FP_SOFT_FLOAT),
];

const USM: &[(u32, u64)] = &[
    (ze::MEMORY_ACCESS_CAP_FLAG_RW, CL_UNIFIED_SHARED_MEMORY_ACCESS_INTEL),
    (ze::MEMORY_ACCESS_CAP_FLAG_ATOMIC, CL_UNIFIED_SHARED_MEMORY_ATOMIC_ACCESS_INTEL),
    (ze::MEMORY_ACCESS_CAP_FLAG_CONCURRENT, CL_UNIFIED_SHARED_MEMORY_CONCURRENT_ACCESS_INTEL),
    (ze::MEMORY_ACCESS_CAP_FLAG_CONCURRENT_ATOMIC, CL_UNIFIED_SHARED_MEMORY_CONCURRENT_ATOMIC_ACCESS_INTEL),
];

/// By the capabilities of host allocations, which can stand in for any SVM.
const SVM: &[(u32, u64)] = &[
    (ze::MEMORY_ACCESS_CAP_FLAG_RW, CL_DEVICE_SVM_COARSE_GRAIN_BUFFER),
    (ze::MEMORY_ACCESS_CAP_FLAG_CONCURRENT, CL_DEVICE_SVM_FINE_GRAIN_BUFFER),
    (ze::MEMORY_ACCESS_CAP_FLAG_CONCURRENT_ATOMIC, CL_DEVICE_SVM_ATOMICS),
];

fn translate(flags: u32, table: &[(u32, u64)]) -> u64 {
    table.iter().filter(|&&(flag, _)| flags & flag != 0).fold(0, |all, &(_, bit)| all | bit)
}

pub fn describe(properties: &Properties) -> DeviceInfo {
    let Properties { device, compute, access, image, formats, .. } = properties;
    let (features, extensions): (Vec<_>, _) =
        properties.offered_names().into_iter().partition(|name| name.starts_with("__"));
    let named = |names: Vec<&'static str>, version| names.into_iter().map(move |name| (name, version));
    let mut svm = translate(access.host_alloc_capabilities, SVM);
    if svm & CL_DEVICE_SVM_FINE_GRAIN_BUFFER != 0
        && access.shared_system_alloc_capabilities & ze::MEMORY_ACCESS_CAP_FLAG_CONCURRENT != 0
    {
        svm |= CL_DEVICE_SVM_FINE_GRAIN_SYSTEM;
    }
    let languages = [(1, 0), (1, 1), (1, 2), (2, 0), (3, 0)];
    DeviceInfo {
        kind: CL_DEVICE_TYPE_GPU,
        opencl_version: Version::new(3, 0),
        language_versions: languages.map(|(major, minor)| Version::new(major, minor)).into(),
        spirv_versions: (0..=properties.spirv_version().minor).map(|minor| Version::new(1, minor)).collect(),
        extensions: named(extensions, version(1, 0, 0))
            .chain(properties.has_images().then_some(IMAGE_REQUIREMENTS))
            .chain(RUNTIME_EXTENSIONS)
            .collect(),
        features: named(features, version(3, 0, 0)).collect(),
        spirv_instruction_sets: vec![c"OpenCL.std"],
        spirv_extensions: properties.spirv_extensions(),
        compute_units: (device.num_slices * device.num_subslices_per_slice * device.num_eus_per_subslice).max(1),
        max_sub_devices: 0,
        max_work_group_size: compute.max_total_group_size as usize,
        max_local_sizes: [compute.max_group_size_x, compute.max_group_size_y, compute.max_group_size_z]
            .map(|size| size as usize),
        non_uniform_work_groups: false,
        native_kernels: false,
        max_allocation: properties.max_allocation(),
        local_memory: compute.max_shared_local_memory as usize,
        base_alignment: HOST_ALIGNMENT,
        images: properties.has_images().then(|| ImageLimits {
            max_2d: [image.max_image_dims_1d.min(image.max_image_dims_2d), image.max_image_dims_2d]
                .map(|size| size as usize),
            max_3d: [image.max_image_dims_3d as usize; 3],
            max_buffer_pixels: image.max_image_buffer_size as usize,
            max_layers: image.max_image_array_slices as usize,
            pitch_alignment: 0,
            base_alignment: 0,
            readable: formats.clone(),
            writable: formats.clone(),
        }),
        svm,
        usm: UsmCapabilities {
            host: translate(access.host_alloc_capabilities, USM),
            device: translate(access.device_alloc_capabilities, USM),
            shared: translate(access.shared_single_device_alloc_capabilities, USM),
            cross_device: translate(access.shared_cross_device_alloc_capabilities, USM),
            system: translate(access.shared_system_alloc_capabilities, USM),
        },
        target: Default::default(),
    }
}

pub fn details(properties: &Properties) -> DeviceDetails {
    let Properties { device, module, image, .. } = properties;
    let float = |bits| {
        let [arithmetic, atomics] = properties.float_flags(bits);
        // The two APIs have the same bits for atomics.
        FloatSupport { arithmetic: translate(arithmetic, ARITHMETIC), atomics: atomics.into() }
    };
    let largest_plain_allocation = properties.max_allocation().min(device.max_mem_alloc_size as usize);
    DeviceDetails {
        name: format!("Weft GPU ({})", ze::text(&device.name)),
        vendor_id: device.vendor_id,
        uuid: device.uuid,
        pci_address: None,
        megahertz: device.core_clock_rate,
        timer_nanoseconds: 1_000_000_000u64.div_ceil(device.timer_resolution.max(1)) as usize,
        corrects_errors: device.flags & ze::DEVICE_PROPERTY_FLAG_ECC != 0,
        vector_bytes: 0,
        preferred_group_multiple: properties.sub_group_sizes().max().unwrap_or(1),
        sub_group_sizes: properties.sub_group_sizes().collect(),
        half: float(16),
        float: float(32),
        double: float(64),
        spirv_capabilities: properties.spirv_capabilities().collect(),
        global_memory: properties.memory,
        cache_size: properties.cache,
        has_own_local_memory: true,
        printf_buffer_size: module.printf_buffer_size as usize,
        max_parameters_size: module.max_arguments_size as usize,
        max_samplers: image.max_samplers,
        max_read_images: image.max_read_image_args,
        max_written_images: image.max_write_image_args,
        // Level Zero has no query for the rest. Constant memory is global memory there.
        cache_line_size: 64,
        max_constant_buffer_size: largest_plain_allocation,
        max_constant_arguments: 8,
        max_variable_size: 64 << 10,
        preferred_variables_size: largest_plain_allocation,
    }
}
