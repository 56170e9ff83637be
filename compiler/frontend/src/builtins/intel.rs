//! The functions of Intel's extensions: shuffles and block accesses of sub-groups, and `bfloat16` conversions.

use super::group::{Overloads, collective, in_scope};
use super::overload::Parameter::*;
use super::overload::*;
use super::{Action, Builtin, Instruction};
use crate::AddressSpace;
use crate::types::{self, Scalar};
use spirv::{Capability, Op, Scope};

const SUB_GROUPS: &str = "cl_intel_subgroups";
const CHARS: &str = "cl_intel_subgroups_char";
const SHORTS: &str = "cl_intel_subgroups_short";

pub fn lookup(name: &str) -> Option<Builtin> {
    let name = name.strip_prefix("intel_")?;
    match name.strip_prefix("sub_group_") {
        Some(name) => shuffle(name).or_else(|| block(name)).or_else(|| narrow_collective(name)),
        None => bfloat16(name.strip_prefix("convert_")?),
    }
}

fn shuffle(name: &str) -> Option<Builtin> {
    const ONE: Overloads = overloads!(NUMBERS, ANY => (T, UINT) -> T);
    const TWO: Overloads = overloads!(NUMBERS, ANY => (T, T, UINT) -> T);
    let (overloads, op) = match name {
        "shuffle" => (ONE, Op::SubgroupShuffleINTEL),
        "shuffle_xor" => (ONE, Op::SubgroupShuffleXorINTEL),
        "shuffle_down" => (TWO, Op::SubgroupShuffleDownINTEL),
        "shuffle_up" => (TWO, Op::SubgroupShuffleUpINTEL),
        _ => return None,
    };
    Some(Builtin::new(overloads, Instruction::new(op).with(Capability::SubgroupShuffleINTEL)).needing(SUB_GROUPS))
}

/// `block_read4`, `block_write_us16` and their like.
fn block(name: &str) -> Option<Builtin> {
    const PLANE: Parameter = Image(|shape, _| shape.dimensions == 2 && !shape.is_array);
    const AT: Parameter = Is(Scalar::Int, 2);
    const ROWS: Parameter = To(&Element, &[AddressSpace::Global, AddressSpace::Local]);
    /// Those of a read, and those of a write.
    macro_rules! accesses {
        ($scalar:ident) => {[
            overloads!(only(Scalar::$scalar), ANY => (ROWS) -> T; only(Scalar::$scalar), ANY => (PLANE, AT) -> T),
            overloads! {
                only(Scalar::$scalar), ANY => (ROWS, T) -> Void;
                only(Scalar::$scalar), ANY => (PLANE, AT, T) -> Void;
            },
        ]};
    }
    /// The suffix, the overloads, the most rows, and the extension.
    const ELEMENTS: [(&str, [Overloads; 2], u8, &str); 5] = [
        ("_uc", accesses!(UChar), 16, CHARS),
        ("_us", accesses!(UShort), 16, SHORTS),
        ("_ui", accesses!(UInt), 8, SUB_GROUPS),
        ("_ul", accesses!(ULong), 8, "cl_intel_subgroups_long"),
        ("", accesses!(UInt), 8, SUB_GROUPS),
    ];
    let (writes, name) = match name.strip_prefix("block_read") {
        Some(name) => (false, name),
        None => (true, name.strip_prefix("block_write")?),
    };
    let (suffix, overloads, most_rows, extension) = ELEMENTS.into_iter().find(|row| name.starts_with(row.0))?;
    let (rows, "") = types::split_lanes(&name[suffix.len()..]) else { return None };
    let action = if writes { Action::BlockWrite } else { Action::BlockRead };
    let builtin = Builtin::new(overloads[usize::from(writes)], action).with_lanes(rows).needing(extension);
    (rows.is_power_of_two() && rows <= most_rows).then_some(builtin)
}

/// Broadcasts, reductions and scans that do not promote their operands.
fn narrow_collective(name: &str) -> Option<Builtin> {
    const NARROW: u16 = INTEGERS & !(INT32 | INT64);
    let builtin = match name {
        "all" | "any" => return None,
        "broadcast" => {
            let instruction = in_scope(Scope::Subgroup, Op::GroupBroadcast, Capability::Groups);
            Builtin::new(overloads!(NARROW, ANY => (T, UINT) -> T), instruction)
        }
        _ => collective(name, Scope::Subgroup, overloads!(NARROW, SCALAR => (T) -> T))?,
    };
    Some(builtin.needing(SHORTS))
}

/// `bfloat164_as_ushort4` and `as_bfloat164_float4`.
fn bfloat16(name: &str) -> Option<Builtin> {
    const NARROWING: Overloads = overloads!(SINGLE, ANY => (T) -> Each(Scalar::UShort));
    const WIDENING: Overloads = overloads!(only(Scalar::UShort), ANY => (T) -> Each(Scalar::Float));
    let (name, result, overloads, op) = match name.strip_prefix("as_bfloat16") {
        Some(name) => (name, "_float", WIDENING, Op::ConvertBF16ToFINTEL),
        None => (name.strip_prefix("bfloat16")?, "_as_ushort", NARROWING, Op::ConvertFToBF16INTEL),
    };
    let (lanes, name) = types::split_lanes(name);
    let builtin = Builtin::new(overloads, Instruction::new(op).with(Capability::BFloat16ConversionINTEL));
    let is_spelled_twice = types::split_lanes(name.strip_prefix(result)?) == (lanes, "");
    is_spelled_twice.then(|| builtin.with_lanes(lanes).needing("cl_intel_bfloat16_conversions"))
}
