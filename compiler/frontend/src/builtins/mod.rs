//! The built-in functions: for each name, its overloads and what a call turns into.
//!
//! The tables are `match`es on the name, so they cost nothing until a name is called. A family such as
//! `convert_int4_sat` or `sub_group_reduce_add` is read from the parts of its name.

pub mod gnu;
pub mod gnu_atomic;
mod group;
mod intel;
mod math;
mod memory;
mod overload;
mod pipe;

pub use overload::{Instance, Parameter, Wanted};

use crate::check::EnqueueFunction;
use crate::constant::Bits;
use crate::context::Dialect;
use crate::types::Scalar;
use overload::Overload;
use spirv::{BuiltIn, Capability, FPRoundingMode, GroupOperation, Op, OpenclStd100Op as Std, Scope};

pub struct Builtin {
    overloads: &'static [Overload],
    pub action: Action,
    /// The scalar type and the lane count that the name spells out, if it does.
    named_scalar: Option<Scalar>,
    named_lanes: Option<u8>,
    /// The extension or feature that the device must have.
    needs: Option<&'static str>,
}

/// What a call turns into. Three opcodes are for floating, signed and unsigned operands.
#[derive(Clone, Copy)]
pub enum Action {
    /// The first argument.
    Identity,
    Constant(Bits),
    Convert {
        saturates: bool,
        rounding: Option<FPRoundingMode>,
    },
    /// An `OpenCL.std` instruction, with a literal operand after the arguments if it takes one.
    Extended([Std; 3], Option<u32>),
    Instruction(Instruction),
    /// `any` or `all` of the sign bits.
    SignBits(Op),
    Dot,
    /// The dot product of two integers' four bytes each.
    PackedDot {
        is_signed: [bool; 2],
    },
    /// `clz` or its like, with an `int` for a result.
    CountBits(Std),
    ByteSwap,
    CopyBytes,
    Unreachable,
    DebugTrap,
    /// A built-in variable. One that is indexed by dimension has the given value past the third.
    WorkItem(BuiltIn, u64),
    Barrier(Scope),
    /// A fence of this memory order, or of the one that the arguments give.
    Fence(Option<Bits>),
    FenceFlagsOf,
    LegacyAtomic([Op; 3]),
    /// A C11 atomic with this many operands between the object and the orders.
    Atomic([Op; 3], usize),
    AtomicInit,
    CompareExchange,
    AsyncCopy,
    /// Of a rectangle or a box.
    AsyncCopyLines,
    /// An instruction on a pipe, with the scope of the group that does it together.
    Pipe(Op, Option<Scope>),
    WorkGroupBroadcast,
    CastFromGeneric,
    ReadImage,
    WriteImage,
    ImageQuery(ImageQuery),
    BlockRead,
    BlockWrite,
}

/// A core instruction whose operands are the arguments, after a scope and a group operation if it has them.
#[derive(Clone, Copy)]
pub struct Instruction {
    pub ops: [Op; 3],
    pub capability: Option<Capability>,
    pub scope: Option<Scope>,
    pub operation: Option<GroupOperation>,
    /// Whether the first operand, and whether the result, is a Boolean where OpenCL C has an integer.
    pub takes_truth: bool,
    pub gives_truth: bool,
}

#[derive(Clone, Copy)]
pub enum ImageQuery {
    Extent(u8),
    Layers,
    Dimensions,
    ChannelOrder,
    ChannelType,
}

impl Instruction {
    const fn new(op: Op) -> Self {
        Self { ops: [op; 3], capability: None, scope: None, operation: None, takes_truth: false, gives_truth: false }
    }

    const fn with(self, capability: Capability) -> Self {
        Self { capability: Some(capability), ..self }
    }

    const fn taking_truth(self) -> Self {
        Self { takes_truth: true, ..self }
    }

    const fn giving_truth(self) -> Self {
        Self { gives_truth: true, ..self }
    }
}

impl From<Instruction> for Action {
    fn from(instruction: Instruction) -> Self {
        Self::Instruction(instruction)
    }
}

impl From<Std> for Action {
    fn from(op: Std) -> Self {
        Self::Extended([op; 3], None)
    }
}

impl Builtin {
    fn new(overloads: &'static [Overload], action: impl Into<Action>) -> Self {
        Self { overloads, action: action.into(), named_scalar: None, named_lanes: None, needs: None }
    }

