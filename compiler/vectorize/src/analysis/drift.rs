//! Guesses whether a load's lanes lie close together, although they have no even stride.
//!
//! Resampling does that: in `in[x / 3]` or `in[(int)(x * scale)]`, the index *drifts* by at most about one element from
//! lane to lane. So this follows an index back to values whose strides are known, and estimates its drift on the way. A
//! factor that is not a constant counts as 1 if a rounding follows it, as with `scale`, and as large otherwise, as with an
//! image's width.
//!
//! Nothing rests on the guess, since the [code](crate::emit) tests each vector of indices.

use super::{AccessPattern, Cluster, Divergence, Stride};
use weft_ir::*;

/// The most instructions that are looked at for one index.
const BUDGET: u32 = 40;

/// Whether a cluster that would be gathered likely has each register's lanes within one register's worth of memory.
pub fn lies_nearby(func: &Function, cluster: &Cluster, divergence: &Divergence, machine: &Description) -> bool {
    let site = &cluster.sites[0];
    let is_plain_load = site.stored.is_none() && !site.access.volatile && site.bytes() <= 4;
    let Some((index, scale)) = cluster.index_on_uniform_base(divergence).filter(|_| is_plain_load) else {
        return false;
    };
    let drift = || Estimate { func, divergence, budget: BUDGET }.drift(index, false);
    machine.has_lane_permutes
        && i64::from(scale) >= site.bytes()
        && divergence.stride(index) == Stride::Varying
        && AccessPattern::irregular(cluster, machine) == AccessPattern::Scattered
        && drift().is_some_and(|elements| elements * f64::from(scale) <= 4.0)
}

struct Estimate<'a> {
    func: &'a Function,
    divergence: &'a Divergence,
    budget: u32,
}

impl Estimate<'_> {
    /// About how much `value` changes from one lane to the next.
    fn drift(&mut self, value: Value, is_rounded: bool) -> Option<f64> {
        use Binary::*;
        if let Some(step) = self.divergence.stride(value).step() {
            return Some((step as f64).abs());
        }
        self.budget = self.budget.checked_sub(1)?;
        let Inst { op, ty, ref args, .. } = self.func[value];
        match (op, &args[..]) {
            (Op::Convert(Convert::Bitcast | Convert::FromHalf), _) => None,
            (Op::Convert(_), &[x]) => self.drift(x, is_rounded || self.func.ty(x).is_float()),
            (
                Op::Unary(Unary::FNeg | Unary::FAbs | Unary::Floor | Unary::Ceil | Unary::Trunc | Unary::Nearest),
                &[x],
            ) => self.drift(x, is_rounded),
            (Op::Binary(Add | Sub | FAdd | FSub), &[x, y]) => {
                Some(self.drift(x, is_rounded)? + self.drift(y, is_rounded)?)
            }
            (Op::Binary(SMin | SMax | UMin | UMax | FMin | FMax | FLesser | FGreater), &[x, y])
            | (Op::Select, &[_, x, y]) => Some(self.drift(x, is_rounded)?.max(self.drift(y, is_rounded)?)),
            (Op::Binary(Mul | FMul), &[x, y]) => self.product(x, y, is_rounded),
            (Op::Fma, &[x, y, z]) => Some(self.product(x, y, is_rounded)? + self.drift(z, is_rounded)?),
            (Op::Binary(op), &[x, y]) if self.is_uniform(y) => {
                let constant = self.magnitude(y);
                let power = constant.map(|count| (count % f64::from(ty.lane_bits())).exp2());
                match op {
                    SDiv | UDiv | FDiv => Some(self.drift(x, true)? / constant.unwrap_or(1.0)),
                    LShr | AShr => Some(self.drift(x, true)? / power.unwrap_or(1.0)),
                    Shl => Some(self.drift(x, is_rounded)? * power?),
                    SRem | URem | And => self.drift(x, is_rounded),
                    _ => None,
                }
            }
            _ => None,
        }
    }

    fn product(&mut self, x: Value, y: Value, is_rounded: bool) -> Option<f64> {
        let (varying, factor) = if self.is_uniform(y) { (x, y) } else { self.is_uniform(x).then_some((y, x))? };
        let drift = self.drift(varying, is_rounded)?;
        Some(drift * self.magnitude(factor).or((is_rounded || drift == 0.0).then_some(1.0))?)
    }

    fn is_uniform(&self, value: Value) -> bool {
        self.divergence.stride(value) == Stride::UNIFORM
    }

    /// That of a constant.
    fn magnitude(&self, value: Value) -> Option<f64> {
        let bits = self.func.as_const(value)?;
        let number = match self.func.ty(value) {
            Type::F32 => f32::from_bits(bits as u32).into(),
            Type::F64 => f64::from_bits(bits),
            ty => ty.signed(bits) as f64,
        };
        Some(number.abs())
    }
}
