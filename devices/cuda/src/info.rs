//! What a GPU says about itself in OpenCL's terms. Every compute capability from 7.0 on has all of it.

use crate::cu;
use crate::gpu::{Gpu, attribute};
use opencl_sys::*;
use std::ffi::CStr;
use weft_ptx::{LOCAL_ALIGNMENT, MAX_GROUP_SIZE, SUB_GROUP_SIZES, WARP};
use weft_runtime::{
    DeviceDetails, DeviceInfo, FloatSupport, HOST_ALIGNMENT, Named, RUNTIME_EXTENSIONS, Result, UsmCapabilities,
    Version, version,
};
use weft_spirv::Capability;

const NVIDIA_VENDOR_ID: u32 = 0x10de;
pub const MAX_LOCAL_SIZES: [usize; 3] = [1024, 1024, 64];
pub const PRINTF_BYTES: usize = 1 << 20;
/// The shared memory that is kept back, to align this many local arguments and variables.
const ALIGNED_LOCALS: usize = 24;

/// The extensions at version 1.0.0.
const EXTENSIONS: &str = "
    cl_ext_float_atomics cl_intel_required_subgroup_size cl_intel_spirv_subgroups cl_intel_subgroups
    cl_intel_subgroups_char cl_intel_subgroups_long cl_intel_subgroup_local_block_io cl_intel_bfloat16_conversions
    cl_khr_3d_image_writes cl_khr_byte_addressable_store cl_khr_depth_images cl_khr_device_uuid cl_khr_expect_assume
    cl_khr_extended_bit_ops cl_khr_fp16 cl_khr_fp64 cl_khr_image2d_from_buffer cl_khr_pci_bus_info
    cl_khr_global_int32_base_atomics cl_khr_global_int32_extended_atomics cl_khr_int64_base_atomics
    cl_khr_int64_extended_atomics cl_khr_local_int32_base_atomics cl_khr_local_int32_extended_atomics
    cl_khr_spirv_linkonce_odr cl_khr_spirv_no_integer_wrap_decoration cl_khr_subgroup_ballot
    cl_khr_subgroup_clustered_reduce cl_khr_subgroup_extended_types cl_khr_subgroup_non_uniform_arithmetic
    cl_khr_subgroup_non_uniform_vote cl_khr_subgroup_rotate cl_khr_subgroup_shuffle cl_khr_subgroup_shuffle_relative
    cl_khr_subgroups cl_khr_extended_async_copies cl_khr_kernel_clock";

const OTHER_EXTENSIONS: [Named; 2] =
    [("cl_intel_subgroups_short", version(1, 1, 0)), ("cl_khr_integer_dot_product", version(2, 0, 0))];

const FEATURES: &str = "
    __opencl_c_atomic_order_acq_rel __opencl_c_atomic_order_seq_cst __opencl_c_atomic_scope_all_devices
    __opencl_c_atomic_scope_device __opencl_c_fp64 __opencl_c_int64 __opencl_c_generic_address_space
    __opencl_c_images __opencl_c_3d_image_writes __opencl_c_read_write_images __opencl_c_program_scope_global_variables
    __opencl_c_integer_dot_product_input_4x8bit __opencl_c_integer_dot_product_input_4x8bit_packed
    __opencl_c_subgroups __opencl_c_work_group_collective_functions __opencl_c_pipes
    __opencl_c_kernel_clock_scope_device __opencl_c_kernel_clock_scope_sub_group __opencl_c_kernel_clock_scope_work_group
    __opencl_c_ext_fp16_global_atomic_load_store __opencl_c_ext_fp16_local_atomic_load_store
    __opencl_c_ext_fp16_global_atomic_add __opencl_c_ext_fp32_global_atomic_add __opencl_c_ext_fp64_global_atomic_add
    __opencl_c_ext_fp16_local_atomic_add __opencl_c_ext_fp32_local_atomic_add __opencl_c_ext_fp64_local_atomic_add
    __opencl_c_ext_fp16_global_atomic_min_max __opencl_c_ext_fp16_local_atomic_min_max
    __opencl_c_ext_fp32_global_atomic_min_max __opencl_c_ext_fp32_local_atomic_min_max
    __opencl_c_ext_fp64_global_atomic_min_max __opencl_c_ext_fp64_local_atomic_min_max";

