//! The part of a device's description that the runtime only reports, and the queries that it answers.

use super::DeviceInfo;
use crate::{Answer, PipeLayout};
use opencl_sys::*;
use weft_spirv::Capability;

/// The queries of `cl_ext_float_atomics`, which `opencl-sys` lacks.
const SINGLE_FP_ATOMIC_CAPABILITIES: cl_device_info = 0x4231;
const DOUBLE_FP_ATOMIC_CAPABILITIES: cl_device_info = 0x4232;
const HALF_FP_ATOMIC_CAPABILITIES: cl_device_info = 0x4233;

/// The optional orders and scopes of atomics, by the feature that brings each.
const ATOMIC_FEATURES: [(&str, u64); 4] = [
    ("__opencl_c_atomic_order_acq_rel", CL_DEVICE_ATOMIC_ORDER_ACQ_REL),
    ("__opencl_c_atomic_order_seq_cst", CL_DEVICE_ATOMIC_ORDER_SEQ_CST),
    ("__opencl_c_atomic_scope_device", CL_DEVICE_ATOMIC_SCOPE_DEVICE),
    ("__opencl_c_atomic_scope_all_devices", CL_DEVICE_ATOMIC_SCOPE_ALL_DEVICES),
];

const CLOCK_FEATURES: [(&str, u64); 3] = [
    ("__opencl_c_kernel_clock_scope_device", CL_DEVICE_KERNEL_CLOCK_SCOPE_DEVICE_KHR),
    ("__opencl_c_kernel_clock_scope_work_group", CL_DEVICE_KERNEL_CLOCK_SCOPE_WORK_GROUP_KHR),
    ("__opencl_c_kernel_clock_scope_sub_group", CL_DEVICE_KERNEL_CLOCK_SCOPE_SUB_GROUP_KHR),
];

/// It is apart from [`DeviceInfo`] because some of it is slow to find out, and most programs never ask. Sizes are in
/// bytes. What follows from the device's features and extensions is not repeated here.
#[derive(Debug, Default)]
pub struct DeviceDetails {
    pub name: String,
    pub vendor_id: u32,
    pub uuid: [u8; 16],
    /// Its domain, bus, device and function, for `cl_khr_pci_bus_info`.
    pub pci_address: Option<[u32; 4]>,
    pub megahertz: u32,
    /// The length of a tick of the profiling clock.
    pub timer_nanoseconds: usize,
    pub corrects_errors: bool,

    /// The size of a vector register. It is zero if each work-item has only scalar ones.
    pub vector_bytes: u32,
    pub preferred_group_multiple: u32,
    pub sub_group_sizes: Vec<u32>,
    pub half: FloatSupport,
    pub float: FloatSupport,
    pub double: FloatSupport,
    pub spirv_capabilities: Vec<Capability>,

    pub global_memory: usize,
    /// Zero if global memory has no cache.
    pub cache_size: usize,
    pub cache_line_size: u32,
    /// Whether local memory is anything but a part of global memory.
    pub has_own_local_memory: bool,
    pub max_constant_buffer_size: usize,
    pub max_constant_arguments: u32,
    /// Of one program-scope variable.
    pub max_variable_size: usize,
    /// Of all a program's variables.
    pub preferred_variables_size: usize,
    pub printf_buffer_size: usize,
    pub max_parameters_size: usize,
    /// These three count a kernel's arguments, on a device that has images.
    pub max_samplers: u32,
    pub max_read_images: u32,
    pub max_written_images: u32,
}

/// What a device does with one floating-point type. Both are zero if it lacks the type.
#[derive(Clone, Copy, Debug, Default)]
pub struct FloatSupport {
    pub arithmetic: cl_device_fp_config,
    /// The bits of `cl_ext_float_atomics`.
    pub atomics: u64,
}

