//! Indices that have no even stride, but the same constant distances between their lanes in every tile.
//!
//! | index | lanes 0 to 7, from the first |
//! |---|---|
//! | `x / 2` | 0 0 1 1 2 2 3 3 |
//! | `x ^ 1` | 0 -1 2 1 4 3 6 5 |
//! | `x / 4 * 5 + x % 4` | 0 1 2 3 5 6 7 8 |
//!
//! Each is made of linear operations and *periodic* ones. Adding its period to the operand of a periodic operation adds
//! a constant to the result, so the distances depend only on where in that period the first lane is: its *phase*.
//!
//! The distances come from evaluating the index for a sample tile. **That assumes that a real tile has the sample's
//! phases**, which the [code](crate::emit) tests on scalars. The snapshot `periodic.cl` has indices that repeat and
//! some that do not, and the case `memory/periodic.cl` shifts them out of phase.

use super::{Cluster, Divergence, Stride, Window};
use weft_ir::analysis::{Affine, Linear};
use weft_ir::*;

/// How deep in an index the operations are followed.
const MAX_DEPTH: u32 = 6;
/// Where the sample tile starts. It is a multiple of every period, and far from wrapping in either direction.
const ORIGIN: i64 = 1 << 16;
/// An integer with none of these bits is not negative, and does not wrap within a tile.
const HIGH_BITS: i64 = -1 << 30;

/// The first lane of `value` must have `bits` under `mask`.
pub struct Phase {
    pub value: Value,
    pub mask: i64,
    pub bits: i64,
}

pub struct Periodic {
    pub phases: Vec<Phase>,
    pub window: Window,
}

impl Periodic {
    /// Gives nothing unless the cluster's index is periodic, and its lanes lie close together.
    pub fn of(func: &Function, cluster: &Cluster, divergence: &Divergence) -> Option<Self> {
        let (index, _) = cluster.index_on_uniform_base(divergence)?;
        if divergence.stride(index).is_exact() {
            return None;
        }
        let lanes = usize::from(divergence.tile().lanes);
        let mut sample = Sample { func, divergence, lanes, phases: Vec::new() };
        let indices = sample.evaluate(index, MAX_DEPTH)?;
        sample.phases.iter().find(|phase| phase.mask & 1 == 1)?;
        let distances = indices[..lanes].iter().map(|index| index - indices[0]).collect();
        Some(Self { window: Window::new(&cluster.sites, distances)?, phases: sample.phases })
    }
}

struct Sample<'a> {
    func: &'a Function,
    divergence: &'a Divergence,
    lanes: usize,
    phases: Vec<Phase>,
}

impl Sample<'_> {
    /// The lanes of `value` in the sample tile, and then the first lane of the next tile.
    fn evaluate(&mut self, value: Value, depth: u32) -> Option<Vec<i64>> {
        let Inst { op, ty, ref args, .. } = self.func[value];
        if let Stride::Exact(step) = self.divergence.stride(value) {
            let origin = if step == 0 { 0 } else { ORIGIN };
            let first = origin.wrapping_add(Affine::of(self.func, value, MAX_DEPTH).constant);
            let lane = |lane: i64| ty.signed(first.wrapping_add(step.wrapping_mul(lane)) as u64);
            return Some((0..=self.lanes as i64).map(lane).collect());
        }
        let joins_fields = op == Op::Binary(Binary::Or) && args.iter().all(|&arg| self.varies(arg));
        let mask = if joins_fields { 0 } else { phase_mask(self.func, value)? };
        let depth = depth.checked_sub(1)?;
        let operands: Vec<Vec<i64>> = args.iter().map(|&arg| self.evaluate(arg, depth)).collect::<Option<_>>()?;
        if joins_fields {
            // In `high | low`, the lanes of `low` must be just those of the sample. They then act as a constant does.
            let low = usize::from(operands[1][0] < operands[0][0]);
            self.require_phase(args[low], -1, &operands[low])?;
            self.require_phase(args[1 - low], ones_up_to(*operands[low].iter().max()?), &operands[1 - low])?;
        } else if mask != 0 {
            self.require_phase(args[0], mask, &operands[0])?;
        }
        let operand_ty = self.func.ty(args[0]);
        let lane = |lane: usize| {
            let bits: Vec<u64> = operands.iter().map(|lanes| lanes[lane] as u64 & operand_ty.ones()).collect();
            Some(ty.signed(eval::lane(op, ty, operand_ty, &bits)?))
        };
        (0..=self.lanes).map(lane).collect()
    }

    fn varies(&self, value: Value) -> bool {
        self.func.ty(value).is_int() && self.divergence.stride(value) != Stride::UNIFORM
    }

    /// Fails if the next tile is out of phase, or if the first lane cannot vouch for the others' range.
    fn require_phase(&mut self, value: Value, mask: i64, lanes: &[i64]) -> Option<()> {
        let first = lanes[0];
        let is_in_range = |&lane: &i64| lane >= first && lane & HIGH_BITS == 0;
        let holds = lanes[self.lanes] & mask == first & mask && (mask >= 0 || lanes.iter().all(is_in_range));
        holds.then(|| self.phases.push(Phase { value, mask, bits: first & mask }))
    }
}

/// The bits of its first operand that decide an operation's distances, if it is linear or periodic.
fn phase_mask(func: &Function, value: Value) -> Option<i64> {
    use Binary::*;
    let Inst { op, ty, ref args, .. } = func[value];
    let constant = || func.as_signed(args[1]).filter(|constant| constant.unsigned_abs() < ORIGIN as u64);
    match op {
        _ if !ty.is_int() || ty.is_vector() => None,
        _ if Linear::of(func, value).is_some() => Some(0),
        Op::Convert(Convert::Wrap) => Some(0),
        Op::Convert(Convert::SExt | Convert::ZExt) if func.ty(args[0]) == Type::I32 => Some(HIGH_BITS),
        // Above the constant's last change of bit, these treat all bits alike. An `xor` with ones there would negate.
        Op::Binary(And | Or) => constant().map(|bits| ones_up_to(bits.max(!bits))),
        Op::Binary(Xor) => constant().filter(|&bits| bits >= 0).map(ones_up_to),
        Op::Binary(LShr | AShr) => constant()
            .filter(|&count| (0..ORIGIN.ilog2().into()).contains(&count))
            .map(|count| HIGH_BITS | ((1 << count) - 1)),
        Op::Binary(SDiv | UDiv | SRem | URem) => constant()
            .filter(|&divisor| divisor > 0 && divisor.count_ones() == 1)
            .map(|divisor| HIGH_BITS | (divisor - 1)),
        _ => None,
    }
}

/// All the bits up to the highest that is set.
fn ones_up_to(bits: i64) -> i64 {
    (bits as u64 + 1).next_power_of_two() as i64 - 1
}
