//! Work-item functions, and those that touch memory: vector data, fences, atomics, copies, images and `printf`.

use super::math::rounding;
use super::overload::Parameter::*;
use super::overload::*;
use super::{ACQUIRE, ACQUIRE_RELEASE, Action, Builtin, ImageQuery, Instruction, RELEASE};
use crate::types::{self, Scalar};
use crate::{AccessQualifier, AddressSpace};
use spirv::{BuiltIn, Capability, Op, OpenclStd100Op as Std, Scope};

type Overloads = &'static [Overload];

const LOCAL: &[AddressSpace] = &[AddressSpace::Local];
const BOOL: Parameter = Is(Scalar::Bool, 1);

pub fn lookup(name: &str) -> Option<Builtin> {
    let families: [fn(&str) -> Option<Builtin>; 7] =
        [work_item, miscellaneous, vector_data, atomic, legacy_atomic, image, clock];
    families.iter().find_map(|family| family(name))
}

fn work_item(name: &str) -> Option<Builtin> {
    const INDEXED: Overloads = overloads!(FIXED, SCALAR => (UINT) -> SIZE);
    const LINEAR: Overloads = overloads!(FIXED, SCALAR => () -> SIZE);
    const COUNT: Overloads = overloads!(FIXED, SCALAR => () -> UINT);
    const MASK: Overloads = overloads!(FIXED, SCALAR => () -> Is(Scalar::UInt, 4));
    let variable = |overloads, which, default| Builtin::new(overloads, Action::WorkItem(which, default));
    let sub_group = |which| variable(COUNT, which, 0).needing("cl_khr_subgroups");
    let mask = |which| variable(MASK, which, 0).needing("cl_khr_subgroup_ballot");
    Some(match name.strip_prefix("get_")? {
        "global_id" => variable(INDEXED, BuiltIn::GlobalInvocationId, 0),
        "local_id" => variable(INDEXED, BuiltIn::LocalInvocationId, 0),
        "group_id" => variable(INDEXED, BuiltIn::WorkgroupId, 0),
        "global_offset" => variable(INDEXED, BuiltIn::GlobalOffset, 0),
        "global_size" => variable(INDEXED, BuiltIn::GlobalSize, 1),
        "local_size" => variable(INDEXED, BuiltIn::WorkgroupSize, 1),
        "enqueued_local_size" => variable(INDEXED, BuiltIn::EnqueuedWorkgroupSize, 1),
        "num_groups" => variable(INDEXED, BuiltIn::NumWorkgroups, 1),
        "global_linear_id" => variable(LINEAR, BuiltIn::GlobalLinearId, 0),
        "local_linear_id" => variable(LINEAR, BuiltIn::LocalInvocationIndex, 0),
        "work_dim" => variable(COUNT, BuiltIn::WorkDim, 0),
        "sub_group_size" => sub_group(BuiltIn::SubgroupSize),
        "max_sub_group_size" => sub_group(BuiltIn::SubgroupMaxSize),
        "num_sub_groups" => sub_group(BuiltIn::NumSubgroups),
        "enqueued_num_sub_groups" => sub_group(BuiltIn::NumEnqueuedSubgroups),
        "sub_group_id" => sub_group(BuiltIn::SubgroupId),
        "sub_group_local_id" => sub_group(BuiltIn::SubgroupLocalInvocationId),
        "sub_group_eq_mask" => mask(BuiltIn::SubgroupEqMask),
        "sub_group_ge_mask" => mask(BuiltIn::SubgroupGeMask),
        "sub_group_gt_mask" => mask(BuiltIn::SubgroupGtMask),
        "sub_group_le_mask" => mask(BuiltIn::SubgroupLeMask),
        "sub_group_lt_mask" => mask(BuiltIn::SubgroupLtMask),
        _ => return None,
    })
}

/// The overloads of a copy between global and local memory that has these parameters after its source and that one's offset.
macro_rules! either_way {
    ($($shape:expr),+) => {
        overloads! {
            FIXED, SCALAR => (Into(LOCAL), SIZE, Into(GLOBAL), SIZE, $($shape,)+ Event) -> Event;
            FIXED, SCALAR => (Into(GLOBAL), SIZE, Into(LOCAL), SIZE, $($shape,)+ Event) -> Event;
        }
    };
}

