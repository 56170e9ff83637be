//! Moves a [`Window`], for lanes whose distances are constants. Those come from a [`Periodic`] index, or from a sub-group.
//!
//! A row is a sub-group, so whatever is computed from the sub-group local id alone is a constant vector. A step of a scan
//! in local memory reads `sums[id - (lane < 2 ? 0 : 2)]`, which for eight lanes is:
//!
//! ```text
//! first + (0, 1, 0, 1, 2, 3, 4, 5)
//! ```
//!
//! If the step before has stored that window, the optimizer then takes the load away too.
//!
//! A load reads elements that no lane wants if **all lanes are active**, which puts those between two that are read, or if
//! the memory has a [margin](crate::MARGIN). Otherwise each element takes the mask of its lane, and so may have only one.
//! The snapshot `windows.cl` has all three, and the case `memory/windows.cl` has inactive lanes that point outside their buffer.

use super::Emitter;
use super::shuffles::select_lanes;
use super::transfer::{Transfer, move_vector};
use crate::analysis::{Periodic, Window};
use crate::prepare::index::{Site, locate};
use weft_ir::analysis::Affine;
use weft_ir::*;

/// How deep in an index the constants are looked for.
const MAX_DEPTH: u32 = 6;

impl Emitter<'_, '_> {
    /// Whether a row has the phases that its window was worked out for.
    pub(super) fn is_in_phase(&mut self, periodic: &Periodic, row: usize) -> Value {
        let wrong_bits = periodic.phases.iter().fold(self.b.int(Type::I64, 0), |so_far, phase| {
            let first = self.first_lane(phase.value, row);
            let differences = self.b.binary_imm(Binary::Xor, first, phase.bits);
            let wrong = self.b.binary_imm(Binary::And, differences, phase.mask);
            let wrong = self.b.resize(wrong, Scalar::I64, false);
            self.b.binary(Binary::Or, so_far, wrong)
        });
        self.b.compare_imm(Compare::Eq, wrong_bits, 0)
    }

    /// That of a periodic index, or of a part of it. It is computed again on scalars, so that only a gather needs the vectors.
    pub(super) fn first_lane(&mut self, value: Value, row: usize) -> Value {
        if self.divergence.stride(value).is_exact() {
            return self.get(value, row);
        }
        let Inst { op, ty, ref args, .. } = self.func[value];
        let operands: Values = args.iter().map(|&arg| self.first_lane(arg, row)).collect();
        self.b.inst(op, ty, &operands)
    }
}

impl Transfer<'_> {
    pub(super) fn may_move(&self, b: &Builder<'_>, window: &Window) -> bool {
        self.reads_gaps(b) || !window.has_repeats()
    }

    fn reads_gaps(&self, b: &Builder<'_>) -> bool {
        self.stored.is_empty() && (b.func.as_const(self.mask) == Some(1) || self.sites[0].access.space.is_unshared())
    }

    /// Gives nothing unless `indices` are plainly a scalar and constants.
    pub(super) fn constant_window(&self, b: &mut Builder<'_>, base: Value, indices: Value) -> Option<Values> {
        let (shared, own) = separate(b.func, indices);
        let distance = |lane: usize| {
            let add = |sum: i64, &(term, factor): &(Value, i64)| {
                Some(sum.wrapping_add(factor.wrapping_mul(b.func.const_lane(term, lane)? as i64)))
            };
            own.terms.iter().try_fold(0, add).map(|sum| i64::from(sum as i32))
        };
        let distances: Vec<i64> = (0..self.lanes.into()).map(distance).collect::<Option<_>>()?;
        let window = Window::new(self.sites, distances.iter().map(|distance| distance - distances[0]).collect())
            .filter(|window| self.may_move(b, window))?;
        let first = Affine { constant: shared.constant.wrapping_add(distances[0]), ..shared };
        let first = evaluate(b, &first, Type::I32);
        Some(self.move_window(b, &window, base, first))
    }

    /// `index` is the first lane's.
    pub(super) fn move_window(&self, b: &mut Builder<'_>, window: &Window, base: Value, index: Value) -> Values {
        let (first, lanes) = (&self.sites[0], usize::from(self.lanes));
        let address = locate(b, Some(base), index, first.unit());
        let stored: Values =
            self.stored.iter().map(|&value| b.convert(Convert::Bitcast, first.ty.scalar, value)).collect();
        let reads_gaps = self.reads_gaps(b);
        let mut parts = Values::new();
        for (part, sources) in window.sources().chunks(lanes).enumerate() {
            let is_moved = |lane: usize| sources.get(lane).is_some_and(|source| reads_gaps || source.is_some());
            let mut mask = b.func.lane_constant(b.ty(self.mask), |lane| is_moved(lane as usize).into());
            let source = |lane: usize| sources.get(lane).copied().flatten().unwrap_or(lane);
            if !reads_gaps {
                let active = self.permuted_mask(b, |lane| source(lane) % lanes);
                mask = b.binary(Binary::And, active, mask);
            }
            let value = (!stored.is_empty()).then(|| select_lanes(b, &stored, source));
            let address = b.ptr_add_imm(address, window.start + (part * lanes) as i64 * first.bytes());
            parts.extend(move_vector(b, first.access, first.ty, address, mask, value));
        }
        let loads = self.sites.iter().zip(window.places.chunks(lanes)).filter(|_| stored.is_empty());
        let pick = |(site, places): (&Site, &[usize])| {
            let picked = select_lanes(b, &parts, |lane| places[lane]);
            b.convert(Convert::Bitcast, site.ty.scalar, picked)
        };
        loads.map(pick).collect()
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
