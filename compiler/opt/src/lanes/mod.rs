//! Passes on group form that put more useful bits in each register.
//!
//! The vectorizer sees only scalars of 32 and 64 bits, so it makes a vector of `i32` of a `uchar`, and sixteen such
//! vectors of a `uchar16`. Two passes win back what that loses:
//!
//! - [`merge_fields`] works on records in their memory order, where all of their fields undergo the same;
//! - [`narrow_lanes`] computes in 8- and 16-bit lanes, where that gives the same bits.
//!
//! Both rest on the [range](ranges) of each integer, and on how many of its low bits are [demanded](demand).

mod demand;
mod merge;
mod narrow;
mod ranges;
mod sums;
mod totals;

pub use merge::merge_fields;
pub use narrow::{LaneBits, narrow_lanes};

use weft_ir::*;

/// The operands of `value`, if it is this operation.
fn operands_of(func: &Function, value: Value, op: Binary) -> Option<[Value; 2]> {
    let inst = &func[value];
    (inst.op == Op::Binary(op)).then(|| [inst.args[0], inst.args[1]])
}

/// `x` and `c`, if the value is `x op c`.
fn with_constant(func: &Function, value: Value, op: Binary) -> Option<(Value, u64)> {
    let [x, y] = operands_of(func, value, op)?;
    Some((x, func.as_const(y)?))
}

/// The count of a shift, if it is a constant.
fn shift_count(func: &Function, shift: Value) -> Option<u32> {
    Some(func.as_const(func[shift].args[1])? as u32 % func.ty(shift).lane_bits())
}

/// `x`, if the value is `max(x, -x)`.
fn magnitude_of(func: &Function, value: Value) -> Option<Value> {
    let [x, negated] = operands_of(func, value, Binary::SMax)?;
    let [zero, same] = operands_of(func, negated, Binary::Sub)?;
    (same == x && func.as_const(zero) == Some(0)).then_some(x)
}

/// `x` and `y`, if the value is `max(x, y) - min(x, y)`, signed or not.
pub fn span_of(func: &Function, value: Value) -> Option<[Value; 2]> {
    let [high, low] = operands_of(func, value, Binary::Sub)?;
    let ends = |(max, min)| operands_of(func, high, max).filter(|&pair| operands_of(func, low, min) == Some(pair));
    [(Binary::SMax, Binary::SMin), (Binary::UMax, Binary::UMin)].into_iter().find_map(ends)
}

fn has_narrow_memory(func: &Function, inst: Value) -> bool {
    func[inst].op.access().is_some_and(|access| access.width != Width::Full)
}

/// A guess at how often a block runs.
fn frequency(func: &Function, loops: &analysis::Loops, block: Block) -> f32 {
    const TRIPS: f32 = 8.0;
    const MAX_DEPTH: u32 = 8;
    let rarity = if func[block].hint == Hint::Cold { TRIPS } else { 1.0 };
    TRIPS.powi(loops.depth(block).min(MAX_DEPTH) as i32) / rarity
}

/// Each parameter's block and position there.
type Homes = SecondaryMap<Value, Option<(Block, usize)>>;

fn parameter_homes(func: &Function, cfg: &analysis::Cfg) -> Homes {
    let mut homes = SecondaryMap::new();
    for &block in &cfg.order {
        for (position, &param) in func[block].params.iter().enumerate() {
            homes[param] = Some((block, position));
        }
    }
    homes
}
