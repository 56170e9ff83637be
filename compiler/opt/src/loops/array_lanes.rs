//! Finds the loops that treat a small private array as a vector, as code from tensor compilers does.
//!
//! ```c
//! float sums[16] = {0};
//! for (k = 0; k < n; k++)
//!     for (c = 0; c < 16; c++) sums[c] += x[k] * weights[16 * k + c];
//! ```
//!
//! With many work-items in lanes, unrolling the inner loop puts the sums in registers. With few, that loop is where the
//! lanes must come from, and it has to stay. This is an estimate: a wrong answer costs time, never correctness.

use super::trip_count::trip_count;
use crate::flow::Flow;
use crate::promote::Uses;
use weft_ir::analysis::{Affine, Linear, Loop};
use weft_ir::*;

/// Fewer iterations fill no register, and a longer loop is not unrolled anyway.
const TRIPS: std::ops::RangeInclusive<usize> = 8..=320;
/// How deep in an address a counter is looked for.
const MAX_DEPTH: u32 = 10;

/// The loops that index such arrays. Every access to one walks along it in an innermost loop. One such loop runs again
/// and again, hands nothing on, updates the array, and walks along other memory too.
pub fn loops_over_array_lanes(func: &Function, flow: &Flow) -> EntitySet<Loop> {
    let mut found = EntitySet::new();
    if func.slots.is_empty() {
        return found;
    }
    let uses = Uses::new(func, &flow.cfg);
    let (mut irregular, mut walked) = (EntitySet::<Slot>::new(), Vec::new());
    let (mut outer, mut streaming) = (EntitySet::new(), EntitySet::new());
    outer.extend(flow.loops.loops.values().filter_map(|data| data.parent));
    for &block in &flow.cfg.order {
        let innermost = flow.loops.innermost(block).filter(|&id| !outer.contains(id));
        for &inst in func[block].insts.iter().filter(|&&inst| matches!(func[inst].op, Op::Load(_) | Op::Store(_))) {
            let walking = innermost.filter(|&id| walks(func, flow, id, inst));
            match (uses.pointers[func[inst].args[0]], walking) {
                (Some(pointer), Some(id)) => walked.push((pointer.slot, id, func[inst].op.effect() == Effect::Writes)),
                // An initializer's stores will be joined into vectors, or are few.
                (Some(_), None) if func[inst].args.get(1).is_some_and(|&stored| func[stored].op.is_constant()) => {}
                (Some(pointer), None) => drop(irregular.insert(pointer.slot)),
                (None, _) => streaming.extend(walking),
            }
        }
    }
    let is_core = |id: Loop| {
        let data = &flow.loops[id];
        streaming.contains(id)
            && data.parent.is_some()
            && flow.inductions(func, id).count() == func[data.header].params.len()
            && trip_count(func, flow, id, TRIPS.end() + 1).is_some_and(|trips| trips.count >= *TRIPS.start())
    };
    let mut vectors = EntitySet::new();
    let updates = walked.iter().filter(|&&(slot, id, stores)| stores && !irregular.contains(slot) && is_core(id));
    vectors.extend(updates.map(|&(slot, ..)| slot));
    found.extend(walked.iter().filter(|&&(slot, ..)| vectors.contains(slot)).map(|&(_, id, _)| id));
    found
}

/// Whether each iteration accesses the scalar after the last one's.
fn walks(func: &Function, flow: &Flow, id: Loop, access: Value) -> bool {
    let parts = |value: Value| Linear::ignoring_sizes(func, value);
    let address = Affine::expanding(func, func[access].args[0], MAX_DEPTH, &parts);
    let moves =
        flow.inductions(func, id).filter_map(|own| own.constant_step(func)?.checked_mul(address.factor_of(own.param)));
    let ty = func.data_type(access);
    !ty.is_vector()
        && func[access].op.access().is_some_and(|at| moves.fold(0, i64::wrapping_add) == at.bytes(ty).into())
}
