//! What the CPU device says about itself.

use opencl_sys::*;
use std::ffi::CStr;
use weft_jit::{Isa, MAX_GROUP_SIZE, SUB_GROUP_SIZES, builtins};
use weft_runtime::{
    DeviceDetails, DeviceInfo, FloatSupport, HOST_ALIGNMENT, IMAGE_REQUIREMENTS, ImageFormat, ImageLimits, Named,
    RUNTIME_EXTENSIONS, UsmCapabilities, Version, version,
};
use weft_spirv::Capability;

/// The extensions at version 1.0.0.
const EXTENSIONS: &str = "
    cl_khr_3d_image_writes cl_khr_byte_addressable_store cl_khr_depth_images cl_khr_device_enqueue_local_arg_types
    cl_khr_device_uuid cl_khr_expect_assume
    cl_khr_extended_bit_ops cl_khr_fp16 cl_khr_fp64 cl_khr_global_int32_base_atomics
    cl_khr_global_int32_extended_atomics cl_khr_image2d_from_buffer cl_khr_int64_base_atomics
    cl_khr_int64_extended_atomics cl_khr_local_int32_base_atomics cl_khr_local_int32_extended_atomics
    cl_khr_spirv_linkonce_odr cl_khr_spirv_no_integer_wrap_decoration cl_khr_subgroup_ballot
    cl_khr_subgroup_clustered_reduce cl_khr_subgroup_extended_types cl_khr_subgroup_non_uniform_arithmetic
    cl_khr_subgroup_non_uniform_vote cl_khr_subgroup_rotate cl_khr_subgroup_shuffle cl_khr_subgroup_shuffle_relative
    cl_ext_float_atomics cl_intel_required_subgroup_size cl_intel_spirv_subgroups cl_intel_subgroups
    cl_intel_subgroups_char cl_intel_subgroups_long cl_intel_subgroup_local_block_io cl_intel_bfloat16_conversions
    cl_khr_extended_async_copies cl_khr_kernel_clock";

const OTHER_EXTENSIONS: [Named; 2] =
    [("cl_intel_subgroups_short", version(1, 1, 0)), ("cl_khr_integer_dot_product", version(2, 0, 0))];

const FEATURES: &str = "
    __opencl_c_3d_image_writes __opencl_c_atomic_order_acq_rel __opencl_c_atomic_order_seq_cst
    __opencl_c_atomic_scope_all_devices __opencl_c_atomic_scope_device __opencl_c_fp64 __opencl_c_generic_address_space
    __opencl_c_device_enqueue
    __opencl_c_images __opencl_c_int64 __opencl_c_integer_dot_product_input_4x8bit
    __opencl_c_integer_dot_product_input_4x8bit_packed __opencl_c_program_scope_global_variables
    __opencl_c_read_write_images __opencl_c_subgroups __opencl_c_work_group_collective_functions
    __opencl_c_ext_fp16_global_atomic_add __opencl_c_ext_fp16_global_atomic_load_store
    __opencl_c_ext_fp16_global_atomic_min_max __opencl_c_ext_fp16_local_atomic_add
    __opencl_c_ext_fp16_local_atomic_load_store __opencl_c_ext_fp16_local_atomic_min_max
    __opencl_c_ext_fp32_global_atomic_add __opencl_c_ext_fp32_global_atomic_min_max
    __opencl_c_ext_fp32_local_atomic_add __opencl_c_ext_fp32_local_atomic_min_max
    __opencl_c_ext_fp64_global_atomic_add __opencl_c_ext_fp64_global_atomic_min_max
    __opencl_c_ext_fp64_local_atomic_add __opencl_c_ext_fp64_local_atomic_min_max __opencl_c_pipes
    __opencl_c_kernel_clock_scope_device __opencl_c_kernel_clock_scope_sub_group
    __opencl_c_kernel_clock_scope_work_group";