/// The SPIR-V extensions, each with the capabilities that it brings.
#[rustfmt::skip]
const SPIRV_EXTENSIONS: &[(&CStr, &[Capability])] = {
    use Capability::*;
    &[
        (c"SPV_EXT_shader_atomic_float16_add", &[AtomicFloat16AddEXT]),
        (c"SPV_EXT_shader_atomic_float_add", &[AtomicFloat32AddEXT, AtomicFloat64AddEXT]),
        (c"SPV_EXT_shader_atomic_float_min_max", &[AtomicFloat16MinMaxEXT, AtomicFloat32MinMaxEXT, AtomicFloat64MinMaxEXT]),
        (c"SPV_INTEL_bfloat16_conversion", &[BFloat16ConversionINTEL]),
        (c"SPV_INTEL_function_pointers", &[FunctionPointersINTEL, IndirectReferencesINTEL]),
        (c"SPV_INTEL_subgroups", &[SubgroupShuffleINTEL, SubgroupBufferBlockIOINTEL, SubgroupImageBlockIOINTEL]),
        (c"SPV_KHR_bit_instructions", &[BitInstructions]),
        (c"SPV_KHR_expect_assume", &[ExpectAssumeKHR]),
        (c"SPV_KHR_integer_dot_product", &[DotProduct, DotProductInput4x8Bit, DotProductInput4x8BitPacked]),
        (c"SPV_KHR_linkonce_odr", &[]),
        (c"SPV_KHR_no_integer_wrap_decoration", &[]),
        (c"SPV_KHR_shader_clock", &[ShaderClockKHR]),
        (c"SPV_KHR_subgroup_rotate", &[GroupNonUniformRotateKHR]),
        (c"SPV_KHR_uniform_group_instructions", &[GroupUniformArithmeticKHR]),
    ]
};

#[rustfmt::skip]
const CORE_CAPABILITIES: &[Capability] = {
    use Capability::*;
    &[
        Addresses, Float16, Float16Buffer, Float64, GenericPointer, GroupNonUniform, GroupNonUniformArithmetic,
        GroupNonUniformBallot, GroupNonUniformClustered, GroupNonUniformShuffle, GroupNonUniformShuffleRelative,
        GroupNonUniformVote, Groups, Image1D, ImageBasic, ImageBuffer, ImageReadWrite, Int16, Int64, Int64Atomics, Int8,
        Kernel, Linkage, LiteralSampler, Pipes, Sampled1D, SampledBuffer, SubgroupDispatch, UniformDecoration, Vector16,
    ]
};

const FLOATS: FloatSupport = FloatSupport {
    arithmetic: CL_FP_DENORM
        | CL_FP_INF_NAN
        | CL_FP_ROUND_TO_NEAREST
        | CL_FP_ROUND_TO_ZERO
        | CL_FP_ROUND_TO_INF
        | CL_FP_FMA
        | CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT,
    // Load and store, add, and min and max, in global and in local memory.
    atomics: 0b111 | 0b111 << 16,
};

/// An atomic of the GPU's is not one for the host across PCIe, so nothing promises concurrent atomics.
const USM_ON_DEVICE: u64 = CL_UNIFIED_SHARED_MEMORY_ACCESS_INTEL | CL_UNIFIED_SHARED_MEMORY_ATOMIC_ACCESS_INTEL;
const USM_WITH_HOST: u64 = USM_ON_DEVICE | CL_UNIFIED_SHARED_MEMORY_CONCURRENT_ACCESS_INTEL;

