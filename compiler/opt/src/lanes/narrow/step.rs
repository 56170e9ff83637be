//! How one instruction on `i32` can run in narrower lanes, perhaps together with those that feed it.

use super::access_for;
use crate::lanes::demand::Demand;
use crate::lanes::ranges::Ranges;
use crate::lanes::{magnitude_of, operands_of, shift_count};
use crate::simplify::{Bounds, reciprocal};
use weft_ir::Binary::*;
use weft_ir::*;

pub struct Step {
    /// The size of its lanes, and of its operands'.
    pub bits: u32,
    pub action: Action,
    pub operands: Values,
}

#[derive(Clone, Copy)]
pub enum Action {
    Plain(Op),
    /// The operands come after the instruction's own address or table.
    Access(Op),
    Shift(Binary, u32),
    /// The low bits of the operand as a signed number, shifted right by `count`.
    ExtendSign {
        from: u32,
        count: u32,
    },
    /// An ordering whose `at`th operand, a constant or a splat, is first clamped to the range of the lanes. The step has
    /// only the other one.
    Clamping {
        op: Op,
        at: usize,
        signed: bool,
    },
    /// `max(x + c, 0)`, for an unsigned `x` and a constant that is not positive.
    AddNegative,
    /// `|x - y|`, of unsigned operands.
    Distance,
    /// The high half of `x * (y << scale)`, shifted right by `count`.
    MultiplyHigh {
        signed: bool,
        scale: u32,
        count: u32,
    },
    /// A quotient, as the high half of a product with `factor`, shifted right by `count`. A sign is taken off first.
    Divide {
        signed: bool,
        factor: u32,
        count: u32,
    },
    /// A `Permute` of bytes, whose indices stay within their own group.
    PickInGroup,
}

/// Whether it is a load that could as well fill lanes of this size. A scalar gather is a work-item's indexed load.
pub fn is_repeatable_load(func: &Function, value: Value, bits: u32) -> bool {
    let Inst { op, ty, .. } = func[value];
    let is_load = matches!(op, Op::Load(_)) || (matches!(op, Op::Gather(..)) && !ty.is_vector());
    is_load && op.access().is_some_and(|access| fits_in_lanes(access, bits))
}

/// Whether it is as cheap in lanes of any size. A work-item's load of an argument will become a splat.
pub fn is_uniform(func: &Function, value: Value) -> bool {
    let op = func[value].op;
    op.is_constant() || op == Op::Splat || op.access().is_some_and(|access| access.space == Space::Launch)
}

fn fits_in_lanes(access: Access, bits: u32) -> bool {
    !access.volatile && 8 * access.lane_bytes(Type::I32) <= bits
}

/// Finds steps for lanes of one size.
pub struct Steps<'a> {
    pub func: &'a Function,
    pub ranges: &'a Ranges,
    pub demand: &'a Demand,
    pub bits: u32,
}

