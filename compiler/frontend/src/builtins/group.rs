//! Work-group and sub-group functions.

use super::overload::Parameter::*;
use super::overload::*;
use super::{Action, Builtin, Instruction, is_core};
use crate::context::Dialect;
use crate::types::Scalar;
use spirv::{Capability, GroupOperation, Op, Scope};

pub type Overloads = &'static [Overload];

/// Narrower integers are promoted.
const WIDE: u16 = INT32 | INT64 | FLOATS;
const PREDICATE: Overloads = overloads!(FIXED, SCALAR => (INT) -> INT);
const INDEXED: Overloads = overloads!(NUMBERS, SCALAR => (T, UINT) -> T);
const BALLOT: Parameter = Is(Scalar::UInt, 4);

pub fn lookup(name: &str, dialect: &Dialect) -> Option<Builtin> {
    if let Some(name) = name.strip_prefix("work_group_") {
        return work_group(name);
    }
    let name = name.strip_prefix("sub_group_")?;
    let extension = "cl_khr_subgroup_extended_types";
    let has_extended_types = dialect.target.has(extension) || is_core(extension, dialect);
    sub_group(name, has_extended_types).or_else(|| non_uniform(name)).or_else(|| non_uniform_arithmetic(name))
}

pub fn in_scope(scope: Scope, op: Op, capability: Capability) -> Instruction {
    Instruction { scope: Some(scope), ..Instruction::new(op).with(capability) }
}

/// Splits `reduce_add` or `scan_inclusive_min`.
fn split_operation(name: &str) -> Option<(GroupOperation, &str)> {
    let operations = [
        ("reduce_", GroupOperation::Reduce),
        ("scan_inclusive_", GroupOperation::InclusiveScan),
        ("scan_exclusive_", GroupOperation::ExclusiveScan),
    ];
    operations.into_iter().find_map(|(prefix, operation)| Some((operation, name.strip_prefix(prefix)?)))
}

/// What work-groups and sub-groups have in common.
pub fn collective(name: &str, scope: Scope, numbers: Overloads) -> Option<Builtin> {
    let base = |op| in_scope(scope, op, Capability::Groups);
    match name {
        "all" => return Some(Builtin::new(PREDICATE, base(Op::GroupAll).taking_truth().giving_truth())),
        "any" => return Some(Builtin::new(PREDICATE, base(Op::GroupAny).taking_truth().giving_truth())),
        _ => {}
    }
    let (operation, ops) = match split_operation(name)? {
        (operation, "add") => (operation, [Op::GroupFAdd, Op::GroupIAdd, Op::GroupIAdd]),
        (operation, "min") => (operation, [Op::GroupFMin, Op::GroupSMin, Op::GroupUMin]),
        (operation, "max") => (operation, [Op::GroupFMax, Op::GroupSMax, Op::GroupUMax]),
        _ => return None,
    };
    Some(Builtin::new(numbers, Instruction { ops, operation: Some(operation), ..base(Op::Nop) }))
}

const WIDE_NUMBER: Overloads = overloads!(WIDE, SCALAR => (T) -> T);
const ANY_NUMBER: Overloads = overloads!(NUMBERS, SCALAR => (T) -> T);

fn work_group(name: &str) -> Option<Builtin> {
    const BROADCAST: Overloads = overloads! {
        WIDE, SCALAR => (T, SIZE) -> T;
        WIDE, SCALAR => (T, SIZE, SIZE) -> T;
        WIDE, SCALAR => (T, SIZE, SIZE, SIZE) -> T;
    };
    const WORD: Overloads = overloads!(INT32 | INT64, SCALAR => (T) -> T);
    let broadcast = (name == "broadcast").then(|| Builtin::new(BROADCAST, Action::WorkGroupBroadcast));
    if let Some(core) = broadcast.or_else(|| collective(name, Scope::Workgroup, WIDE_NUMBER)) {
        return Some(core.needing("__opencl_c_work_group_collective_functions"));
    }
    let (operation, name) = split_operation(name)?;
    let base = |op| Instruction {
        operation: Some(operation),
        ..in_scope(Scope::Workgroup, op, Capability::GroupUniformArithmeticKHR)
    };
    let logical = |op| Builtin::new(PREDICATE, base(op).taking_truth().giving_truth());
    let builtin = match name {
        "mul" => {
            let ops = [Op::GroupFMulKHR, Op::GroupIMulKHR, Op::GroupIMulKHR];
            Builtin::new(WIDE_NUMBER, Instruction { ops, ..base(Op::Nop) })
        }
        "and" => Builtin::new(WORD, base(Op::GroupBitwiseAndKHR)),
        "or" => Builtin::new(WORD, base(Op::GroupBitwiseOrKHR)),
        "xor" => Builtin::new(WORD, base(Op::GroupBitwiseXorKHR)),
        "logical_and" => logical(Op::GroupLogicalAndKHR),
        "logical_or" => logical(Op::GroupLogicalOrKHR),
        "logical_xor" => logical(Op::GroupLogicalXorKHR),
        _ => return None,
    };
    Some(builtin.needing("cl_khr_work_group_uniform_arithmetic"))
}