impl DeviceDetails {
    /// Answers a query of `clGetDeviceInfo`, if it is one of those that [`DeviceInfo`] alone does not.
    pub fn answer(&self, info: &DeviceInfo, query: cl_device_info) -> Option<Answer> {
        let has_feature = |name: &str| info.has_feature(name);
        let optional_atomics = ATOMIC_FEATURES.iter().filter(|(feature, _)| has_feature(feature));
        let required_atomics = CL_DEVICE_ATOMIC_ORDER_RELAXED | CL_DEVICE_ATOMIC_SCOPE_WORK_GROUP;
        let atomics = optional_atomics.fold(required_atomics, |all, (_, bit)| all | bit);
        let lanes = |element_size: u32| (self.vector_bytes / element_size).clamp(1, 16);
        let if_present = |ty: FloatSupport, width: u32| if ty.arithmetic == 0 { 0 } else { width }.into();
        let with_images = |count: u32| if info.images.is_some() { count } else { 0 }.into();
        let with_pipes = |limit: u32| if info.has_pipes() { limit } else { 0 }.into();
        let has_dot_product = info.has_extension("cl_khr_integer_dot_product");
        Some(match query {
            CL_DEVICE_NAME => self.name.as_str().into(),
            CL_DEVICE_VENDOR => "Weft".into(),
            CL_DEVICE_VENDOR_ID => self.vendor_id.into(),
            CL_DEVICE_UUID => self.uuid[..].into(),
            // Fifteen characters and the terminator make a UUID's sixteen bytes.
            CL_DRIVER_UUID => format!("Weft {:\0<10.10}", env!("CARGO_PKG_VERSION")).into(),
            CL_DEVICE_PCI_BUS_INFO_KHR => Answer::list(self.pci_address?),
            CL_DEVICE_LUID => 0u64.into(),
            CL_DEVICE_NODE_MASK => 0u32.into(),
            CL_DEVICE_LUID_VALID => false.into(),
            CL_DEVICE_SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS => info.has_extension("cl_khr_subgroups").into(),
            // No certified version, in the required form.
            CL_DEVICE_LATEST_CONFORMANCE_VERSION_PASSED => "v0000-01-01-00".into(),
            CL_DEVICE_MAX_CLOCK_FREQUENCY => self.megahertz.into(),
            CL_DEVICE_PROFILING_TIMER_RESOLUTION => self.timer_nanoseconds.into(),
            CL_DEVICE_ERROR_CORRECTION_SUPPORT => self.corrects_errors.into(),

            // Every device takes its lanes from work-items, so a kernel need not be written with vector types.
            CL_DEVICE_PREFERRED_VECTOR_WIDTH_CHAR..=CL_DEVICE_PREFERRED_VECTOR_WIDTH_FLOAT => 1u32.into(),
            CL_DEVICE_PREFERRED_VECTOR_WIDTH_HALF => if_present(self.half, 1),
            CL_DEVICE_PREFERRED_VECTOR_WIDTH_DOUBLE => if_present(self.double, 1),
            CL_DEVICE_NATIVE_VECTOR_WIDTH_CHAR => lanes(1).into(),
            CL_DEVICE_NATIVE_VECTOR_WIDTH_SHORT => lanes(2).into(),
            CL_DEVICE_NATIVE_VECTOR_WIDTH_INT | CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT => lanes(4).into(),
            CL_DEVICE_NATIVE_VECTOR_WIDTH_LONG => lanes(8).into(),
            CL_DEVICE_NATIVE_VECTOR_WIDTH_HALF => if_present(self.half, lanes(2)),
            CL_DEVICE_NATIVE_VECTOR_WIDTH_DOUBLE => if_present(self.double, lanes(8)),
            CL_DEVICE_PREFERRED_WORK_GROUP_SIZE_MULTIPLE => (self.preferred_group_multiple as usize).into(),
            CL_DEVICE_SUB_GROUP_SIZES_INTEL => Answer::list(self.sub_group_sizes.iter().map(|&size| size as usize)),
            CL_DEVICE_MAX_NUM_SUB_GROUPS => {
                let smallest = self.sub_group_sizes.iter().copied().min().unwrap_or(1).max(1);
                (info.max_work_group_size as u32 / smallest).into()
            }

            CL_DEVICE_SINGLE_FP_CONFIG => self.float.arithmetic.into(),
            // Only `float` has the flag, since the other types' division is always rounded correctly.
            CL_DEVICE_DOUBLE_FP_CONFIG => (self.double.arithmetic & !CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT).into(),
            CL_DEVICE_HALF_FP_CONFIG => (self.half.arithmetic & !CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT).into(),
            SINGLE_FP_ATOMIC_CAPABILITIES => self.float.atomics.into(),
            DOUBLE_FP_ATOMIC_CAPABILITIES => self.double.atomics.into(),
            HALF_FP_ATOMIC_CAPABILITIES => self.half.atomics.into(),
            CL_DEVICE_ATOMIC_MEMORY_CAPABILITIES => atomics.into(),
            CL_DEVICE_ATOMIC_FENCE_CAPABILITIES => {
                (atomics | CL_DEVICE_ATOMIC_ORDER_ACQ_REL | CL_DEVICE_ATOMIC_SCOPE_WORK_ITEM).into()
            }
            CL_DEVICE_PREFERRED_PLATFORM_ATOMIC_ALIGNMENT..=CL_DEVICE_PREFERRED_LOCAL_ATOMIC_ALIGNMENT => 0u32.into(),
            CL_DEVICE_GENERIC_ADDRESS_SPACE_SUPPORT => has_feature("__opencl_c_generic_address_space").into(),
            CL_DEVICE_WORK_GROUP_COLLECTIVE_FUNCTIONS_SUPPORT => {
                has_feature("__opencl_c_work_group_collective_functions").into()
            }
            CL_DEVICE_INTEGER_DOT_PRODUCT_CAPABILITIES if has_dot_product => {
                (CL_DEVICE_INTEGER_DOT_PRODUCT_INPUT_4x8BIT | CL_DEVICE_INTEGER_DOT_PRODUCT_INPUT_4x8BIT_PACKED).into()
            }
            CL_DEVICE_INTEGER_DOT_PRODUCT_ACCELERATION_PROPERTIES_8BIT
            | opencl_sys::CL_DEVICE_INTEGER_DOT_PRODUCT_ACCELERATION_PROPERTIES_4x8BIT_PACKED
                if has_dot_product =>
            {
                Answer::list([false; 6])
            }
            CL_DEVICE_KERNEL_CLOCK_CAPABILITIES_KHR if info.has_extension("cl_khr_kernel_clock") => {
                CLOCK_FEATURES.iter().filter(|row| has_feature(row.0)).map(|row| row.1).sum::<u64>().into()
            }
            CL_DEVICE_SPIRV_CAPABILITIES => Answer::list(self.spirv_capabilities.iter().map(|&each| each as u32)),

            CL_DEVICE_GLOBAL_MEM_SIZE => self.global_memory.into(),
            CL_DEVICE_GLOBAL_MEM_CACHE_TYPE => if self.cache_size > 0 { CL_READ_WRITE_CACHE } else { CL_NONE }.into(),
            CL_DEVICE_GLOBAL_MEM_CACHE_SIZE => self.cache_size.into(),
            CL_DEVICE_GLOBAL_MEM_CACHELINE_SIZE => self.cache_line_size.into(),
            CL_DEVICE_LOCAL_MEM_TYPE => if self.has_own_local_memory { CL_LOCAL } else { CL_GLOBAL }.into(),
            CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE => self.max_constant_buffer_size.into(),
            CL_DEVICE_MAX_CONSTANT_ARGS => self.max_constant_arguments.into(),
            CL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE => self.max_variable_size.into(),
            CL_DEVICE_GLOBAL_VARIABLE_PREFERRED_TOTAL_SIZE => self.preferred_variables_size.into(),
            CL_DEVICE_PRINTF_BUFFER_SIZE => self.printf_buffer_size.into(),
            CL_DEVICE_MAX_PARAMETER_SIZE => self.max_parameters_size.into(),
            CL_DEVICE_PIPE_SUPPORT => info.has_pipes().into(),
            CL_DEVICE_PIPE_MAX_PACKET_SIZE => with_pipes(PipeLayout::MAX_PACKET_SIZE),
            // Neither is a real limit.
            CL_DEVICE_MAX_PIPE_ARGS | CL_DEVICE_PIPE_MAX_ACTIVE_RESERVATIONS => with_pipes(16),
            CL_DEVICE_MAX_SAMPLERS => with_images(self.max_samplers),
            CL_DEVICE_MAX_READ_IMAGE_ARGS => with_images(self.max_read_images),
            CL_DEVICE_MAX_WRITE_IMAGE_ARGS | CL_DEVICE_MAX_READ_WRITE_IMAGE_ARGS => {
                with_images(self.max_written_images)
            }
            _ => return None,
        })
    }
}
