//! Sub-group operations. A row of the tile is one sub-group, so they are shuffles within a vector.
//!
//! Inactive lanes are first given a value that changes no result. A reduction of `2^k` lanes then takes `k` steps, each of
//! which combines a lane with the one whose number differs in one bit. A scan of floats combines it with the one 1, 2, 4...
//! before. One of integers, whose order is free, adds the last lane of each lower half to all of the upper half.

use super::shuffles::{permute, pick};
use super::{Emitter, mask_bits};
use weft_ir::*;

impl Emitter<'_, '_> {
    pub(super) fn collective(&mut self, inst: Value, collective: Collective, row: usize) -> Value {
        let Inst { ty, ref args, .. } = self.func[inst];
        let operands: Values = args.iter().map(|&arg| self.vector(arg, row)).collect();
        // A request for lane 0 starts scalar steps, which will want every lane. One for the last lane comes alone.
        if let (Collective::Shuffle, true) = (collective, self.tile.is_one_item && ty.is_int())
            && let Some(lane) = self.func.as_const(args[1])
            && (lane == 0 || self.held.iter().any(|&(_, held)| held == operands[0]))
            && let Some(value) = self.held_lane(operands[0], lane)
        {
            return value;
        }
        let b = &mut *self.b;
        let mask = self.mask;
        let width = self.tile.width;
        let lanes = match collective {
            // The lanes are in step already. Nothing reads the result, so any value will do.
            Collective::Barrier => return mask,
            Collective::Ballot => {
                let set = b.binary(Binary::And, operands[0], mask);
                return mask_bits(b, set);
            }
            Collective::Shuffle => {
                let ids = b.binary_imm(Binary::And, operands[1], i64::from(width) - 1);
                pick(b, operands[0], ids)
            }
            Collective::Reduce(op, cluster) => reduce(b, op, operands[0], mask, width.min(cluster.into())),
            Collective::InclusiveScan(op) => {
                let values = neutralize(b, op, operands[0], mask);
                scan(b, op, values)
            }
            Collective::ExclusiveScan(op) => exclusive_scan(b, op, operands[0], mask),
        };
        if self.divergence.stride(inst).is_exact() { b.inst(Op::Extract(0), ty, &[lanes]) } else { lanes }
    }
}

fn skips_nan(op: Binary) -> bool {
    matches!(op, Binary::FMin | Binary::FMax)
}

fn identity(b: &mut Builder<'_>, op: Binary, ty: Type) -> Value {
    b.func.constant(ty, op.identity(ty).unwrap_or(0))
}

/// What changes no result, not even a NaN.
fn neutral(b: &mut Builder<'_>, op: Binary, ty: Type) -> Value {
    if skips_nan(op) { b.float(ty, f64::NAN) } else { identity(b, op, ty) }
}

fn neutralize(b: &mut Builder<'_>, op: Binary, values: Value, mask: Value) -> Value {
    let neutral = neutral(b, op, b.ty(values));
    b.select(mask, values, neutral)
}

/// Gives each lane the total of its cluster.
pub fn reduce(b: &mut Builder<'_>, op: Binary, values: Value, mask: Value, cluster: u16) -> Value {
    (0..cluster.max(1).ilog2()).rev().fold(neutralize(b, op, values, mask), |values, level| {
        let others = permute(b, values, |lane| lane ^ (1 << level));
        b.binary(op, values, others)
    })
}

/// Moves each lane up `by` places, and takes the lowest ones from `fill`.
fn shift_up(b: &mut Builder<'_>, values: Value, by: u64, fill: Value) -> Value {
    let lanes = u64::from(b.ty(values).lanes);
    b.shuffle(fill, values, &(lanes - by..2 * lanes - by).collect::<Vec<_>>())
}

fn scan(b: &mut Builder<'_>, op: Binary, values: Value) -> Value {
    let fill = neutral(b, op, b.ty(values));
    (0..b.ty(values).lanes.ilog2()).fold(values, |values, level| {
        let lanes = u64::from(b.ty(values).lanes);
        let earlier = if op.is_float() {
            shift_up(b, values, 1 << level, fill)
        } else {
            let source = |lane: u64| if lane >> level & 1 == 1 { lanes + (lane >> level << level) - 1 } else { lane };
            b.shuffle(fill, values, &Vec::from_iter((0..lanes).map(source)))
        };
        b.binary(op, earlier, values)
    })
}

pub fn exclusive_scan(b: &mut Builder<'_>, op: Binary, values: Value, mask: Value) -> Value {
    let ty = b.ty(values);
    let first = if op == Binary::FAdd { b.float(ty, 0.0) } else { identity(b, op, ty) };
    let values = neutralize(b, op, values, mask);
    if op == Binary::Add {
        let inclusive = scan(b, op, values);
        return b.binary(Binary::Sub, inclusive, values);
    }
    let shifted = shift_up(b, values, 1, first);
    scan(b, op, shifted)
}
