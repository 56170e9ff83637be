//! Counts the iterations of a loop over a *window*: one whose limit is its start plus a constant.
//!
//! ```c
//! for (x = left; x < left + 8; x++) ...
//! for (row = y - 1; row <= y + 1; row++) ...
//! ```
//!
//! **The limit may have wrapped**, and the first test then fails. Once that has passed, the count is certain. So whoever
//! unrolls such a loop keeps its first test. The snapshot `unroll_windows.ir` shows that, and the case `loops/windows.cl`
//! has limits that wrap.

use super::trip_count::TripCount;
use crate::flow::Flow;
use weft_ir::analysis::{Affine, Induction, Loop};
use weft_ir::*;

/// How far a start and a limit are taken apart.
const DEPTH: u32 = 4;

/// The count for when the first test passes, if it is at most `limit`.
pub fn window_count(func: &Function, flow: &Flow, id: Loop, limit: usize) -> Option<TripCount> {
    let header = flow.loops[id].header;
    flow.tests(func, id).find_map(|(condition, exit)| {
        let (Op::Compare(compare), &[x, y]) = (func[condition].op, &func[condition].args[..]) else { return None };
        let stays_if_true = exit.1 == 1;
        let (low, high) = if stays_if_true { (x, y) } else { (y, x) };
        let is_inclusive = match compare {
            Compare::SLt | Compare::ULt => !stays_if_true,
            Compare::SLe | Compare::ULe => stays_if_true,
            _ => return None,
        };
        let position = func[header].params.iter().position(|&param| param == low || param == high)?;
        let induction = Induction::at(func, &flow.cfg, header, position)?;
        let (end, direction) = if induction.param == low { (high, 1) } else { (low, -1) };
        let step = induction.constant_step(func)?.checked_mul(direction).filter(|&step| step > 0)?;
        let mut length = Affine::of(func, end, DEPTH);
        length.add(func, induction.start?, -1, DEPTH, &|value| analysis::Linear::of(func, value));
        let length =
            length.terms.is_empty().then(|| func.ty(end).signed(length.constant.wrapping_mul(direction) as u64))?;
        // A counter that steps past its limit could wrap and go on. By steps of one, it would never end.
        let ends = if is_inclusive { step == 1 && flow.exits(func, id).count() == 1 } else { length % step == 0 };
        let count = usize::try_from(length / step).ok()? + usize::from(is_inclusive) + 1;
        (ends && (2..=limit).contains(&count)).then_some(TripCount { exit, count })
    })
}
