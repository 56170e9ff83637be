//! The loops that cover a box of work-items with tiles.
//!
//! With a fast tile of 32 work-items and a general one of 8, in one dimension:
//!
//! ```c
//! for (origin = first; origin < end; origin += 32) {
//!     if (end - origin < 32) goto give_up;
//!     fast tile;                  // A failed guess also leads to give_up.
//!     continue;
//! give_up:
//!     for (at = origin; at < min(origin + 32, end); at += 8) general tile, with the lanes past the end masked off;
//! }
//! ```
//!
//! A plan may have an *edge* tile too, which stands between the two.
//!
//! Tests and loops are left out where the size of the box is known to make them needless. A region in which
//! only some work-items are [busy](crate::regions::Busy) gets a smaller box.

use super::Part;
use crate::Tile;
use crate::analysis::Divergence;
use crate::emit::{self, Context, lane_numbers};
use crate::regions::Ids;
use weft_ir::analysis::split_offset;
use weft_ir::*;

/// A box that is not empty. `end` is one past the last coordinate, in each dimension.
#[derive(Clone, Copy)]
pub struct Bounds {
    pub first: [Value; 3],
    pub end: [Value; 3],
}

impl Bounds {
    /// The length of one side, if it is a constant.
    fn known_length(self, func: &Function, axis: usize) -> Option<u64> {
        let (first, first_offset) = split_offset(func, self.first[axis]);
        let (end, end_offset) = split_offset(func, self.end[axis]);
        let distance = if first == end { 0 } else { func.as_signed(end)? - func.as_signed(first)? };
        Some((distance + end_offset - first_offset) as u64)
    }

    fn is_known_multiple(self, func: &Function, axis: usize, size: u64) -> bool {
        size == 1 || self.known_length(func, axis).is_some_and(|length| length % size == 0)
    }
}

pub fn run_items(b: &mut Builder<'_>, part: &Part, context: Context<'_>, mut bounds: Bounds) {
    let Part { plan, slots, busy, .. } = part;
    let context = Context { slots, ..context };
    let general = plan.general_tile();
    if general.is_refilled {
        bounds.end[0] = b.binary_imm(Binary::Add, bounds.first[0], general.width.into());
        return run_general_tiles(b, part, context, bounds, true);
    }
    let axis = usize::from(general.lane_axis);
    // A fast tile is a multiple of the general one, so this also holds for what one leaves to general tiles.
    let are_full = bounds.is_known_multiple(b.func, axis, general.size()[axis]);
    let spans_tiles = |axis: usize| bounds.known_length(b.func, axis).is_none_or(|size| size > general.size()[axis]);
    if let Some(busy) = busy.as_ref().filter(|busy| spans_tiles(busy.axis)) {
        let is_scalar = plan.main_tile().items() == 1;
        let ids = busy.ids(b, &context, bounds.end[busy.axis], is_scalar);
        if b.func.as_const(ids.step) != Some(1) {
            return run_in_steps(b, part, context, bounds, busy.axis, ids);
        }
        (bounds.first[busy.axis], bounds.end[busy.axis]) = (ids.first, ids.end);
    }
    let guessing: Vec<&Divergence> = plan.fast.iter().chain(&plan.edge).collect();
    run_tiles(b, part, context, bounds, &guessing, are_full);
}

/// Covers the box with the first of the `guessing` tiles. Each leaves to the next what it gives up, and the last to general ones.
fn run_tiles(
    b: &mut Builder<'_>,
    part: &Part,
    context: Context<'_>,
    bounds: Bounds,
    guessing: &[&Divergence],
    are_full: bool,
) {
    let [fast, later @ ..] = guessing else { return run_general_tiles(b, part, context, bounds, are_full) };
    let body = &part.body;
    let tile = fast.tile();
    let size = tile.size();
    let has_guesses = body.insts().any(|inst| fast.guessed.contains(inst));
    each_tile(b, tile, bounds, &mut |b, origin| {
        let give_up = b.func.add_block();
        let mut end = [0, 1, 2].map(|axis| b.binary_imm(Binary::Add, origin[axis], size[axis] as i64));
        // The dimensions in which the last tile may stick out of the box.
        let uneven: Vec<usize> = (0..3).filter(|&axis| !bounds.is_known_multiple(b.func, axis, size[axis])).collect();
        for &axis in &uneven {
            let left = b.binary(Binary::Sub, bounds.end[axis], origin[axis]);
            let sticks_out = b.compare_imm(Compare::ULt, left, size[axis] as i64);
            let fits = b.func.add_block();
            b.branch(sticks_out, give_up, fits);
            b.block = fits;
        }
        let width = b.int(Type::I64, tile.width.into());
        let mask = first_lanes(b, width, tile.lanes);
        emit::tile(b, body, fast, Context { origin, ..context }, mask, Some(give_up));
        if !has_guesses && uneven.is_empty() {
            return;
        }

        let done = b.func.add_block();
        b.jump(done, &[]);
        b.block = give_up;
        for &axis in &uneven {
            let left = b.binary(Binary::Sub, bounds.end[axis], origin[axis]);
            let length = b.binary_imm(Binary::UMin, left, size[axis] as i64);
            end[axis] = b.binary(Binary::Add, origin[axis], length);
        }
        run_tiles(b, part, context, Bounds { first: origin, end }, later, are_full);
        b.jump(done, &[]);
        b.block = done;
    });
}