fn miscellaneous(name: &str) -> Option<Builtin> {
    const FLAGS: Overloads = overloads!(FIXED, SCALAR => (UINT) -> Void);
    const BARRIER: Overloads = overloads!(FIXED, SCALAR => (UINT) -> Void; FIXED, SCALAR => (UINT, UINT) -> Void);
    let generic = |overloads, action| Builtin::new(overloads, action).needing("__opencl_c_generic_address_space");
    let lines = |overloads| Builtin::new(overloads, Action::AsyncCopyLines).needing("cl_khr_extended_async_copies");
    let narrowing = |overloads| generic(overloads, Action::CastFromGeneric);
    Some(match name {
        "barrier" | "work_group_barrier" => Builtin::new(BARRIER, Action::Barrier(Scope::Workgroup)),
        "sub_group_barrier" => Builtin::new(BARRIER, Action::Barrier(Scope::Subgroup)).needing("cl_khr_subgroups"),
        "mem_fence" => Builtin::new(FLAGS, Action::Fence(Some(ACQUIRE_RELEASE))),
        "read_mem_fence" => Builtin::new(FLAGS, Action::Fence(Some(ACQUIRE))),
        "write_mem_fence" => Builtin::new(FLAGS, Action::Fence(Some(RELEASE))),
        "atomic_work_item_fence" => {
            Builtin::new(overloads!(FIXED, SCALAR => (UINT, UINT, UINT) -> Void), Action::Fence(None))
        }
        "get_fence" => generic(overloads!(FIXED, SCALAR => (Generic) -> UINT), Action::FenceFlagsOf),
        "to_global" => narrowing(overloads!(FIXED, SCALAR => (Generic) -> Into(GLOBAL))),
        "to_local" => narrowing(overloads!(FIXED, SCALAR => (Generic) -> Into(LOCAL))),
        "to_private" => narrowing(overloads!(FIXED, SCALAR => (Generic) -> Into(&[AddressSpace::Private]))),
        "async_work_group_copy" => Builtin::new(
            overloads! {
                NUMBERS, ANY => (To(&T, LOCAL), To(&T, GLOBAL), SIZE, Event) -> Event;
                NUMBERS, ANY => (To(&T, GLOBAL), To(&T, LOCAL), SIZE, Event) -> Event;
            },
            Action::AsyncCopy,
        ),
        "async_work_group_strided_copy" => Builtin::new(
            overloads! {
                NUMBERS, ANY => (To(&T, LOCAL), To(&T, GLOBAL), SIZE, SIZE, Event) -> Event;
                NUMBERS, ANY => (To(&T, GLOBAL), To(&T, LOCAL), SIZE, SIZE, Event) -> Event;
            },
            Action::AsyncCopy,
        ),
        "async_work_group_copy_2D2D" => lines(either_way!(SIZE, SIZE, SIZE, SIZE, SIZE)),
        "async_work_group_copy_3D3D" => lines(either_way!(SIZE, SIZE, SIZE, SIZE, SIZE, SIZE, SIZE, SIZE)),
        // A device may share each copy out among the work-items, all of which must get here.
        "async_work_group_copy_fence" => {
            Builtin::new(FLAGS, Action::Barrier(Scope::Workgroup)).needing("cl_khr_async_work_group_copy_fence")
        }
        "wait_group_events" => Builtin::new(
            overloads!(FIXED, SCALAR => (INT, To(&Event, WRITABLE)) -> Void),
            Instruction { scope: Some(Scope::Workgroup), ..Instruction::new(Op::GroupWaitEvents) },
        ),
        "prefetch" => Builtin::new(overloads!(NUMBERS, ANY => (To(&T, GLOBAL), SIZE) -> Void), Std::prefetch),
        "printf" => {
            const FORMAT: Parameter = To(&Is(Scalar::Char, 1), &[AddressSpace::Constant]);
            Builtin::new(overloads!(FIXED, SCALAR => (FORMAT) -> INT), Std::printf)
        }
        _ => return None,
    })
}

/// `clock_read_device`, `clock_read_hilo_sub_group` and their like.
fn clock(name: &str) -> Option<Builtin> {
    let name = name.strip_prefix("clock_read_")?;
    let (overloads, name): (Overloads, _) = match name.strip_prefix("hilo_") {
        Some(name) => (overloads!(FIXED, SCALAR => () -> Is(Scalar::UInt, 2)), name),
        None => (overloads!(FIXED, SCALAR => () -> SIZE), name),
    };
    let (scope, feature) = match name {
        "device" => (Scope::Device, "__opencl_c_kernel_clock_scope_device"),
        "work_group" => (Scope::Workgroup, "__opencl_c_kernel_clock_scope_work_group"),
        "sub_group" => (Scope::Subgroup, "__opencl_c_kernel_clock_scope_sub_group"),
        _ => return None,
    };
    let read =
        Instruction { scope: Some(scope), ..Instruction::new(Op::ReadClockKHR).with(Capability::ShaderClockKHR) };
    Some(Builtin::new(overloads, read).needing(feature))
}