const SPIRV_EXTENSIONS: &[&CStr] = &[
    c"SPV_EXT_shader_atomic_float16_add",
    c"SPV_EXT_shader_atomic_float_add",
    c"SPV_EXT_shader_atomic_float_min_max",
    c"SPV_INTEL_bfloat16_conversion",
    c"SPV_INTEL_function_pointers",
    c"SPV_INTEL_subgroups",
    c"SPV_KHR_bit_instructions",
    c"SPV_KHR_expect_assume",
    c"SPV_KHR_integer_dot_product",
    c"SPV_KHR_linkonce_odr",
    c"SPV_KHR_no_integer_wrap_decoration",
    c"SPV_KHR_shader_clock",
    c"SPV_KHR_subgroup_rotate",
    c"SPV_KHR_uniform_group_instructions",
];

#[rustfmt::skip]
const SPIRV_CAPABILITIES: &[Capability] = {
    use Capability::*;
    &[
        Addresses, Linkage, Kernel, Vector16, Float16Buffer, Float16, Float64, Int8, Int16, Int64, Int64Atomics,
        GenericPointer, ImageBasic, ImageReadWrite, LiteralSampler, Sampled1D, Image1D, SampledBuffer, ImageBuffer,
        DeviceEnqueue,
        Groups, SubgroupDispatch, GroupNonUniform, GroupNonUniformVote, GroupNonUniformArithmetic,
        GroupNonUniformBallot, GroupNonUniformShuffle, GroupNonUniformShuffleRelative, GroupNonUniformClustered,
        GroupNonUniformRotateKHR, GroupUniformArithmeticKHR, BitInstructions, ExpectAssumeKHR, DotProduct,
        DotProductInput4x8Bit, DotProductInput4x8BitPacked, AtomicFloat16AddEXT, AtomicFloat32AddEXT,
        AtomicFloat64AddEXT, AtomicFloat16MinMaxEXT, AtomicFloat32MinMaxEXT, AtomicFloat64MinMaxEXT,
        SubgroupShuffleINTEL, SubgroupBufferBlockIOINTEL, SubgroupImageBlockIOINTEL, Pipes, ShaderClockKHR,
        UniformDecoration, BFloat16ConversionINTEL, FunctionPointersINTEL, IndirectReferencesINTEL,
    ]
};

pub const LOCAL_MEMORY: usize = 256 << 10;

/// Load and store, add, and min and max, in global and in local memory.
const ALL_FLOAT_ATOMICS: u64 = 0b111 | 0b111 << 16;

const IEEE_754: u64 =
    CL_FP_DENORM | CL_FP_INF_NAN | CL_FP_ROUND_TO_NEAREST | CL_FP_ROUND_TO_ZERO | CL_FP_ROUND_TO_INF | CL_FP_FMA;

const ALL_USM: u64 = CL_UNIFIED_SHARED_MEMORY_ACCESS_INTEL
    | CL_UNIFIED_SHARED_MEMORY_ATOMIC_ACCESS_INTEL
    | CL_UNIFIED_SHARED_MEMORY_CONCURRENT_ACCESS_INTEL
    | CL_UNIFIED_SHARED_MEMORY_CONCURRENT_ATOMIC_ACCESS_INTEL;

/// What a device with [`image_limits`] gets for keeping its images in linear memory.
pub const LINEAR_IMAGE_EXTENSIONS: [Named; 2] = [("cl_ext_image_from_buffer", version(1, 0, 0)), IMAGE_REQUIREMENTS];

/// Those of the built-in library, which samples images in linear memory.
pub fn image_limits() -> ImageLimits {
    let formats =
        builtins::image_formats().filter_map(|format| ImageFormat::new(format.order, format.channel_type).ok());
    let readable: Vec<_> = formats.collect();
    // Writing sRGB is an extension of its own.
    let writable = readable.iter().copied().filter(|format| ![CL_sRGBA, CL_sBGRA].contains(&format.order())).collect();
    ImageLimits {
        max_2d: [16384; 2],
        max_3d: [2048; 3],
        max_buffer_pixels: 1 << 26,
        max_layers: 2048,
        pitch_alignment: 1,
        base_alignment: 1,
        readable,
        writable,
    }
}

