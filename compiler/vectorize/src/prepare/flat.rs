//! Tells whether a kernel uses its group and local ids only to make up its global id, as in `group * 8 + local`.
//!
//! Such a *flat* kernel computes the same if each work-item is given the group 0 and a local id as large as its global
//! one. It can then run as a plain range of work-items, however narrow or odd its work-groups are.
//!
//! The test imagines adding 1 to the group id and taking the group's size from the local id, and follows the change
//! through linear operations. **It must have cancelled before it reaches anything else**: a load, a store, a branch or
//! other arithmetic. The snapshot `flat.cl` has a kernel of each kind.

use weft_ir::analysis::{Cfg, Linear, without_resizing};
use weft_ir::*;

/// By dimension, how much a value would change if a work-item moved to the next group and its local id fell to match.
type Drift = [u64; 3];

/// Its work-items must not [cooperate](super::Needs::cooperation).
pub fn is_flat(kernel: &Function, group: [u32; 3]) -> bool {
    // The value of a constant or a local size.
    let factor = |value: Value| {
        let value = without_resizing(kernel, value);
        match kernel[value].op {
            Op::Query(Query::Axis(Axis::LocalSize | Axis::EnqueuedLocalSize, axis)) => {
                Some(group[usize::from(axis)].into())
            }
            _ => kernel.as_const(value),
        }
    };
    let mut drifts = SecondaryMap::<Value, Drift>::new();
    for block in Cfg::new(kernel).order {
        for &inst in &kernel[block].insts {
            let Inst { op, ty, ref args, .. } = kernel[inst];
            let scaled = |value: Value, by: u64| drifts[value].map(|drift| drift.wrapping_mul(by));
            let sum = |x: Drift, y: Drift| [0, 1, 2].map(|axis| x[axis].wrapping_add(y[axis]));
            // In a dimension of size 1, the group id is the one that stands for the global id.
            let along = |axis: u8, drift: fn(u64) -> u64| {
                [0, 1, 2].map(|own| if own == axis.into() && group[own] > 1 { drift(group[own].into()) } else { 0 })
            };
            let drift = match op {
                Op::Query(Query::Axis(Axis::GroupId, axis)) => along(axis, |_| 1),
                Op::Query(Query::Axis(Axis::LocalId, axis)) => along(axis, u64::wrapping_neg),
                _ if args.iter().all(|&arg| drifts[arg] == [0; 3]) => continue,
                Op::Convert(Convert::Wrap) => drifts[args[0]],
                _ if let Some(Linear { terms, .. }) = Linear::of(kernel, inst) => {
                    terms.into_iter().fold([0; 3], |total, (term, by)| sum(total, scaled(term, by as u64)))
                }
                Op::Binary(Binary::Mul) if let Some(by) = factor(args[1]) => scaled(args[0], by),
                Op::Binary(Binary::Mul) if let Some(by) = factor(args[0]) => scaled(args[1], by),
                _ => return false,
            };
            drifts[inst] = drift.map(|drift| drift & ty.ones());
        }
        if kernel[block].terminator.uses().any(|value| drifts[value] != [0; 3]) {
            return false;
        }
    }
    true
}