/// `vload4`, `vstorea_half3_rtz` and their like.
fn vector_data(name: &str) -> Option<Builtin> {
    const HALF: Parameter = Is(Scalar::Half, 1);
    const LOAD: Overloads = overloads!(NUMBERS, VECTORS => (SIZE, To(&Element, READABLE)) -> T);
    const STORE: Overloads = overloads!(NUMBERS, VECTORS => (T, SIZE, To(&Element, WRITABLE)) -> Void);
    const LOAD_HALF: Overloads = overloads!(SINGLE, ANY => (SIZE, To(&HALF, READABLE)) -> T);
    const STORE_HALF: Overloads =
        overloads!(SINGLE | only(Scalar::Double), ANY => (T, SIZE, To(&HALF, WRITABLE)) -> Void);
    let (stem, rest) =
        name.split_at(name.find(|c: char| c.is_ascii_digit()).or(name.find("_rt")).unwrap_or(name.len()));
    let (lanes, suffix) = types::split_lanes(rest);
    let (count, mode) = (Some(u32::from(lanes)), rounding(suffix)?.map(|mode| mode as u32));
    let (overloads, op, literal) = match (stem, lanes, mode) {
        ("vload", 2.., None) => (LOAD, Std::vloadn, count),
        ("vstore", 2.., None) => (STORE, Std::vstoren, None),
        ("vload_half" | "vloada_half", 1, None) => (LOAD_HALF, Std::vload_half, None),
        ("vload_half", _, None) => (LOAD_HALF, Std::vload_halfn, count),
        ("vloada_half", _, None) => (LOAD_HALF, Std::vloada_halfn, count),
        ("vstore_half" | "vstorea_half", 1, None) => (STORE_HALF, Std::vstore_half, None),
        ("vstore_half" | "vstorea_half", 1, _) => (STORE_HALF, Std::vstore_half_r, mode),
        ("vstore_half", _, None) => (STORE_HALF, Std::vstore_halfn, None),
        ("vstore_half", ..) => (STORE_HALF, Std::vstore_halfn_r, mode),
        ("vstorea_half", _, None) => (STORE_HALF, Std::vstorea_halfn, None),
        ("vstorea_half", ..) => (STORE_HALF, Std::vstorea_halfn_r, mode),
        _ => return None,
    };
    Some(Builtin::new(overloads, Action::Extended([op; 3], literal)).with_lanes(lanes))
}

const WORDS: u16 = INT32 | INT64;

/// The instructions of a read-modify-write operation, and whether it has a floating form.
fn modification(name: &str) -> Option<([Op; 3], bool)> {
    Some(match name {
        "add" => ([Op::AtomicFAddEXT, Op::AtomicIAdd, Op::AtomicIAdd], true),
        "sub" => ([Op::AtomicISub; 3], true),
        "min" => ([Op::AtomicFMinEXT, Op::AtomicSMin, Op::AtomicUMin], true),
        "max" => ([Op::AtomicFMaxEXT, Op::AtomicSMax, Op::AtomicUMax], true),
        "and" => ([Op::AtomicAnd; 3], false),
        "or" => ([Op::AtomicOr; 3], false),
        "xor" => ([Op::AtomicXor; 3], false),
        _ => return None,
    })
}

/// The atomics of C11. The `_explicit` names share their overloads with the plain ones.
fn atomic(name: &str) -> Option<Builtin> {
    const OBJECT: Parameter = To(&AtomicT, WRITABLE);
    const EXPECTED: Parameter = To(&T, WRITABLE);
    const ALL: u16 = WORDS | FLOATS;
    /// An overload as it stands, with its orders, and with a scope after them.
    macro_rules! ordered {
        ($scalars:expr, ($($operand:expr),*), ($($order:expr),+) -> $result:expr) => {
            overloads! {
                $scalars, SCALAR => (OBJECT $(, $operand)*) -> $result;
                $scalars, SCALAR => (OBJECT $(, $operand)* $(, $order)+) -> $result;
                $scalars, SCALAR => (OBJECT $(, $operand)* $(, $order)+, UINT) -> $result;
            }
        };
    }
    let name = name.strip_prefix("atomic_")?;
    let simple = |overloads, op, operands| Builtin::new(overloads, Action::Atomic([op; 3], operands));
    Some(match name.strip_suffix("_explicit").unwrap_or(name) {
        "init" => Builtin::new(overloads!(ALL, SCALAR => (OBJECT, T) -> Void), Action::AtomicInit),
        "load" => simple(ordered!(ALL, (), (UINT) -> T), Op::AtomicLoad, 0),
        "store" => simple(ordered!(ALL, (T), (UINT) -> Void), Op::AtomicStore, 1),
        "exchange" => simple(ordered!(ALL, (T), (UINT) -> T), Op::AtomicExchange, 1),
        "flag_test_and_set" => simple(ordered!(FIXED, (), (UINT) -> BOOL), Op::AtomicFlagTestAndSet, 0),
        "flag_clear" => simple(ordered!(FIXED, (), (UINT) -> Void), Op::AtomicFlagClear, 0),
        "compare_exchange_strong" | "compare_exchange_weak" => {
            const SCALARS: u16 = ALL & !only(Scalar::Half);
            Builtin::new(ordered!(SCALARS, (EXPECTED, T), (UINT, UINT) -> BOOL), Action::CompareExchange)
        }
        other => match modification(other.strip_prefix("fetch_")?)? {
            (ops, true) => Builtin::new(ordered!(ALL, (T), (UINT) -> T), Action::Atomic(ops, 1)),
            (ops, false) => Builtin::new(ordered!(WORDS, (T), (UINT) -> T), Action::Atomic(ops, 1)),
        },
    })
}

