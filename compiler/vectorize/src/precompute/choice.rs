//! Picks the invariant values that are worth a table.
//!
//! The search starts at the values that the rest of the kernel reads, and goes back through their operands until it
//! meets one that is costly. Costs count simple operations.

use super::Table;
use super::invariance::{Invariance, Runs};
use weft_ir::*;

/// What a value must cost, so that the saving far outweighs the load.
const WORTH_A_TABLE: u32 = 12;
const DIVISION: u32 = 6;
/// All tables together stay in the second-level cache.
const MAX_BYTES: u64 = 128 << 10;
/// How many instructions are looked at to price a value, which keeps the time linear.
const MAX_PRICED: usize = 48;
const MAX_ADDRESS_DEPTH: u32 = 8;

/// Whether a kernel has float arithmetic or a constant load that might be invariant. It takes one pass, and spares most
/// kernels the analysis.
pub fn may_precompute(kernel: &Function) -> bool {
    let mut varying = EntitySet::new();
    for block in analysis::Cfg::new(kernel).order {
        for &inst in &kernel[block].insts {
            let Inst { op, ty, ref args, .. } = kernel[inst];
            let reads_constant = matches!(op, Op::Load(Access { space: Space::Constant, .. }));
            let is_source = matches!(op, Op::Query(Query::Axis(Axis::GlobalId | Axis::GroupId, _)))
                || (op.effect() != Effect::Pure && !reads_constant);
            if is_source || args.iter().any(|&arg| varying.contains(arg)) {
                varying.insert(inst);
            } else if reads_constant || (ty.is_float() && op.access().is_none()) {
                return true;
            }
        }
        for edge in kernel[block].terminator.edges() {
            for (&param, &arg) in kernel[edge.to].params.iter().zip(&edge.args) {
                if varying.contains(arg) {
                    varying.insert(param);
                }
            }
        }
    }
    false
}

pub fn choose(invariance: &Invariance<'_>) -> Vec<Table> {
    let Invariance { func, flow, .. } = *invariance;
    let values = flow.order.iter().flat_map(|&block| func[block].params.iter().chain(&func[block].insts));
    let varying = values.filter(|&&value| invariance.dependence(value).is_none());
    let mut pending: Vec<Value> = varying.flat_map(|&value| invariance.sources(value)).collect();
    let mut seen = EntitySet::new();
    let mut tables = Vec::new();
    let mut room = MAX_BYTES;
    while let Some(value) = pending.pop() {
        if invariance.dependence(value).is_none() || !seen.insert(value) {
            continue;
        }
        match table_for(invariance, value).filter(|table| table.bytes <= room) {
            Some(table) => {
                room -= table.bytes;
                tables.push(table);
            }
            None => pending.extend(invariance.sources(value)),
        }
    }
    tables
}

/// Where the source computes a value. A parameter has no place of its own.
pub fn location(invariance: &Invariance<'_>, value: Value) -> Location {
    let sources = std::iter::successors(Some(value), |&value| invariance.sources(value).last().copied());
    let mut locations = sources.take(MAX_PRICED).map(|value| invariance.func[value].location);
    locations.find(|location| location.is_known()).unwrap_or_default()
}

fn table_for(invariance: &Invariance<'_>, value: Value) -> Option<Table> {
    let home = invariance.homes[value].expand()?;
    let dependence = invariance.dependence(value)?;
    let ty = invariance.func.ty(value);
    // An `i64` may be an address, which must stay in sight of the analyses that follow.
    if ty == Type::I64 || invariance.runs[home] == Runs::Sometimes || !is_costly(invariance, value) {
        return None;
    }
    let loops = invariance.loops_of(dependence, home);
    let items = invariance.items.filter(|_| dependence.by_item());
    let counts = loops.iter().map(|&(_, trips)| trips as u64).chain(items.map(u64::from));
    let bytes = counts.fold(ty.storable().lane_bytes().into(), u64::saturating_mul);
    Some(Table { value, home, loops, items, bytes })
}

fn is_costly(invariance: &Invariance<'_>, result: Value) -> bool {
    let func = invariance.func;
    let by_item = |value: Value| invariance.dependence(value).is_some_and(|dependence| dependence.by_item());
    // What a whole group shares is computed on scalars, and is nearly free beside what each work-item computes.
    let is_priced = |&value: &Value| {
        let is_warm = invariance.homes[value].expand().is_some_and(|home| func[home].hint != Hint::Cold);
        is_warm && by_item(value) == by_item(result)
    };
    let mut slice: Vec<Value> = [result].into_iter().filter(is_priced).collect();
    let mut next = 0;
    while next < slice.len() && slice.len() < MAX_PRICED {
        for source in invariance.sources(slice[next]).into_iter().filter(is_priced) {
            if !slice.contains(&source) {
                slice.push(source);
            }
        }
        next += 1;
    }
    let cost = |&value: &Value| match func[value].op {
        Op::Load(_) if !is_linear(invariance, func[value].args[0], MAX_ADDRESS_DEPTH) => WORTH_A_TABLE,
        Op::Param | Op::Query(_) | Op::Argument(_) | Op::Global(_) | Op::Convert(Convert::Bitcast) => 0,
        // An index is better left as it is, since a table would hide its stride.
        _ if !func.ty(result).is_float() && !func.data_type(value).is_float() => 0,
        Op::Binary(Binary::FDiv | Binary::SDiv | Binary::UDiv | Binary::SRem | Binary::URem) => DIVISION,
        Op::Unary(Unary::Sqrt) => DIVISION,
        _ => 1,
    };
    // Straight code on the arguments alone is hoisted out of the loops over work-items anyway.
    let is_hoisted = !by_item(result) && slice.iter().all(|&value| func[value].op != Op::Param);
    !is_hoisted && slice.iter().map(cost).sum::<u32>() >= WORTH_A_TABLE
}

/// Whether an address moves in even steps from one work-item to the next, so that a load from it is no gather.
fn is_linear(invariance: &Invariance<'_>, value: Value, depth: u32) -> bool {
    let Inst { op, ref args, .. } = invariance.func[value];
    let operands_are = || depth > 0 && args.iter().all(|&arg| is_linear(invariance, arg, depth - 1));
    match op {
        _ if invariance.dependence(value).is_some_and(|dependence| !dependence.by_item()) => true,
        Op::Query(_) | Op::Param => true,
        Op::PtrAdd | Op::Binary(Binary::Add | Binary::Sub) => operands_are(),
        Op::Convert(Convert::Wrap | Convert::SExt | Convert::ZExt) => operands_are(),
        Op::Binary(Binary::Mul | Binary::Shl) => invariance.func.as_const(args[1]).is_some() && operands_are(),
        _ => false,
    }
}
