//! What each property of a device brings in OpenCL and in SPIR-V. Both the device's lists and the check of a module
//! come from these tables.

use crate::properties::Properties;
use crate::ze;
use std::ffi::CStr;
use weft_runtime::Version;
use weft_spirv::Capability::{self, *};
use weft_spirv::spirv::Op;

pub struct Offer {
    pub when: fn(&Properties) -> bool,
    /// OpenCL's extensions and OpenCL C's features. An error quotes the first.
    pub names: &'static str,
    pub capabilities: &'static [Capability],
    pub spirv_extensions: &'static [&'static CStr],
}

const fn offer(when: fn(&Properties) -> bool, names: &'static str, capabilities: &'static [Capability]) -> Offer {
    Offer { when, names, capabilities, spirv_extensions: &[] }
}

/// Intel's compiler has all that the extension brings, in any version of SPIR-V, though its driver never lists it.
fn has_extended_sub_groups(device: &Properties) -> bool {
    device.is_intels() || device.has_extension(ze::SUBGROUPS_EXT_NAME)
}

fn has_non_uniform_sub_groups(device: &Properties) -> bool {
    device.is_intels() || (has_extended_sub_groups(device) && device.spirv_version() >= Version::new(1, 3))
}

#[rustfmt::skip]
pub const OFFERS: &[Offer] = &[
    Offer {
        when: |_| true,
        names: "cl_khr_byte_addressable_store cl_khr_device_uuid cl_khr_global_int32_base_atomics
            cl_khr_global_int32_extended_atomics cl_khr_local_int32_base_atomics cl_khr_local_int32_extended_atomics
            cl_khr_spirv_linkonce_odr cl_khr_spirv_no_integer_wrap_decoration cl_intel_spirv_subgroups cl_intel_subgroups
            __opencl_c_atomic_order_acq_rel __opencl_c_atomic_order_seq_cst __opencl_c_atomic_scope_all_devices
            __opencl_c_atomic_scope_device __opencl_c_generic_address_space __opencl_c_int64
            __opencl_c_program_scope_global_variables __opencl_c_subgroups __opencl_c_work_group_collective_functions",
        capabilities: &[
            Addresses, Float16Buffer, GenericPointer, Groups, Int8, Int16, Int64, Kernel, Linkage, Vector16,
            SubgroupShuffleINTEL, SubgroupBufferBlockIOINTEL, SubgroupImageBlockIOINTEL,
        ],
        spirv_extensions: &[c"SPV_INTEL_subgroups", c"SPV_KHR_linkonce_odr", c"SPV_KHR_no_integer_wrap_decoration"],
    },
    offer(|device| device.spirv_version() >= Version::new(1, 1), "cl_intel_required_subgroup_size", &[SubgroupDispatch]),
    offer(|device| device.has_module_flag(ze::DEVICE_MODULE_FLAG_FP16), "cl_khr_fp16", &[Float16]),
    offer(|device| device.has_module_flag(ze::DEVICE_MODULE_FLAG_FP64), "cl_khr_fp64 __opencl_c_fp64", &[Float64]),
    offer(
        |device| device.has_module_flag(ze::DEVICE_MODULE_FLAG_INT64_ATOMICS),
        "cl_khr_int64_base_atomics cl_khr_int64_extended_atomics",
        &[Int64Atomics],
    ),
    offer(
        Properties::has_images,
        "__opencl_c_images __opencl_c_read_write_images __opencl_c_3d_image_writes cl_khr_3d_image_writes",
        &[ImageBasic, ImageReadWrite, LiteralSampler, Sampled1D, Image1D, SampledBuffer, ImageBuffer],
    ),
    offer(has_extended_sub_groups, "cl_khr_subgroup_extended_types", &[]),
    offer(has_non_uniform_sub_groups, "cl_khr_subgroup_non_uniform_vote", &[GroupNonUniform, GroupNonUniformVote]),
    offer(has_non_uniform_sub_groups, "cl_khr_subgroup_ballot", &[GroupNonUniformBallot]),
    offer(has_non_uniform_sub_groups, "cl_khr_subgroup_non_uniform_arithmetic", &[GroupNonUniformArithmetic]),
    offer(has_non_uniform_sub_groups, "cl_khr_subgroup_shuffle", &[GroupNonUniformShuffle]),
    offer(has_non_uniform_sub_groups, "cl_khr_subgroup_shuffle_relative", &[GroupNonUniformShuffleRelative]),
    offer(has_non_uniform_sub_groups, "cl_khr_subgroup_clustered_reduce", &[GroupNonUniformClustered]),
    offer(|device| FLOAT_ATOMICS.iter().any(|atomic| atomic.is_anywhere_on(device)), "cl_ext_float_atomics", &[]),
];