impl Steps<'_> {
    pub fn of(&self, value: Value) -> Option<Step> {
        let ty = self.func.data_type(value);
        if ty.is_bool() {
            let is_logic = matches!(self.func[value].op, Op::Binary(_));
            return is_logic.then(|| self.plain(self.func[value].op, &self.func[value].args));
        }
        let can_hold = || self.func.ty(value).scalar != Scalar::I32 || self.is_held(value);
        (ty.scalar == Scalar::I32 && can_hold()).then(|| self.idiom(value).or_else(|| self.single(value)))?
    }

    fn step(&self, action: Action, operands: &[Value]) -> Step {
        Step { bits: self.bits, action, operands: operands.into() }
    }

    fn plain(&self, op: Op, operands: &[Value]) -> Step {
        self.step(Action::Plain(op), operands)
    }

    fn all_fit(&self, values: &[Value], signed: bool) -> bool {
        values.iter().all(|&value| self.ranges.fits(value, self.bits, signed))
    }

    fn is_held(&self, value: Value) -> bool {
        self.demand.of(value) <= self.bits || self.all_fit(&[value], false) || self.all_fit(&[value], true)
    }

    /// The same operation on the same operands.
    fn single(&self, value: Value) -> Option<Step> {
        let Inst { op, ty, ref args, .. } = self.func[value];
        let access = |op: fn(Access) -> Op, access: Access, operands: &[Value]| {
            fits_in_lanes(access, self.bits)
                .then(|| self.step(Action::Access(op(access_for(access, self.bits))), operands))
        };
        match op {
            // The low bits of these depend only on the low bits of their operands.
            Op::Binary(Add | Sub | Mul | And | Or | Xor) | Op::Select | Op::Shuffle(_) | Op::Param => {
                Some(self.plain(op, args))
            }
            Op::Binary(op @ (Shl | LShr | AShr)) => self.shift(value, op),
            Op::Binary(SMin | SMax | UMin | UMax) | Op::Compare(_) => {
                self.ordering(op, args).or_else(|| self.clamping(op, args))
            }
            Op::LookUpByte(_) => Some(self.step(Action::Access(op), &args[1..])),
            Op::Unary(Unary::Popcount) => self.all_fit(args, false).then(|| self.plain(op, args)),
            Op::Store(stored) => access(Op::Store, stored, &args[1..]),
            Op::MaskedStore(stored) => access(Op::MaskedStore, stored, &args[1..]),
            Op::MaskedLoad(loaded) => access(Op::MaskedLoad, loaded, &args[1..]),
            Op::Scatter(stored, _) if !ty.is_vector() && !self.func.ty(args[2]).is_vector() => {
                access(Op::Store, stored, &args[2..3])
            }
            _ => None,
        }
    }

    fn shift(&self, value: Value, op: Binary) -> Option<Step> {
        let (x, count) = (self.func[value].args[0], shift_count(self.func, value).filter(|&count| count < self.bits)?);
        let op = match op {
            Shl => Shl,
            _ if self.demand.of(value) + count <= self.bits || self.all_fit(&[x], false) => LShr,
            _ => (op == AShr && self.all_fit(&[x], true)).then_some(AShr)?,
        };
        Some(self.step(Action::Shift(op, count), &[x]))
    }

    /// Extending a sign keeps both orders. Extending with zeros makes both the unsigned one.
    fn ordering(&self, op: Op, operands: &[Value]) -> Option<Step> {
        let unsigned = match op {
            Op::Binary(SMin) => Op::Binary(UMin),
            Op::Binary(SMax) => Op::Binary(UMax),
            Op::Compare(Compare::SLt) => Op::Compare(Compare::ULt),
            Op::Compare(Compare::SLe) => Op::Compare(Compare::ULe),
            _ => op,
        };
        let op = if self.all_fit(operands, true) { op } else { self.all_fit(operands, false).then_some(unsigned)? };
        Some(self.plain(op, operands))
    }

    /// Such as `pixel > threshold`, for any `int` threshold: those beyond the range of the lanes all give the same.
    fn clamping(&self, op: Op, operands: &[Value]) -> Option<Step> {
        let at = operands.iter().rposition(|&operand| is_uniform(self.func, operand))?;
        let (other, bounds) = (operands[1 - at], self.ranges.of(operands[at]));
        let signed = !matches!(op, Op::Binary(UMin | UMax) | Op::Compare(Compare::ULt | Compare::ULe));
        let (least, greatest) = Type::int(self.bits)?.range(signed);
        let Bounds { min, max, .. } = self.ranges.of(other);
        let is_exact = match op {
            Op::Compare(_) => i128::from(max) < greatest && (i128::from(min) > least || !signed),
            Op::Binary(SMin) => i128::from(bounds.min) >= least,
            _ => op == Op::Binary(UMin),
        };
        (is_exact && self.all_fit(&[other], signed)).then(|| self.step(Action::Clamping { op, at, signed }, &[other]))
    }

    /// A few instructions whose result the lanes hold, though they may not hold what comes between.
    fn idiom(&self, value: Value) -> Option<Step> {
        match self.func[value].op {
            Op::Binary(SMin | SMax | UMin) => self.saturation(value).or_else(|| self.distance(value)),
            Op::Binary(op @ (LShr | AShr)) => {
                let (x, count) = (self.func[value].args[0], shift_count(self.func, value)?);
                // The two shifts differ only in the bits that they bring in.
                let may_be_signed =
                    op == AShr || self.demand.of(value) + count <= 32 && self.demand.of(value) <= self.bits;
                let signs = if may_be_signed { &[false, true][..] } else { &[false] };
                let either = |find: &dyn Fn(bool) -> Option<Step>| signs.iter().find_map(|&signed| find(signed));
                (self.sign_extension(op, x, count))
                    .or_else(|| either(&|signed| self.average(x, count, signed)))
                    .or_else(|| either(&|signed| self.high_product(op, x, count, signed)))
            }
            Op::Binary(SDiv | UDiv) => self.quotient(value),
            Op::Permute => self.pick_in_group(value),
            _ => None,
        }
    }

    /// A sum or a difference that is clamped to the range of the lanes. A limit that it cannot pass may be missing.
    fn saturation(&self, value: Value) -> Option<Step> {
        let limited = |value: Value, op: Binary| {
            let [x, limit] = operands_of(self.func, value, op)?;
            let limit = self.func.as_signed(limit)?;
            (op != UMin || (limit >= 0 && self.ranges.of(x).is_natural())).then_some((x, limit))
        };
        let (mut exact, mut floor, mut ceiling) = (value, None, None);
        for _ in 0..2 {
            if let Some((x, limit)) = limited(exact, SMax).filter(|_| floor.is_none()) {
                (exact, floor) = (x, Some(limit));
            } else if let Some((x, limit)) = limited(exact, SMin).or(limited(exact, UMin)).filter(|_| ceiling.is_none())
            {
                (exact, ceiling) = (x, Some(limit));
            }
        }
        let Inst { op: Op::Binary(op @ (Add | Sub)), ref args, .. } = self.func[exact] else { return None };
        let bounds = self.ranges.of(exact);
        let clamps_to = |signed: bool| {
            let (least, greatest) = Type::int(self.bits).map_or((0, 0), |lane| lane.range(signed));
            floor.map_or(i128::from(bounds.min) >= least, |limit| i128::from(limit) == least)
                && ceiling.map_or(i128::from(bounds.max) <= greatest, |limit| i128::from(limit) == greatest)
        };
        let signed = [false, true].into_iter().find(|&signed| clamps_to(signed) && self.all_fit(&args[..1], signed))?;
        if self.all_fit(args, signed) {
            use NonWrapping::*;
            let op = [[UAddSat, SAddSat], [USubSat, SSubSat]][usize::from(op == Sub)][usize::from(signed)];
            return Some(self.plain(Op::NonWrapping(op), args));
        }
        let amount = self.ranges.of(args[1]);
        let subtracts = op == Add && self.func[args[1]].op.is_constant() && amount.max <= 0;
        (subtracts && !signed && -amount.min >> self.bits == 0).then(|| self.step(Action::AddNegative, args))
    }

    fn distance(&self, value: Value) -> Option<Step> {
        let pair = operands_of(self.func, magnitude_of(self.func, value)?, Sub)?;
        self.all_fit(&pair, false).then(|| self.step(Action::Distance, &pair))
    }

    /// `x << n >> m`
    fn sign_extension(&self, op: Binary, raised: Value, count: u32) -> Option<Step> {
        let [x, _] = operands_of(self.func, raised, Shl)?;
        let by = shift_count(self.func, raised)?;
        let action = Action::ExtendSign { from: 32 - by, count: count.checked_sub(by)? };
        (op == AShr && 32 - by <= self.bits).then(|| self.step(action, &[x]))
    }

    /// `(x + y + 1) >> 1`, or the same without the one.
    fn average(&self, sum: Value, count: u32, signed: bool) -> Option<Step> {
        use NonWrapping::*;
        let terms = operands_of(self.func, sum, Add).filter(|_| count == 1)?;
        let inner = operands_of(self.func, terms[0], Add).filter(|_| self.func.as_const(terms[1]) == Some(1));
        let (op, terms) = match inner {
            Some(terms) => ([UAverageUp, SAverageUp], terms),
            None => ([UAverage, SAverage], terms),
        };
        let is_needed = !self.all_fit(&[sum], signed);
        (is_needed && self.all_fit(&terms, signed))
            .then(|| self.plain(Op::NonWrapping(op[usize::from(signed)]), &terms))
    }

    /// `x * y >> count`, which is also what most divisions by a constant have become.
    fn high_product(&self, op: Binary, product: Value, count: u32, signed: bool) -> Option<Step> {
        let [x, y] = operands_of(self.func, product, Mul).filter(|_| self.bits == 16)?;
        let scale = self.bits.saturating_sub(count);
        let scales_freely = scale == 0 || self.func[y].op.is_constant();
        let fits =
            scale < self.bits - 1 && self.ranges.fits(y, self.bits - scale, signed) && self.all_fit(&[x], signed);
        // A product of unsigned factors may reach the sign bit.
        let keeps_sign = signed || op == LShr || self.ranges.of(product).is_natural();
        let action = Action::MultiplyHigh { signed, scale, count: count.saturating_sub(self.bits) };
        (scales_freely && fits && keeps_sign).then(|| self.step(action, &[x, y]))
    }

    /// A division that the sweep left, since it is signed, or since the sweep knows less of what a loop adds up.
    fn quotient(&self, value: Value) -> Option<Step> {
        let [x, y] = self.func[value].args[..] else { return None };
        let divisor = self.func.as_const(y).filter(|divisor| (1..1 << 16).contains(divisor))?;
        let Bounds { min, max, .. } = self.ranges.of(x);
        let signed = min < 0 && self.func[value].op == Op::Binary(SDiv);
        let largest =
            (self.bits == 16 && self.all_fit(&[x], signed)).then(|| min.unsigned_abs().max(max.unsigned_abs()))?;
        let (factor, power) = reciprocal(divisor, largest, 16..32).filter(|&(factor, _)| factor >> 16 == 0)?;
        Some(self.step(Action::Divide { signed, factor: factor as u32, count: power - 16 }, &[x]))
    }

    fn pick_in_group(&self, value: Value) -> Option<Step> {
        let [table, indices] = self.func[value].args[..] else { return None };
        let (varying, fixed) = operands_of(self.func, indices, Or).map_or((indices, None), |[x, y]| (x, Some(y)));
        let first_of = |lane: usize| fixed.map_or(Some(0), |fixed| self.func.const_lane(fixed, lane));
        let stays = |lane: usize| first_of(lane).is_some_and(|first| first as usize / BYTE_GROUP == lane / BYTE_GROUP);
        let lanes = usize::from(self.func.ty(value).lanes);
        let is_local = self.ranges.fits(varying, BYTE_GROUP.ilog2(), false) && (0..lanes).all(stays);
        (is_local && self.func.ty(table) == self.func.ty(value) && self.bits == 8)
            .then(|| self.step(Action::PickInGroup, &[table, indices]))
    }
}