pub fn describe(compute_units: u32) -> DeviceInfo {
    let named = |names: &'static str, version| names.split_whitespace().map(move |name| (name, version));
    let languages = [(1, 0), (1, 1), (1, 2), (2, 0), (3, 0), (3, 1)];
    DeviceInfo {
        kind: CL_DEVICE_TYPE_CPU,
        opencl_version: Version::new(3, 1),
        language_versions: languages.map(|(major, minor)| Version::new(major, minor)).into(),
        spirv_versions: (0..=6).map(|minor| Version::new(1, minor)).collect(),
        extensions: named(EXTENSIONS, version(1, 0, 0))
            .chain(OTHER_EXTENSIONS)
            .chain(LINEAR_IMAGE_EXTENSIONS)
            .chain(RUNTIME_EXTENSIONS)
            .collect(),
        features: named(FEATURES, version(3, 0, 0)).collect(),
        spirv_instruction_sets: vec![c"OpenCL.std"],
        spirv_extensions: SPIRV_EXTENSIONS.into(),
        compute_units,
        max_sub_devices: if compute_units > 1 { compute_units } else { 0 },
        max_work_group_size: MAX_GROUP_SIZE,
        max_local_sizes: [MAX_GROUP_SIZE; 3],
        non_uniform_work_groups: true,
        native_kernels: true,
        max_allocation: weft_os::memory_size() >> 21 << 20,
        local_memory: LOCAL_MEMORY,
        base_alignment: HOST_ALIGNMENT,
        images: Some(image_limits()),
        svm: CL_DEVICE_SVM_COARSE_GRAIN_BUFFER
            | CL_DEVICE_SVM_FINE_GRAIN_BUFFER
            | CL_DEVICE_SVM_FINE_GRAIN_SYSTEM
            | CL_DEVICE_SVM_ATOMICS,
        usm: UsmCapabilities {
            host: ALL_USM,
            device: ALL_USM,
            shared: ALL_USM,
            cross_device: ALL_USM,
            system: ALL_USM,
        },
        target: Default::default(),
    }
}

pub fn details() -> DeviceDetails {
    // An unknown `WEFT_ISA` is reported by the first build.
    let isa = Isa::selected().ok();
    let float = FloatSupport { arithmetic: IEEE_754 | CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT, atomics: ALL_FLOAT_ATOMICS };
    DeviceDetails {
        name: weft_os::processor_name().map_or("Weft CPU".into(), |model| format!("Weft CPU ({model})")),
        vendor_id: 0,
        uuid: *b"Weft CPU device\0",
        pci_address: None,
        megahertz: weft_os::processor_megahertz().unwrap_or(0),
        timer_nanoseconds: 1,
        corrects_errors: false,
        vector_bytes: isa.map_or(16, |isa| isa.vector_bytes()),
        preferred_group_multiple: isa.map_or(1, |isa| isa.sub_group_size()),
        sub_group_sizes: SUB_GROUP_SIZES.into(),
        half: float,
        float,
        double: float,
        spirv_capabilities: SPIRV_CAPABILITIES.into(),
        global_memory: weft_os::memory_size(),
        cache_size: weft_os::last_level_cache_size(),
        cache_line_size: weft_os::cache_line_size() as u32,
        has_own_local_memory: false,
        max_constant_buffer_size: 16 << 20,
        max_constant_arguments: 128,
        max_variable_size: 16 << 20,
        preferred_variables_size: weft_os::memory_size(),
        printf_buffer_size: 1 << 20,
        max_parameters_size: 4096,
        max_samplers: 128,
        max_read_images: 128,
        max_written_images: 128,
    }
}