pub fn describe(gpu: &Gpu) -> Result<(DeviceInfo, DeviceDetails)> {
    let named = |names: &'static str, version| names.split_whitespace().map(move |name| (name, version));
    let info = DeviceInfo {
        kind: CL_DEVICE_TYPE_GPU,
        opencl_version: Version::new(3, 0),
        language_versions: [(1, 0), (1, 1), (1, 2), (2, 0), (3, 0)]
            .map(|(major, minor)| Version::new(major, minor))
            .into(),
        spirv_versions: (0..=6).map(|minor| Version::new(1, minor)).collect(),
        extensions: named(EXTENSIONS, version(1, 0, 0))
            .chain(OTHER_EXTENSIONS)
            .chain(weft_cpu::LINEAR_IMAGE_EXTENSIONS)
            .chain(RUNTIME_EXTENSIONS)
            .collect(),
        features: named(FEATURES, version(3, 0, 0)).collect(),
        spirv_instruction_sets: vec![c"OpenCL.std"],
        spirv_extensions: SPIRV_EXTENSIONS.iter().map(|&(name, _)| name).collect(),
        compute_units: gpu.multiprocessors,
        max_sub_devices: 0,
        max_work_group_size: MAX_GROUP_SIZE as usize,
        max_local_sizes: MAX_LOCAL_SIZES,
        non_uniform_work_groups: true,
        native_kernels: false,
        max_allocation: max_allocation(gpu),
        local_memory: gpu.shared_memory - ALIGNED_LOCALS * LOCAL_ALIGNMENT as usize,
        base_alignment: HOST_ALIGNMENT,
        images: Some(weft_cpu::image_limits()),
        svm: CL_DEVICE_SVM_COARSE_GRAIN_BUFFER | CL_DEVICE_SVM_FINE_GRAIN_BUFFER,
        usm: UsmCapabilities {
            host: USM_WITH_HOST,
            device: USM_ON_DEVICE,
            shared: USM_WITH_HOST,
            ..Default::default()
        },
        target: Default::default(),
    };
    Ok((info, details(gpu)?))
}

/// The context and the code take some of the memory.
pub fn max_allocation(gpu: &Gpu) -> usize {
    gpu.memory / 4 * 3
}

fn details(gpu: &Gpu) -> Result<DeviceDetails> {
    let ask = |name| attribute(gpu.device, name);
    let [domain, bus, device] =
        [cu::DEVICE_ATTRIBUTE_PCI_DOMAIN_ID, cu::DEVICE_ATTRIBUTE_PCI_BUS_ID, cu::DEVICE_ATTRIBUTE_PCI_DEVICE_ID]
            .map(ask);
    let extended = SPIRV_EXTENSIONS.iter().flat_map(|&(_, capabilities)| capabilities);
    Ok(DeviceDetails {
        name: format!("Weft GPU ({})", gpu.name),
        vendor_id: NVIDIA_VENDOR_ID,
        // SAFETY: the call has no precondition.
        uuid: cu::get(|uuid| unsafe { cu::cuDeviceGetUuid_v2(uuid, gpu.device) })?,
        pci_address: Some([domain?, bus?, device?, 0]),
        megahertz: ask(cu::DEVICE_ATTRIBUTE_CLOCK_RATE)? / 1000,
        // The driver's documentation gives its events "around 0.5 microseconds".
        timer_nanoseconds: 500,
        corrects_errors: ask(cu::DEVICE_ATTRIBUTE_ECC_ENABLED)? != 0,
        vector_bytes: 0,
        preferred_group_multiple: WARP,
        sub_group_sizes: SUB_GROUP_SIZES.into(),
        half: FLOATS,
        float: FLOATS,
        double: FLOATS,
        spirv_capabilities: CORE_CAPABILITIES.iter().chain(extended).copied().collect(),
        global_memory: gpu.memory,
        cache_size: ask(cu::DEVICE_ATTRIBUTE_L2_CACHE_SIZE)? as usize,
        cache_line_size: 128,
        has_own_local_memory: true,
        // Constant memory is global memory that is read through the read-only cache.
        max_constant_buffer_size: 16 << 20,
        max_constant_arguments: 128,
        max_variable_size: 16 << 20,
        preferred_variables_size: max_allocation(gpu),
        printf_buffer_size: PRINTF_BYTES,
        // An image takes 13 times its handle's size, and as many as a kernel may have must still fit the driver's limit.
        max_parameters_size: 4000,
        max_samplers: 128,
        max_read_images: 128,
        max_written_images: 128,
    })
}