/// Runs single work-items: along `axis` those with these `ids`, and along the others all.
fn run_in_steps(b: &mut Builder<'_>, part: &Part, context: Context<'_>, bounds: Bounds, axis: usize, ids: Ids) {
    let others: Vec<usize> = (0..3).filter(|&other| other != axis).collect();
    nest_loops(b, &others, [1; 3], bounds, &mut |b, mut first| {
        b.do_while(&[ids.first], |b, state| {
            first[axis] = state[0];
            let end = first.map(|id| b.binary_imm(Binary::Add, id, 1));
            run_general_tiles(b, part, context, Bounds { first, end }, true);
            let next = b.binary(Binary::Add, state[0], ids.step);
            (b.compare(Compare::ULt, next, ids.end), [next][..].into())
        });
    });
}

fn run_general_tiles(b: &mut Builder<'_>, part: &Part, context: Context<'_>, bounds: Bounds, are_full: bool) {
    let tile = part.plan.general_tile();
    let axis = usize::from(tile.lane_axis);
    each_tile(b, tile, bounds, &mut |b, origin| {
        let mut count = b.int(Type::I64, tile.width.into());
        if !are_full {
            let left = b.binary(Binary::Sub, bounds.end[axis], origin[axis]);
            count = b.binary(Binary::UMin, left, count);
        }
        let mask = first_lanes(b, count, tile.lanes);
        emit::tile(b, &part.body, &part.plan.general, Context { origin, ..context }, mask, None);
    });
}

/// A mask with the first `count` of its lanes set.
fn first_lanes(b: &mut Builder<'_>, count: Value, lanes: u16) -> Value {
    let count = b.convert(Convert::Wrap, Scalar::I32, count);
    let counts = b.splat(count, lanes);
    let numbers = lane_numbers(b, lanes);
    b.compare(Compare::SLt, numbers, counts)
}

/// Emits the code for one tile, given its origin.
type Visit<'a> = &'a mut dyn FnMut(&mut Builder<'_>, [Value; 3]);

/// Emits `visit` in loops that give it the origin of each tile in the box.
pub fn each_tile(b: &mut Builder<'_>, tile: Tile, bounds: Bounds, visit: Visit<'_>) {
    nest_loops(b, &tile.nesting(), tile.size(), bounds, visit);
}

/// Emits a loop for each of `axes`, of which the last is the outermost.
fn nest_loops(b: &mut Builder<'_>, axes: &[usize], size: [u64; 3], bounds: Bounds, visit: Visit<'_>) {
    let Some((&axis, inner)) = axes.split_last() else { return visit(b, bounds.first) };
    if bounds.known_length(b.func, axis).is_some_and(|length| length <= size[axis]) {
        return nest_loops(b, inner, size, bounds, visit);
    }
    b.do_while(&[bounds.first[axis]], |b, state| {
        let mut first = bounds.first;
        first[axis] = state[0];
        nest_loops(b, inner, size, Bounds { first, ..bounds }, visit);
        let next = b.binary_imm(Binary::Add, state[0], size[axis] as i64);
        let again = if bounds.is_known_multiple(b.func, axis, size[axis]) {
            b.compare(Compare::Ne, next, bounds.end[axis])
        } else {
            // With a huge global offset `next` can wrap, but its distance from the end cannot.
            let beyond = b.binary(Binary::Sub, next, bounds.end[axis]);
            b.compare_imm(Compare::SLt, beyond, 0)
        };
        (again, [next][..].into())
    });
}