fn sub_group(name: &str, has_extended_types: bool) -> Option<Builtin> {
    let (numbers, broadcast): (Overloads, Overloads) = match has_extended_types {
        true => (ANY_NUMBER, overloads!(NUMBERS, ANY => (T, UINT) -> T)),
        false => (WIDE_NUMBER, overloads!(WIDE, SCALAR => (T, UINT) -> T)),
    };
    let builtin = match name {
        "broadcast" => Builtin::new(broadcast, in_scope(Scope::Subgroup, Op::GroupBroadcast, Capability::Groups)),
        _ => collective(name, Scope::Subgroup, numbers)?,
    };
    Some(builtin.needing("cl_khr_subgroups"))
}

/// An extension, and the capability of its instructions.
type Family = (&'static str, Capability);
const VOTE: Family = ("cl_khr_subgroup_non_uniform_vote", Capability::GroupNonUniformVote);
const BALLOTS: Family = ("cl_khr_subgroup_ballot", Capability::GroupNonUniformBallot);
const SHUFFLE: Family = ("cl_khr_subgroup_shuffle", Capability::GroupNonUniformShuffle);
const RELATIVE: Family = ("cl_khr_subgroup_shuffle_relative", Capability::GroupNonUniformShuffleRelative);
const ROTATE: Family = ("cl_khr_subgroup_rotate", Capability::GroupNonUniformRotateKHR);
const ARITHMETIC: Family = ("cl_khr_subgroup_non_uniform_arithmetic", Capability::GroupNonUniformArithmetic);
const CLUSTERED: Family = ("cl_khr_subgroup_clustered_reduce", Capability::GroupNonUniformClustered);

fn non_uniform(name: &str) -> Option<Builtin> {
    const OF_BALLOT: Overloads = overloads!(FIXED, SCALAR => (BALLOT) -> UINT);
    let plain = Instruction::new;
    let test = |op| plain(op).giving_truth();
    let count = |operation| Instruction { operation: Some(operation), ..plain(Op::GroupNonUniformBallotBitCount) };
    let ((extension, capability), overloads, instruction): (Family, Overloads, _) = match name {
        "elect" => (VOTE, overloads!(FIXED, SCALAR => () -> INT), test(Op::GroupNonUniformElect)),
        "non_uniform_all" => (VOTE, PREDICATE, test(Op::GroupNonUniformAll).taking_truth()),
        "non_uniform_any" => (VOTE, PREDICATE, test(Op::GroupNonUniformAny).taking_truth()),
        "non_uniform_all_equal" => (VOTE, overloads!(NUMBERS, SCALAR => (T) -> INT), test(Op::GroupNonUniformAllEqual)),
        "non_uniform_broadcast" => {
            (BALLOTS, overloads!(NUMBERS, ANY => (T, UINT) -> T), plain(Op::GroupNonUniformBroadcast))
        }
        "broadcast_first" => (BALLOTS, ANY_NUMBER, plain(Op::GroupNonUniformBroadcastFirst)),
        "ballot" => {
            (BALLOTS, overloads!(FIXED, SCALAR => (INT) -> BALLOT), plain(Op::GroupNonUniformBallot).taking_truth())
        }
        "inverse_ballot" => {
            (BALLOTS, overloads!(FIXED, SCALAR => (BALLOT) -> INT), test(Op::GroupNonUniformInverseBallot))
        }
        "ballot_bit_extract" => {
            (BALLOTS, overloads!(FIXED, SCALAR => (BALLOT, UINT) -> INT), test(Op::GroupNonUniformBallotBitExtract))
        }
        "ballot_bit_count" => (BALLOTS, OF_BALLOT, count(GroupOperation::Reduce)),
        "ballot_inclusive_scan" => (BALLOTS, OF_BALLOT, count(GroupOperation::InclusiveScan)),
        "ballot_exclusive_scan" => (BALLOTS, OF_BALLOT, count(GroupOperation::ExclusiveScan)),
        "ballot_find_lsb" => (BALLOTS, OF_BALLOT, plain(Op::GroupNonUniformBallotFindLSB)),
        "ballot_find_msb" => (BALLOTS, OF_BALLOT, plain(Op::GroupNonUniformBallotFindMSB)),
        "shuffle" => (SHUFFLE, INDEXED, plain(Op::GroupNonUniformShuffle)),
        "shuffle_xor" => (SHUFFLE, INDEXED, plain(Op::GroupNonUniformShuffleXor)),
        "shuffle_up" => (RELATIVE, INDEXED, plain(Op::GroupNonUniformShuffleUp)),
        "shuffle_down" => (RELATIVE, INDEXED, plain(Op::GroupNonUniformShuffleDown)),
        "rotate" => (ROTATE, overloads!(NUMBERS, SCALAR => (T, INT) -> T), plain(Op::GroupNonUniformRotateKHR)),
        "clustered_rotate" => {
            (ROTATE, overloads!(NUMBERS, SCALAR => (T, INT, UINT) -> T), plain(Op::GroupNonUniformRotateKHR))
        }
        _ => return None,
    };
    let instruction = Instruction { scope: Some(Scope::Subgroup), ..instruction.with(capability) };
    Some(Builtin::new(overloads, instruction).needing(extension))
}

fn non_uniform_arithmetic(name: &str) -> Option<Builtin> {
    /// The overloads for numbers, integers and predicates.
    const WHOLE: [Overloads; 3] = [ANY_NUMBER, overloads!(INTEGERS, SCALAR => (T) -> T), PREDICATE];
    const IN_CLUSTERS: [Overloads; 3] =
        [INDEXED, overloads!(INTEGERS, SCALAR => (T, UINT) -> T), overloads!(FIXED, SCALAR => (INT, UINT) -> INT)];
    let ((extension, capability), [numbers, integers, predicates], (operation, name)) =
        match name.strip_prefix("clustered_reduce_") {
            Some(name) => (CLUSTERED, IN_CLUSTERS, (GroupOperation::ClusteredReduce, name)),
            None => (ARITHMETIC, WHOLE, split_operation(name.strip_prefix("non_uniform_")?)?),
        };
    let (overloads, ops) = match name {
        "add" => (numbers, [Op::GroupNonUniformFAdd, Op::GroupNonUniformIAdd, Op::GroupNonUniformIAdd]),
        "mul" => (numbers, [Op::GroupNonUniformFMul, Op::GroupNonUniformIMul, Op::GroupNonUniformIMul]),
        "min" => (numbers, [Op::GroupNonUniformFMin, Op::GroupNonUniformSMin, Op::GroupNonUniformUMin]),
        "max" => (numbers, [Op::GroupNonUniformFMax, Op::GroupNonUniformSMax, Op::GroupNonUniformUMax]),
        "and" => (integers, [Op::GroupNonUniformBitwiseAnd; 3]),
        "or" => (integers, [Op::GroupNonUniformBitwiseOr; 3]),
        "xor" => (integers, [Op::GroupNonUniformBitwiseXor; 3]),
        "logical_and" => (predicates, [Op::GroupNonUniformLogicalAnd; 3]),
        "logical_or" => (predicates, [Op::GroupNonUniformLogicalOr; 3]),
        "logical_xor" => (predicates, [Op::GroupNonUniformLogicalXor; 3]),
        _ => return None,
    };
    let is_logical = name.starts_with("logical_");
    let instruction = Instruction {
        ops,
        operation: Some(operation),
        takes_truth: is_logical,
        gives_truth: is_logical,
        ..in_scope(Scope::Subgroup, Op::Nop, capability)
    };
    Some(Builtin::new(overloads, instruction).needing(extension))
}