/// The atomics of OpenCL C 1.x.
fn legacy_atomic(name: &str) -> Option<Builtin> {
    const OBJECT: Parameter = To(&T, WRITABLE);
    const STEP: Overloads = overloads!(WORDS, SCALAR => (OBJECT) -> T);
    let (overloads, ops): (Overloads, _) = match name.strip_prefix("atomic_").or(name.strip_prefix("atom_"))? {
        "inc" => (STEP, [Op::AtomicIIncrement; 3]),
        "dec" => (STEP, [Op::AtomicIDecrement; 3]),
        "xchg" => (overloads!(WORDS | SINGLE, SCALAR => (OBJECT, T) -> T), [Op::AtomicExchange; 3]),
        "cmpxchg" => (overloads!(WORDS, SCALAR => (OBJECT, T, T) -> T), [Op::AtomicCompareExchange; 3]),
        other => (overloads!(WORDS, SCALAR => (OBJECT, T) -> T), modification(other)?.0),
    };
    Some(Builtin::new(overloads, Action::LegacyAtomic(ops)))
}

fn image(name: &str) -> Option<Builtin> {
    const SAMPLED: Parameter = Image(|shape, access| access == AccessQualifier::ReadOnly && !shape.is_buffer);
    const READ: Parameter = Image(|_, access| access != AccessQualifier::WriteOnly);
    const WRITTEN: Parameter = Image(|_, access| access != AccessQualifier::ReadOnly);
    const WHOLE: Parameter = Coordinate(Scalar::Int);
    const READS: Overloads = overloads! {
        FIXED, SCALAR => (SAMPLED, Sampler, WHOLE) -> Texel;
        FIXED, SCALAR => (SAMPLED, Sampler, Coordinate(Scalar::Float)) -> Texel;
        FIXED, SCALAR => (READ, WHOLE) -> Texel;
    };
    const WRITES: Overloads = overloads!(FIXED, SCALAR => (WRITTEN, WHOLE, Texel) -> Void);
    const EVERY: Overloads = overloads!(FIXED, SCALAR => (Image(|_, _| true)) -> INT);
    const PLANE: Parameter = Image(|shape, _| shape.dimensions >= 2);
    let query = |overloads, query| Some(Builtin::new(overloads, Action::ImageQuery(query)));
    let (builtin, suffix) = match name.split_once("_image")? {
        ("read", suffix) => (Builtin::new(READS, Action::ReadImage), suffix),
        ("write", suffix) => (Builtin::new(WRITES, Action::WriteImage), suffix),
        ("get", "_width") => return query(EVERY, ImageQuery::Extent(0)),
        ("get", "_height") => return query(overloads!(FIXED, SCALAR => (PLANE) -> INT), ImageQuery::Extent(1)),
        ("get", "_depth") => {
            return query(
                overloads!(FIXED, SCALAR => (Image(|shape, _| shape.dimensions == 3)) -> INT),
                ImageQuery::Extent(2),
            );
        }
        ("get", "_array_size") => {
            return query(overloads!(FIXED, SCALAR => (Image(|shape, _| shape.is_array)) -> SIZE), ImageQuery::Layers);
        }
        ("get", "_dim") => return query(overloads!(FIXED, SCALAR => (PLANE) -> Extents), ImageQuery::Dimensions),
        ("get", "_channel_order") => return query(EVERY, ImageQuery::ChannelOrder),
        ("get", "_channel_data_type") => return query(EVERY, ImageQuery::ChannelType),
        _ => return None,
    };
    let scalar = match suffix {
        "f" => Scalar::Float,
        "h" => Scalar::Half,
        "i" => Scalar::Int,
        "ui" => Scalar::UInt,
        _ => return None,
    };
    Some(Builtin { named_scalar: Some(scalar), ..builtin })
}