    fn needing(self, feature: &'static str) -> Self {
        Self { needs: Some(feature), ..self }
    }

    fn with_lanes(self, lanes: u8) -> Self {
        Self { named_lanes: Some(lanes), ..self }
    }

    /// What the device would need for this call, and lacks.
    pub fn missing_feature(&self, instance: &Instance, dialect: &Dialect) -> Option<&'static str> {
        let needs = match (self.action, instance.scalar) {
            (Action::Atomic([op, ..], _), scalar)
                if scalar == Scalar::Half
                    || (scalar.is_float() && !matches!(op, Op::AtomicLoad | Op::AtomicStore | Op::AtomicExchange)) =>
            {
                Some("cl_ext_float_atomics")
            }
            (Action::LegacyAtomic(_), Scalar::Long | Scalar::ULong) => Some("cl_khr_int64_base_atomics"),
            (Action::Dot, scalar) if !scalar.is_float() => Some("cl_khr_integer_dot_product"),
            _ => self.needs,
        };
        needs.filter(|&name| !dialect.target.has(name) && !is_core(name, dialect))
    }
}

/// Whether the device has an extension's functions without listing the extension.
pub fn is_core(extension: &str, dialect: &Dialect) -> bool {
    match extension {
        "cl_khr_subgroups" => dialect.target.has("__opencl_c_subgroups") || dialect.target.has("cl_intel_subgroups"),
        // The conformance tests' list of extensions lacks this one, so a device that named it would fail them.
        "cl_khr_async_work_group_copy_fence" => dialect.target.has("cl_khr_extended_async_copies"),
        "cl_khr_extended_bit_ops"
        | "cl_khr_integer_dot_product"
        | "cl_khr_subgroup_extended_types"
        | "cl_khr_subgroup_rotate"
        | "cl_khr_subgroup_shuffle"
        | "cl_khr_subgroup_shuffle_relative" => dialect.version >= crate::Version::new(3, 1),
        _ => false,
    }
}

pub fn lookup(name: &str, dialect: &Dialect) -> Option<Builtin> {
    if let Some(name) = name.strip_prefix("__builtin_") {
        return gnu::lookup(name, dialect);
    }
    memory::lookup(name)
        .or_else(|| math::lookup(name))
        .or_else(|| group::lookup(name, dialect))
        .or_else(|| intel::lookup(name))
        .or_else(|| pipe::lookup(name))
}

pub const RELAXED: Bits = 0;
pub const ACQUIRE: Bits = 2;
pub const RELEASE: Bits = 3;
pub const ACQUIRE_RELEASE: Bits = 4;
pub const SEQUENTIALLY_CONSISTENT: Bits = 5;

/// The value of a `memory_order` or `memory_scope`, as clang numbers them.
pub fn enumerator(name: &str) -> Option<Bits> {
    Some(match name.strip_prefix("memory_")? {
        "order_relaxed" => RELAXED,
        "order_acquire" => ACQUIRE,
        "order_release" => RELEASE,
        "order_acq_rel" => ACQUIRE_RELEASE,
        "order_seq_cst" => SEQUENTIALLY_CONSISTENT,
        "scope_work_item" => 0,
        "scope_work_group" => 1,
        "scope_device" => 2,
        "scope_all_svm_devices" | "scope_all_devices" => 3,
        "scope_sub_group" => 4,
        _ => return None,
    })
}

/// The feature that `name` is part of, if it is one that this compiler does not have.
pub fn unsupported_feature(name: &str) -> Option<&'static str> {
    Some(match name {
        "pipe" => "pipes without -cl-std=CL2.0 or later",
        _ if matches!(name, "queue_t" | "ndrange_t" | "clk_event_t") || EnqueueFunction::named(name).is_some() => {
            "device-side enqueue without -cl-std=CL2.0 or later and __opencl_c_device_enqueue"
        }
        "__block" => "variables that a block can change",
        "__atomic_test_and_set" | "__atomic_clear" => "atomic operations on bytes",
        "_Complex" | "__complex__" => "complex types",
        "__int128" | "__int128_t" | "__uint128_t" => "128-bit integers",
        "asm" => "inline assembly",
        _ if name.starts_with("image2d_") && name.contains("msaa") => "cl_khr_gl_msaa_sharing",
        _ => return None,
    })
}
