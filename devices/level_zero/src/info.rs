//! What a GPU says about itself in OpenCL's terms.

use crate::properties::Properties;
use crate::ze;
use opencl_sys::*;
use weft_runtime::{
    Answer, DeviceInfo, HOST_ALIGNMENT, ImageLimits, RUNTIME_EXTENSIONS, UsmCapabilities, Version, version,
};

/// The queries of `cl_ext_float_atomics`, which `opencl-sys` lacks.
const SINGLE_FP_ATOMIC_CAPABILITIES: cl_device_info = 0x4231;
const DOUBLE_FP_ATOMIC_CAPABILITIES: cl_device_info = 0x4232;
const HALF_FP_ATOMIC_CAPABILITIES: cl_device_info = 0x4233;

const ATOMICS: u64 = CL_DEVICE_ATOMIC_ORDER_RELAXED
    | CL_DEVICE_ATOMIC_ORDER_ACQ_REL
    | CL_DEVICE_ATOMIC_ORDER_SEQ_CST
    | CL_DEVICE_ATOMIC_SCOPE_WORK_GROUP
    | CL_DEVICE_ATOMIC_SCOPE_DEVICE
    | CL_DEVICE_ATOMIC_SCOPE_ALL_DEVICES;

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
        extensions: named(extensions, version(1, 0, 0)).chain(RUNTIME_EXTENSIONS).collect(),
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

pub fn answer(properties: &Properties, query: cl_device_info) -> Option<Answer> {
    let Properties { device, compute, module, image, .. } = properties;
    let arithmetic = |bits| translate(properties.float_flags(bits)[0], ARITHMETIC);
    // The two APIs have the same bits for these.
    let atomics = |bits| u64::from(properties.float_flags(bits)[1]).into();
    let with_images = |count: u32| if properties.has_images() { count } else { 0 }.into();
    let smallest_sub_group = properties.sub_group_sizes().min().unwrap_or(1).max(1);
    Some(match query {
        CL_DEVICE_NAME => format!("Weft GPU ({})", ze::text(&device.name)).into(),
        CL_DEVICE_VENDOR => "Weft".into(),
        CL_DEVICE_VENDOR_ID => device.vendor_id.into(),
        CL_DEVICE_UUID => device.uuid[..].into(),
        CL_DRIVER_UUID => properties.driver.identity.uuid[..].into(),
        CL_DEVICE_LUID => 0u64.into(),
        CL_DEVICE_NODE_MASK => 0u32.into(),
        CL_DEVICE_LUID_VALID | CL_DEVICE_SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS => false.into(),
        CL_DEVICE_ERROR_CORRECTION_SUPPORT => (device.flags & ze::DEVICE_PROPERTY_FLAG_ECC != 0).into(),
        CL_DEVICE_GENERIC_ADDRESS_SPACE_SUPPORT | CL_DEVICE_WORK_GROUP_COLLECTIVE_FUNCTIONS_SUPPORT => true.into(),
        // No certified version, in the required form.
        CL_DEVICE_LATEST_CONFORMANCE_VERSION_PASSED => "v0000-01-01-00".into(),
        CL_DEVICE_MAX_CLOCK_FREQUENCY => device.core_clock_rate.into(),
        CL_DEVICE_PROFILING_TIMER_RESOLUTION => 1_000_000_000u64.div_ceil(device.timer_resolution.max(1)).into(),

        CL_DEVICE_PREFERRED_VECTOR_WIDTH_HALF | CL_DEVICE_NATIVE_VECTOR_WIDTH_HALF => (arithmetic(16) != 0).into(),
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_DOUBLE | CL_DEVICE_NATIVE_VECTOR_WIDTH_DOUBLE => (arithmetic(64) != 0).into(),
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_CHAR..=CL_DEVICE_PREFERRED_VECTOR_WIDTH_FLOAT
        | CL_DEVICE_NATIVE_VECTOR_WIDTH_CHAR..=CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT => 1u32.into(),
        CL_DEVICE_PREFERRED_WORK_GROUP_SIZE_MULTIPLE => {
            (properties.sub_group_sizes().max().unwrap_or(1) as usize).into()
        }
        CL_DEVICE_MAX_NUM_SUB_GROUPS => (compute.max_total_group_size / smallest_sub_group).into(),
        CL_DEVICE_SUB_GROUP_SIZES_INTEL => Answer::list(properties.sub_group_sizes().map(|size| size as usize)),

        CL_DEVICE_SINGLE_FP_CONFIG => arithmetic(32).into(),
        CL_DEVICE_DOUBLE_FP_CONFIG => (arithmetic(64) & !CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT).into(),
        CL_DEVICE_HALF_FP_CONFIG => (arithmetic(16) & !CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT).into(),
        SINGLE_FP_ATOMIC_CAPABILITIES => atomics(32),
        DOUBLE_FP_ATOMIC_CAPABILITIES => atomics(64),
        HALF_FP_ATOMIC_CAPABILITIES => atomics(16),
        CL_DEVICE_ATOMIC_MEMORY_CAPABILITIES => ATOMICS.into(),
        CL_DEVICE_ATOMIC_FENCE_CAPABILITIES => (ATOMICS | CL_DEVICE_ATOMIC_SCOPE_WORK_ITEM).into(),
        CL_DEVICE_PREFERRED_PLATFORM_ATOMIC_ALIGNMENT..=CL_DEVICE_PREFERRED_LOCAL_ATOMIC_ALIGNMENT => 0u32.into(),
        CL_DEVICE_SPIRV_CAPABILITIES => Answer::list(properties.spirv_capabilities().map(|each| each as u32)),

        CL_DEVICE_GLOBAL_MEM_SIZE => properties.memory.into(),
        CL_DEVICE_GLOBAL_MEM_CACHE_TYPE => if properties.cache > 0 { CL_READ_WRITE_CACHE } else { CL_NONE }.into(),
        CL_DEVICE_GLOBAL_MEM_CACHE_SIZE => properties.cache.into(),
        CL_DEVICE_LOCAL_MEM_TYPE => CL_LOCAL.into(),
        CL_DEVICE_PRINTF_BUFFER_SIZE => (module.printf_buffer_size as usize).into(),
        CL_DEVICE_MAX_PARAMETER_SIZE => (module.max_arguments_size as usize).into(),
        CL_DEVICE_MAX_SAMPLERS => with_images(image.max_samplers),
        CL_DEVICE_MAX_READ_IMAGE_ARGS => with_images(image.max_read_image_args),
        CL_DEVICE_MAX_WRITE_IMAGE_ARGS | CL_DEVICE_MAX_READ_WRITE_IMAGE_ARGS => with_images(image.max_write_image_args),
        // Level Zero has no query for the rest. Constant memory is global memory there.
        CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE | CL_DEVICE_GLOBAL_VARIABLE_PREFERRED_TOTAL_SIZE => {
            properties.max_allocation().min(device.max_mem_alloc_size as usize).into()
        }
        CL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE => (64usize << 10).into(),
        CL_DEVICE_MAX_CONSTANT_ARGS => 8u32.into(),
        CL_DEVICE_GLOBAL_MEM_CACHELINE_SIZE => 64u32.into(),
        _ => return None,
    })
}