/// Some atomic operations on one type of float.
pub struct FloatAtomic {
    pub bits: u32,
    pub ops: &'static [Op],
    name: &'static str,
    /// By [`Space`].
    flags: [u32; 2],
    spirv: Option<(Capability, &'static CStr)>,
}

#[derive(Clone, Copy)]
pub enum Space {
    Global,
    Local,
}

const fn add(bits: u32, capability: Capability, extension: &'static CStr) -> FloatAtomic {
    let flags = [ze::DEVICE_FP_ATOMIC_EXT_FLAG_GLOBAL_ADD, ze::DEVICE_FP_ATOMIC_EXT_FLAG_LOCAL_ADD];
    FloatAtomic { bits, ops: &[Op::AtomicFAddEXT], name: "add", flags, spirv: Some((capability, extension)) }
}

const fn min_max(bits: u32, capability: Capability) -> FloatAtomic {
    let flags = [ze::DEVICE_FP_ATOMIC_EXT_FLAG_GLOBAL_MIN_MAX, ze::DEVICE_FP_ATOMIC_EXT_FLAG_LOCAL_MIN_MAX];
    let spirv = Some((capability, c"SPV_EXT_shader_atomic_float_min_max"));
    FloatAtomic { bits, ops: &[Op::AtomicFMinEXT, Op::AtomicFMaxEXT], name: "min_max", flags, spirv }
}

pub const FLOAT_ATOMICS: &[FloatAtomic] = &[
    FloatAtomic {
        bits: 16,
        ops: &[Op::AtomicLoad, Op::AtomicStore, Op::AtomicExchange],
        name: "load_store",
        flags: [ze::DEVICE_FP_ATOMIC_EXT_FLAG_GLOBAL_LOAD_STORE, ze::DEVICE_FP_ATOMIC_EXT_FLAG_LOCAL_LOAD_STORE],
        spirv: None,
    },
    add(16, AtomicFloat16AddEXT, c"SPV_EXT_shader_atomic_float16_add"),
    add(32, AtomicFloat32AddEXT, c"SPV_EXT_shader_atomic_float_add"),
    add(64, AtomicFloat64AddEXT, c"SPV_EXT_shader_atomic_float_add"),
    min_max(16, AtomicFloat16MinMaxEXT),
    min_max(32, AtomicFloat32MinMaxEXT),
    min_max(64, AtomicFloat64MinMaxEXT),
];

impl Space {
    pub const ALL: [Self; 2] = [Self::Global, Self::Local];
}

impl FloatAtomic {
    pub fn is_on(&self, device: &Properties, space: Space) -> bool {
        let [_, atomics] = device.float_flags(self.bits);
        atomics & self.flags[space as usize] != 0
    }

    fn is_anywhere_on(&self, device: &Properties) -> bool {
        Space::ALL.into_iter().any(|space| self.is_on(device, space))
    }

    pub fn feature(&self, space: Space) -> String {
        format!("__opencl_c_ext_fp{}_{}_atomic_{}", self.bits, ["global", "local"][space as usize], self.name)
    }
}

impl Properties {
    fn offers(&self) -> impl Iterator<Item = &'static Offer> {
        OFFERS.iter().filter(|offer| (offer.when)(self))
    }

    fn atomics_in_spirv(&self) -> impl Iterator<Item = (Capability, &'static CStr)> {
        FLOAT_ATOMICS.iter().filter(|atomic| atomic.is_anywhere_on(self)).filter_map(|atomic| atomic.spirv)
    }

    /// OpenCL's extensions and OpenCL C's features. Some are leaked, so this is asked once.
    pub fn offered_names(&self) -> Vec<&'static str> {
        let atomics = FLOAT_ATOMICS.iter().flat_map(|atomic| Space::ALL.map(|space| (atomic, space)));
        let atomics = atomics.filter(|&(atomic, space)| atomic.is_on(self, space));
        let names = self.offers().flat_map(|offer| offer.names.split_whitespace());
        names.chain(atomics.map(|(atomic, space)| &*atomic.feature(space).leak())).collect()
    }

    pub fn spirv_capabilities(&self) -> impl Iterator<Item = Capability> {
        let atomics = self.atomics_in_spirv().map(|(capability, _)| capability);
        self.offers().flat_map(|offer| offer.capabilities).copied().chain(atomics)
    }

    pub fn spirv_extensions(&self) -> Vec<&'static CStr> {
        let atomics = self.atomics_in_spirv().map(|(_, extension)| extension);
        let mut all: Vec<_> = self.offers().flat_map(|offer| offer.spirv_extensions).copied().chain(atomics).collect();
        all.sort_unstable();
        all.dedup();
        all
    }
}
