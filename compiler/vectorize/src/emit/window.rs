//! Loads whose lanes lie close together, at distances that are constants.
//!
//! A row is a sub-group, so whatever is computed from the sub-group local id alone is a constant vector. A step of a scan
//! in local memory reads `sums[id - (lane < 2 ? 0 : 2)]`, which for eight lanes is:
//!
//! ```text
//! first + (0, 1, 0, 1, 2, 3, 4, 5)
//! ```
//!
//! That needs no gather. The *window* from the lowest index to the highest is loaded, and shuffled. If the step before has
//! stored that window, the optimizer then takes the load away too.
//!
//! This reads elements that no lane wants. So **all lanes must be active**, which puts those between two that are read,
//! or else the memory must have a [margin](crate::MARGIN). The snapshot `windows.cl` has both, and the case
//! `memory/windows.cl` has inactive lanes that point outside their buffer.

use super::transfer::{Transfer, move_vector};
use crate::prepare::index::locate;
use weft_ir::analysis::Affine;
use weft_ir::*;

/// How deep in an index the constants are looked for.
const MAX_DEPTH: u32 = 6;
/// The most elements in a window, for each lane.
const MAX_SPREAD: i64 = 2;

impl Transfer<'_> {
    /// Gives nothing unless the sites are such loads.
    pub(super) fn load_window(&self, b: &mut Builder<'_>, base: Value, indices: Value) -> Option<Values> {
        let first = &self.sites[0];
        let may_read_gaps = first.access.space.is_unshared() || b.func.as_const(self.mask) == Some(1);
        if !self.stored.is_empty() || first.access.volatile || !may_read_gaps || first.unit() != first.bytes() {
            return None;
        }
        let (shared, own) = separate(b.func, indices);
        let distance = |lane: usize| {
            let add = |sum: i64, &(term, factor): &(Value, i64)| {
                Some(sum.wrapping_add(factor.wrapping_mul(b.func.const_lane(term, lane)? as i64)))
            };
            own.terms.iter().try_fold(0, add).map(|sum| i64::from(sum as i32))
        };
        let distances: Vec<i64> = (0..self.lanes.into()).map(distance).collect::<Option<_>>()?;
        let lowest = *distances.iter().min()?;
        let length = distances.iter().max()? - lowest + 1;
        if length > MAX_SPREAD * i64::from(self.lanes) {
            return None;
        }

        let start = evaluate(b, &Affine { constant: shared.constant.wrapping_add(lowest), ..shared }, Type::I32);
        let address = locate(b, Some(base), start, first.unit());
        let lanes = (length as u16).next_power_of_two().max(self.lanes);
        let within = b.func.lane_constant(Type::BOOL.by(lanes), |lane| (lane < length as u64).into());
        let places: Vec<u64> = distances.iter().map(|distance| (distance - lowest) as u64).collect();
        Some(self.each(|site, _| {
            let address = b.ptr_add_imm(address, site.offset);
            let window = move_vector(b, site.access, site.ty, address, within, None)?;
            Some(b.shuffle(window, window, &places))
        }))
    }
}

/// A vector of indices as two sums: one of scalars, which all lanes share, and one of vectors.
pub(super) fn separate(func: &Function, indices: Value) -> (Affine, Affine) {
    let Affine { terms, constant } = Affine::of(func, indices, MAX_DEPTH);
    let (mut shared, mut own) = (Affine { constant, ..Affine::default() }, Affine::default());
    for (term, factor) in terms {
        match func[term].op {
            Op::Splat => shared.terms.push((func[term].args[0], factor)),
            _ => own.terms.push((term, factor)),
        }
    }
    (shared, own)
}

pub(super) fn evaluate(b: &mut Builder<'_>, sum: &Affine, ty: Type) -> Value {
    sum.terms.iter().fold(b.int(ty, sum.constant), |sum, &(term, factor)| {
        let term = b.binary_imm(Binary::Mul, term, factor);
        b.binary(Binary::Add, sum, term)
    })
}
