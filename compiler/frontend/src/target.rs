//! The device that a source is compiled for. Addresses are 64 bits wide and little-endian on every target.

use std::fmt;

/// A version of OpenCL, OpenCL C or SPIR-V.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Version {
    pub major: u8,
    pub minor: u8,
}

impl Version {
    pub const fn new(major: u8, minor: u8) -> Self {
        Self { major, minor }
    }

    /// The form that macros have: 120 for 1.2.
    pub(crate) fn number(self) -> u32 {
        u32::from(self.major) * 100 + u32::from(self.minor) * 10
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}.{}", self.major, self.minor)
    }
}

/// What a device offers to OpenCL C. Make one per device and keep it.
#[derive(Clone, Debug, Hash)]
pub struct Target {
    /// The device's OpenCL version, for `__OPENCL_VERSION__`.
    pub opencl_version: Version,
    /// The versions that `-cl-std` may name. The default is the highest 1.x.
    pub language_versions: Vec<Version>,
    /// Extension names, such as `cl_khr_fp64`. Each becomes a macro.
    pub extensions: Vec<String>,
    /// Feature names, such as `__opencl_c_images`. Each becomes a macro from OpenCL C 2.0 on.
    pub features: Vec<String>,
}

const EXTENSIONS: &str = "cl_khr_byte_addressable_store cl_khr_fp16 cl_khr_fp64 cl_khr_global_int32_base_atomics \
    cl_khr_global_int32_extended_atomics cl_khr_local_int32_base_atomics cl_khr_local_int32_extended_atomics \
    cl_khr_int64_base_atomics cl_khr_int64_extended_atomics cl_khr_3d_image_writes cl_khr_depth_images \
    cl_khr_subgroups cl_khr_subgroup_extended_types cl_khr_subgroup_non_uniform_vote cl_khr_subgroup_ballot \
    cl_khr_subgroup_non_uniform_arithmetic cl_khr_subgroup_shuffle cl_khr_subgroup_shuffle_relative \
    cl_khr_subgroup_clustered_reduce cl_khr_subgroup_rotate cl_khr_work_group_uniform_arithmetic \
    cl_khr_integer_dot_product cl_khr_extended_bit_ops cl_khr_expect_assume cl_ext_float_atomics \
    cl_intel_subgroups_char cl_intel_subgroups_short cl_intel_subgroups_long cl_intel_subgroup_local_block_io \
    cl_intel_bfloat16_conversions \
    cl_intel_subgroups cl_intel_required_subgroup_size cl_khr_kernel_clock cl_khr_extended_async_copies";

const FEATURES: &str = "__opencl_c_3d_image_writes __opencl_c_atomic_order_acq_rel __opencl_c_atomic_order_seq_cst \
    __opencl_c_atomic_scope_device __opencl_c_atomic_scope_all_devices __opencl_c_fp64 \
    __opencl_c_device_enqueue \
    __opencl_c_generic_address_space __opencl_c_images __opencl_c_int64 __opencl_c_program_scope_global_variables \
    __opencl_c_read_write_images __opencl_c_subgroups __opencl_c_work_group_collective_functions \
    __opencl_c_integer_dot_product_input_4x8bit __opencl_c_integer_dot_product_input_4x8bit_packed __opencl_c_pipes \
    __opencl_c_kernel_clock_scope_device __opencl_c_kernel_clock_scope_work_group __opencl_c_kernel_clock_scope_sub_group";

impl Target {
    /// A device with every language version and the usual optional features, for code that is tied to no device.
    pub fn full() -> Self {
        let names = |list: &str| list.split_whitespace().map(String::from).collect();
        let versions = [(1, 0), (1, 1), (1, 2), (2, 0), (3, 0), (3, 1)];
        Self {
            opencl_version: Version::new(3, 1),
            language_versions: versions.map(|(major, minor)| Version::new(major, minor)).into(),
            extensions: names(EXTENSIONS),
            features: names(FEATURES),
        }
    }

    /// Whether the device has the extension or feature called `name`.
    pub(crate) fn has(&self, name: &str) -> bool {
        let list = if name.starts_with("__") { &self.features } else { &self.extensions };
        list.iter().any(|offered| offered == name)
    }
}
