//! Patterns that tell whether a [guess](super::speculation) is likely to hold.
//!
//! Every guess is tested when the tile runs, so a mistake here costs time and never changes a result.

use super::Flow;
use crate::prepare::index::Site;
use crate::prepare::is_global_size;
use rustc_hash::FxHashMap;
use weft_ir::analysis::{Induction, edge, without_resizing};
use weft_ir::*;

/// An id that is compared with a constant up to this is being tested for the range's first edge.
const MAX_MARGIN: u64 = 8;

/// What a test of an id against zero or against the global size says away from the range's edges.
pub fn holds_inside(func: &Function, test: Value, step_of: impl Fn(Value) -> i64) -> Option<bool> {
    let (Op::Compare(Compare::SLt | Compare::SLe), &[left, right]) = (func[test].op, &func[test].args[..]) else {
        return None;
    };
    let id_is_left = step_of(left) > 0;
    let limit = if id_is_left { right } else { (step_of(right) > 0).then_some(left)? };
    match func.as_signed(limit) {
        Some(limit) => (limit.unsigned_abs() <= MAX_MARGIN).then_some(!id_is_left),
        None => is_global_size(func, without_resizing(func, limit)).then_some(id_is_left),
    }
}

pub fn is_choice(func: &Function, value: Value) -> bool {
    use Binary::*;
    matches!(func[value].op, Op::Select | Op::Binary(SMin | SMax | UMin | UMax))
}

/// The choices that an index makes one after the other, as it does to mirror both ends of a row. A lone `abs(x - centre)` is
/// no such thing, and would be guessed wrong for half of the range.
pub fn folded_indices(func: &Function, flow: &Flow) -> EntitySet<Value> {
    let (mut in_index, mut folded) = (EntitySet::new(), EntitySet::new());
    for &inst in flow.order.iter().rev().flat_map(|&block| func[block].insts.iter().rev()) {
        if let Some(site) = Site::of(func, inst) {
            in_index.insert(site.position());
        } else if in_index.contains(inst) {
            in_index.extend(func[inst].args.iter().copied());
            let earlier = func[inst].args.iter().filter(|&&arg| is_choice(func, inst) && is_choice(func, arg));
            folded.extend(earlier.flat_map(|&arg| [arg, inst]));
        }
    }
    folded
}

/// What derives from the values that a loop carries, other than its counters.
pub fn wandering_values(func: &Function, flow: &Flow, inductions: &FxHashMap<Value, Induction>) -> EntitySet<Value> {
    let mut wandering = EntitySet::new();
    let in_loops = flow.order.iter().filter(|&&block| flow.loops.depth(block) > 0);
    // The second walk finds the sums whose terms wander.
    for &block in in_loops.clone().chain(in_loops) {
        for (position, &param) in func[block].params.iter().enumerate() {
            let wanders = match inductions.get(&param) {
                Some(counter) => counter.steps.iter().any(|&step| wandering.contains(step)),
                None if flow.loops.headed_by(block).is_some() => true,
                None => flow.cfg.incoming(block).any(|way| wandering.contains(edge(func, way).args[position])),
            };
            wandering.extend(wanders.then_some(param));
        }
        for &inst in &func[block].insts {
            wandering.extend(func[inst].args.iter().any(|&arg| wandering.contains(arg)).then_some(inst));
        }
    }
    wandering
}
