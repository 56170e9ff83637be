//! Removes `for (i = global_id; i < n; i += global_size)` from launches that have a work-item for every `i`.
//!
//! People write such loops to suit any launch, and SYCL wraps one around a kernel whose range it has rounded up. The
//! vectorizer would have to run it under masks, and could guess nothing within it.

use super::rotate::{guard_of, rotate};
use crate::flow::Flow;
use crate::known::Known;
use serde::{Deserialize, Serialize};
use weft_ir::analysis::{Field, Loop, edge, unanimous, without_resizing};
use weft_ir::*;

/// How deep a condition is followed.
const MAX_DEPTH: u32 = 6;

/// A loop's test, of an index that steps by the range's size.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct GridStride {
    pub dimension: u8,
    pub limit: Limit,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Limit {
    Constant(u64),
    Field(Field),
}

impl GridStride {
    /// Whether a range ends the loop after one iteration, given the limit's bits. It must also be so short that an id
    /// plus its size is the same number in every integer type.
    pub fn is_covered_by(offset: usize, size: usize, limit: u64) -> bool {
        limit <= size as u64 && offset.saturating_add(size) <= 1 << 30
    }
}

pub fn grid_strides(func: &Function) -> Vec<GridStride> {
    let Some(flow) = flow_of_strides(func) else { return Vec::new() };
    flow.loops.loops.keys().flat_map(|id| tests(func, &flow, id)).map(|test| test.stride).collect()
}

/// Makes the covered loops that test first test last. Returns whether there were any.
pub fn rotate_covered_loops(func: &mut Function, known: &Known) -> bool {
    let Some(flow) = flow_of_strides(func) else { return false };
    let is_worth_it = |&id: &Loop| {
        let data = &flow.loops[id];
        let mut insts = data.blocks.iter().flat_map(|&block| &func[block].insts);
        let header_leaves = func.successors(data.header).any(|to| !flow.loops.contains(id, to));
        let header_repeats = func.successors(data.header).any(|to| to == data.header);
        (header_leaves && !header_repeats)
            && tests(func, &flow, id).any(|test| known.covers(test.stride))
            && !insts.any(|&inst| func[inst].op.is_convergent())
    };
    let headers = flow.loops.loops.keys().filter(is_worth_it).map(|id| guard_of(func, &flow, id)).collect();
    rotate(func, headers)
}

/// Fails the tests of the covered loops, and leaves the rest to a clean-up. Returns whether there were any.
pub fn end_covered_loops(func: &mut Function, known: &Known) -> bool {
    let Some(flow) = flow_of_strides(func) else { return false };
    let mut failing = Vec::new();
    for id in flow.loops.loops.keys() {
        let covered = tests(func, &flow, id).filter(|test| test.is_stepped && known.covers(test.stride));
        let covered: Vec<Value> = covered.map(|test| test.condition).collect();
        // They fail in the first iteration, which settles it if no other can follow.
        if !covered.is_empty() && !may_repeat(func, &flow, id, &covered) {
            failing.extend(covered);
        }
    }
    let (mut renames, never) = (Renames::default(), func.constant(Type::BOOL, 0));
    failing.iter().for_each(|&condition| renames.insert(condition, never));
    func.rename(&renames);
    !failing.is_empty()
}

fn flow_of_strides(func: &Function) -> Option<Flow> {
    let is_size = |inst: Value| matches!(func[inst].op, Op::Query(Query::Axis(Axis::GlobalSize, _)));
    func.insts().any(is_size).then(|| Flow::of_loops(func))?
}

struct Test {
    condition: Value,
    stride: GridStride,
    /// Whether it is of the index after its step, not before.
    is_stepped: bool,
}

/// The comparisons of a limit with a parameter of the loop that starts as a global id and steps by the global size.
fn tests(func: &Function, flow: &Flow, id: Loop) -> impl Iterator<Item = Test> {
    let data = &flow.loops[id];
    let position = move |index: Value| func[data.header].params.iter().position(|&param| param == index);
    let dimension_of = move |sum: Value| {
        let (Op::Binary(Binary::Add), &[x, y]) = (func[sum].op, &func[sum].args[..]) else { return None };
        [(x, y), (y, x)].into_iter().find_map(|(index, step)| {
            let position = position(without_resizing(func, index))?;
            let start = unanimous(flow.entries(id).map(|entry| edge(func, entry).args[position]))?;
            axis(func, start, Axis::GlobalId).filter(|&own| axis(func, step, Axis::GlobalSize) == Some(own))
        })
    };
    let next = move |position: usize| unanimous(flow.back_edges(id).map(|back| edge(func, back).args[position]));
    let own_blocks = data.blocks.iter().filter(move |&&block| flow.loops.innermost(block) == Some(id));
    own_blocks.flat_map(|&block| &func[block].insts).filter_map(move |&condition| {
        let Inst { op: Op::Compare(Compare::SLt | Compare::ULt), ref args, .. } = func[condition] else { return None };
        let (index, limit) = (without_resizing(func, args[0]), without_resizing(func, args[1]));
        let limit = func.as_const(limit).map(Limit::Constant).or_else(|| Field::of(func, limit).map(Limit::Field))?;
        let sum = position(index).and_then(next).map_or(index, |next| without_resizing(func, next));
        Some(Test { condition, stride: GridStride { dimension: dimension_of(sum)?, limit }, is_stepped: sum == index })
    })
}

/// The dimension in which `value` is this query.
fn axis(func: &Function, value: Value, wanted: Axis) -> Option<u8> {
    let Op::Query(Query::Axis(axis, dimension)) = func[without_resizing(func, value)].op else { return None };
    (axis == wanted).then_some(dimension)
}

/// Whether an iteration in which the `failing` conditions are false can reach the next.
fn may_repeat(func: &Function, flow: &Flow, id: Loop, failing: &[Value]) -> bool {
    let header = flow.loops[id].header;
    let (mut pending, mut seen) = (vec![header], EntitySet::new());
    while let Some(block) = pending.pop() {
        let decided = match func[block].terminator {
            Terminator::Branch(condition, _) => evaluate(func, condition, failing, MAX_DEPTH),
            _ => None,
        };
        for (taken, to) in [1, 0].into_iter().cycle().zip(func.successors(block)) {
            if decided.is_some_and(|bits| bits != taken) {
                continue;
            } else if to == header {
                return true;
            }
            pending.extend((flow.loops.contains(id, to) && seen.insert(to)).then_some(to));
        }
    }
    false
}

fn evaluate(func: &Function, value: Value, failing: &[Value], depth: u32) -> Option<u64> {
    let Inst { op, ty, ref args, .. } = func[value];
    let operands = || args.iter().map(|&arg| evaluate(func, arg, failing, depth - 1));
    match op {
        Op::Const(bits) => Some(bits),
        _ if failing.contains(&value) => Some(0),
        _ if depth == 0 || args.is_empty() => None,
        Op::Binary(Binary::And) if operands().any(|bits| bits == Some(0)) => Some(0),
        Op::Binary(Binary::Or) if operands().any(|bits| bits == Some(ty.ones())) => Some(ty.ones()),
        _ => eval::fold(op, ty, func.ty(args[0]), &operands().collect::<Option<Vec<_>>>()?),
    }
}
