//! The passes that work on loops.

mod accesses;
mod accumulate;
mod addresses;
mod array_lanes;
mod exits;
mod fission;
mod grid_stride;
mod hoist;
mod indexing;
mod regroup;
mod reroll;
mod retry;
mod rotate;
mod shifts;
mod trip_count;
mod unroll;
mod window;

pub use addresses::step_addresses;
pub use exits::split_exit_tests;
pub use fission::split_crowded_loops;
pub use grid_stride::{GridStride, Limit, end_covered_loops, grid_strides, rotate_covered_loops};
pub use reroll::reroll;
pub use retry::fold_retries;
pub use shifts::count_shifts;
pub use trip_count::trip_counts;
pub use unroll::{Unrolled, unroll};

use crate::flow::Flow;
use crate::known::Known;
use weft_ir::Function;

/// Moves what a loop computes or loads anew each time, with the same result, ahead of it. It only moves instructions,
/// so it suits every form. Values and blocks keep their numbers.
pub fn hoist_invariants(func: &mut Function) {
    if let Some(flow) = Flow::of_loops(func) {
        hoist::hoist(func, &flow, &Known::default());
    }
}

/// For the vectorizer's output, in which an [array](Known::keeps_array_loops) may have become a few vectors of memory.
pub fn keep_sums_in_registers(func: &mut Function) {
    let known = Known::default();
    // In lanes, a loop over such an array has one round or none. Unrolling it leaves addresses that are constants.
    if unroll(func, &known) != Unrolled::Nothing {
        crate::clean_up(func);
    }
    if optimize_loops(func, &known) {
        crate::clean_up(func);
    }
}

/// Hoists invariants and keeps accumulators in registers, rotating the loops where that takes it. Returns whether a
/// clean-up has anything to do.
pub fn optimize_loops(func: &mut Function, known: &Known) -> bool {
    let mut changed = false;
    for may_rotate in [true, false] {
        let Some(flow) = Flow::of_loops(func) else { break };
        let mut guarded: Vec<_> = rotate::loops_on_a_flag(func, &flow).collect();
        changed |= regroup::regroup(func, &flow);
        let hoisted = hoist::hoist(func, &flow, known);
        changed |= hoisted.moved;
        guarded.extend(hoisted.guarded);
        if hoisted.saw_fixed_store
            && let Some(flow) = Flow::of_loops(func)
        {
            changed |= accumulate::promote_accumulators(func, &flow, known, &mut guarded);
        }
        if !may_rotate || !rotate::rotate(func, guarded) {
            break;
        }
        changed = true;
    }
    changed
}
