//! Full unrolling of loops with a constant trip count, from the inside out.
//!
//! The vectorizer multiplies code again and hides a loop's overhead, so this is sparing: a loop goes if it is tiny,
//! if the source asks, or if that frees a private array. Each barrier adds to the time that a compile takes, so a loop
//! with one stays until the kernel is hot. One with a barrier or a collective and a second exit always stays. The result
//! needs a clean-up, which folds the counters.

use super::array_lanes::loops_over_array_lanes;
use super::indexing::loops_that_index_arrays;
use super::trip_count::{TripCount, trip_count};
use super::window::window_count;
use crate::duplicate::Duplicator;
use crate::flow::Flow;
use crate::known::Known;
use crate::size::block_size;
use weft_ir::analysis::Loop;
use weft_ir::*;

/// The most instructions that a loop may become: by default, in a hot kernel, when the source asks, and to free an array.
const TINY: usize = 96;
const HOT: usize = 512;
const ASKED: usize = 2048;
const FREEING: usize = 6144;
/// A function may grow by this much, and by a multiple of its size.
const GROWTH: usize = 20_000;
const GROWTH_FACTOR: usize = 3;

/// A loop as it will be once its inner loops are dealt with.
#[derive(Clone, Default)]
struct Body {
    size: usize,
    has_loop: bool,
    has_barrier: bool,
    has_collective: bool,
}

struct Unrolling {
    id: Loop,
    trips: TripCount,
    /// It is a loop over a [window](super::window).
    keeps_first_test: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Unrolled {
    Nothing,
    Loops,
    /// Among them are some that it would have [kept](Known::keeps_array_loops) for few work-items.
    ArrayLoops,
}

pub fn unroll(func: &mut Function, known: &Known) -> Unrolled {
    let Some(flow) = Flow::of_loops(func) else { return Unrolled::Nothing };
    let array_loops = loops_over_array_lanes(func, &flow);
    let is_kept = |id: Loop| known.keeps_array_loops && array_loops.contains(id);
    let plan = plan(func, &flow, known, is_kept);
    if plan.is_empty() {
        return Unrolled::Nothing;
    }
    let has_array_loops = plan.iter().any(|step| array_loops.contains(step.id));
    let mut duplicator = Duplicator::default();
    let mut added = SecondaryMap::<Loop, Vec<Block>>::new();
    let mut copies = SecondaryMap::<Block, PackedOption<Block>>::new();
    for Unrolling { id, trips: TripCount { exit: (test, exit), count }, keeps_first_test } in plan {
        let header = flow.loops[id].header;
        let blocks = [&flow.loops[id].blocks[..], &added[id]].concat();
        // From the last iteration back to the second; the original blocks are the first.
        let mut next = None;
        for _ in 1..count {
            blocks.iter().for_each(|&block| copies[block] = duplicator.copy(func, block).into());
            let copy_of = |block: Block| copies[block].expand().unwrap_or(block);
            for &block in &blocks {
                for edge in func[copy_of(block)].terminator.edges_mut() {
                    edge.to = if edge.to == header { next.unwrap_or(header) } else { copy_of(edge.to) };
                }
            }
            decide(func, copy_of(test), if next.is_some() { 1 - exit } else { exit });
            next = Some(copy_of(header));
            for outer in flow.loops.around(header).skip(1) {
                added[outer].extend(blocks.iter().map(|&block| copy_of(block)));
            }
        }
        for &block in &blocks {
            copies[block] = None.into();
            let repeating = func[block].terminator.edges_mut().iter_mut().filter(|edge| edge.to == header);
            repeating.for_each(|edge| edge.to = next.unwrap_or(header));
        }
        if !keeps_first_test {
            decide(func, test, if next.is_some() { 1 - exit } else { exit });
        }
    }
    duplicator.finish(func);
    if has_array_loops { Unrolled::ArrayLoops } else { Unrolled::Loops }
}

/// Makes a branch always take one of its edges.
fn decide(func: &mut Function, block: Block, taken: usize) {
    let edge = func[block].terminator.edges()[taken].clone();
    func[block].terminator = Terminator::Jump(edge);
}

/// Inner loops come first.
fn plan(func: &Function, flow: &Flow, known: &Known, is_kept: impl Fn(Loop) -> bool) -> Vec<Unrolling> {
    let mut bodies = SecondaryMap::<Loop, Body>::new();
    for &block in &flow.cfg.order {
        let Some(id) = flow.loops.innermost(block) else { continue };
        let body = &mut bodies[id];
        body.size += block_size(func, block);
        for op in func[block].insts.iter().map(|&inst| func[inst].op) {
            body.has_barrier |= op == Op::Barrier;
            body.has_collective |= op.is_convergent();
        }
    }
    let freeing = loops_that_index_arrays(func, flow);
    let mut room = GROWTH + GROWTH_FACTOR * func.values.len();
    let mut plan = Vec::new();
    for (id, data) in flow.loops.loops.iter().rev() {
        let mut body = bodies[id].clone();
        let limit = match func[data.header].hint {
            _ if body.has_collective && flow.exits(func, id).count() > 1 => 0,
            Hint::Rolled => 0,
            _ if body.has_barrier => {
                if known.is_hot && !body.has_loop {
                    HOT
                } else {
                    0
                }
            }
            _ if is_kept(id) => 0,
            _ if freeing.contains(id) => FREEING,
            Hint::Unroll => ASKED,
            _ if body.has_loop => 0,
            // Many copies of a short loop would take longer to compile than their iterations do.
            _ if known.is_hot || data.parent.is_some_and(|parent| freeing.contains(parent)) => HOT,
            _ => TINY,
        };
        // A loop that tests first runs its test once more than its body.
        let most = (limit.min(room) / body.size + 1) * usize::from(limit > 0);
        let certain = trip_count(func, flow, id, most);
        match certain.or_else(|| window_count(func, flow, id, most)) {
            Some(trips) => {
                body.size *= (trips.count - usize::from(trips.exit.0 == data.header && data.blocks.len() > 1)).max(1);
                room = room.saturating_sub(body.size);
                plan.push(Unrolling { id, trips, keeps_first_test: certain.is_none() });
            }
            None => body.has_loop = true,
        }
        if let Some(parent) = data.parent.map(|parent| &mut bodies[parent]) {
            parent.size += body.size;
            parent.has_loop |= body.has_loop;
            parent.has_barrier |= body.has_barrier;
            parent.has_collective |= body.has_collective;
        }
    }
    plan
}
