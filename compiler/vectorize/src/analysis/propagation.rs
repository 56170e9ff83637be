//! The [`Variation`] of an instruction's result, given those of its operands: the transfer function of the
//! [divergence analysis](super::divergence).
//!
//! Operations fall in four classes:
//!
//! 1. *Sources*, such as ids, loads and atomics, vary in ways of their own.
//! 2. *Linear* operations keep a stride exactly: if `x` has a stride of 1, `3 * x + n` has one of 3.
//! 3. *Piecewise linear* ones keep it unless the lanes straddle a break: `x % n` wraps at `n`, `min(x, n)` stops there,
//!    and `x < n` flips. A fast tile may guess that they do not, and [tests](crate::emit) that. Elsewhere the stride
//!    is only likely, unless the tile is aligned so that no break can lie within it.
//! 4. Bit operations and choices often keep it. A likely stride is tested wherever it is used, so a wrong rule here
//!    costs only time.

use super::{Rows, Stride, Variation, View, coordinate};
use crate::Tile;
use weft_ir::analysis::Linear;
use weft_ir::*;

/// With a smaller step than this, the lanes of a tile wrap around at most once, which a test of its ends detects.
const MAX_TESTABLE_STEP: u64 = 1 << 16;
/// A period that is not a multiple of a tile's span must hold this many tiles, or guesses would fail too often.
const TILES_PER_PERIOD: u64 = 4;

pub struct Outcome {
    pub variation: Variation,
    /// It holds only if a test at run time passes.
    pub is_guess: bool,
}

impl Outcome {
    fn certain(stride: Stride, rows: Rows) -> Self {
        Self { variation: Variation { stride, rows }, is_guess: false }
    }

    fn guess(stride: Stride, rows: Rows) -> Self {
        Self { variation: Variation { stride, rows }, is_guess: true }
    }
}

/// One instruction, with what is known of its operands.
pub struct Rule<'a, F> {
    pub func: &'a Function,
    pub inst: Value,
    pub view: View,
    pub variation_of: F,
    pub may_guess: bool,
}

impl<F: Fn(Value) -> Variation> Rule<'_, F> {
    pub fn apply(&self) -> Outcome {
        let Inst { op, ref args, .. } = self.func[self.inst];
        let rows = args.iter().map(|&arg| (self.variation_of)(arg).rows).max().unwrap_or(Rows::Same);
        let is_uniform = args.iter().all(|&arg| self.stride_of(arg) == Stride::UNIFORM);
        if let Some(Variation { stride, rows }) = self.source(is_uniform, rows) {
            return Outcome::certain(stride, rows);
        }
        match op {
            Op::Compare(compare) if self.may_guess && !compare.is_float() && rows != Rows::ByData => {
                // A bounds check. Every tile but those on the boundary has one answer to it.
                if !args.iter().all(|&arg| testable(self.stride_of(arg)).is_some_and(Stride::is_exact)) {
                    Outcome::certain(Stride::Varying, rows)
                } else if is_uniform && rows == Rows::Same {
                    Outcome::certain(Stride::UNIFORM, Rows::Same)
                } else {
                    Outcome::guess(Stride::UNIFORM, Rows::Same)
                }
            }
            _ if is_uniform => Outcome::certain(Stride::UNIFORM, rows),
            _ => match self.piecewise() {
                Some(stride @ Stride::Exact(_)) if self.has_no_break() => Outcome::certain(stride, rows),
                Some(Stride::Exact(step)) if self.may_guess => Outcome::guess(Stride::Exact(step), rows),
                Some(stride) => Outcome::certain(stride.step().map_or(stride, Stride::Likely), rows),
                None => Outcome::certain(self.linear().unwrap_or_else(|| self.likely()), rows),
            },
        }
    }

    fn stride_of(&self, value: Value) -> Stride {
        (self.variation_of)(value).stride
    }

    fn operand(&self, position: usize) -> Stride {
        self.stride_of(self.func[self.inst].args[position])
    }

    /// For an operation that is more than a function of its operands. `is_uniform` and `rows` describe those.
    fn source(&self, is_uniform: bool, rows: Rows) -> Option<Variation> {
        let Inst { op, ref args, .. } = self.func[self.inst];
        let tile = self.view.tile();
        let loaded_rows = if rows == Rows::Same { rows } else { Rows::ByData };
        let uniform_if = |is_uniform: bool| if is_uniform { Stride::UNIFORM } else { Stride::Varying };
        Some(match op {
            Op::Query(Query::Axis(Axis::Lane, dimension)) => {
                let Tile { lane_axis, row_axis, .. } = tile.unwrap_or(Tile::SCALAR);
                let rows = if dimension == row_axis { Rows::ByIds } else { Rows::Same };
                self.per_item(Stride::Exact((dimension == lane_axis).into()), rows)
            }
            Op::Query(Query::Fact(Fact::TileItem)) => self.per_item(Stride::Exact(1), Rows::ByIds),
            Op::Query(Query::Fact(Fact::SubGroupLocalId)) => {
                // Otherwise each row is a whole sub-group, or lies in another.
                let rows_differ = tile.is_some_and(|tile| tile.is_one_item || (tile.lanes, tile.row_axis) == (1, 0));
                self.per_lane(Stride::Exact(1), if rows_differ { Rows::ByIds } else { Rows::Same })
            }
            Op::Atomic(Atomic::Load, ..) => self.per_item(uniform_if(is_uniform), Rows::ByData),
            Op::Atomic(..) | Op::CallHost | Op::Marker(_) => self.per_item(Stride::Varying, Rows::ByData),
            Op::SubGroup(collective) => {
                let is_same_for_all = match collective {
                    Collective::Barrier | Collective::Ballot => true,
                    Collective::Shuffle => args.iter().any(|&arg| self.stride_of(arg) == Stride::UNIFORM),
                    Collective::Reduce(_, cluster) => tile.is_some_and(|tile| u16::from(cluster) >= tile.width),
                    Collective::InclusiveScan(_) | Collective::ExclusiveScan(_) => false,
                };
                self.per_lane(uniform_if(is_same_for_all), loaded_rows)
            }
            _ if op.access()?.volatile => self.per_item(uniform_if(is_uniform), loaded_rows),
            _ => Variation { stride: uniform_if(is_uniform), rows: loaded_rows },
        })
    }

    /// For something that each work-item gets for itself, and that varies like this in a tile of many lanes and rows.
    fn per_item(&self, stride: Stride, rows: Rows) -> Variation {
        if self.view.tile().is_some_and(|tile| tile.is_one_item) {
            Variation::UNIFORM
        } else {
            self.per_lane(stride, rows)
        }
    }

    /// The same for each lane. One lane or one row cannot differ from itself, and from one tile of a group to the next
    /// nothing is known.
    fn per_lane(&self, stride: Stride, rows: Rows) -> Variation {
        let Some(tile) = self.view.tile() else { return Variation { stride: Stride::Varying, rows: Rows::Same } };
        Variation {
            stride: if tile.lanes > 1 { stride } else { Stride::UNIFORM },
            rows: if tile.rows > 1 { rows } else { Rows::Same },
        }
    }

    fn linear(&self) -> Option<Stride> {
        let Inst { op, ty, .. } = self.func[self.inst];
        if op == Op::Convert(Convert::Wrap) {
            return Some(Stride::UNIFORM.plus(self.operand(0), 1, ty));
        }
        let terms = Linear::of(self.func, self.inst)?.terms.into_iter();
        Some(terms.fold(Stride::UNIFORM, |sum, (term, factor)| sum.plus(self.stride_of(term), factor, ty)))
    }

    /// The stride within one piece. It is `Exact` if testing the first and the last lane can show that all lie in one.
    fn piecewise(&self) -> Option<Stride> {
        match self.func[self.inst].op {
            Op::Convert(Convert::SExt | Convert::ZExt) => testable(self.operand(0)),
            Op::Binary(Binary::SMin | Binary::SMax | Binary::UMin | Binary::UMax) => {
                match (self.operand(0), self.operand(1)) {
                    (Stride::UNIFORM, other) | (other, Stride::UNIFORM) => testable(other),
                    // A mirror at the edge, as in `abs(x)`, which mostly leaves the rising one.
                    (x, y) if x.step()?.checked_neg() == y.step() && x.is_exact() == y.is_exact() => {
                        testable(if x.step()? > 0 { x } else { y })
                    }
                    _ => None,
                }
            }
            Op::Binary(_) if self.operand(1) == Stride::UNIFORM => {
                let dividend = testable(self.operand(0))?;
                let Division { divisor, is_remainder } = Division::of(self.func, self.inst)?;
                let step = dividend.step()?;
                if let Some(period) = divisor
                    .map(|period| period as i64)
                    .filter(|period| step != 0 && step.checked_rem(*period) == Some(0))
                {
                    // The lanes are whole periods apart, as in `4 * x >> 2`.
                    let keeps_scale = self.func[self.inst].op == Op::Binary(Binary::And);
                    let step = if is_remainder {
                        0
                    } else if keeps_scale {
                        step
                    } else {
                        step / period
                    };
                    return Some(if dividend.is_exact() { Stride::Exact(step) } else { Stride::Likely(step) });
                }
                let lanes = self.view.tile().map_or(1, |tile| tile.lanes);
                let span = step.unsigned_abs().max(1) * u64::from(lanes);
                if divisor.is_some_and(|period| period % span != 0 && period < TILES_PER_PERIOD * span) {
                    return None;
                }
                let quotient = if dividend.is_exact() { Stride::UNIFORM } else { Stride::Likely(0) };
                Some(if is_remainder { dividend } else { quotient })
            }
            _ => None,
        }
    }

    /// Whether this is `id / n` or `id % n` in some spelling, and rows start at multiples of a width that divides `n`.
    fn has_no_break(&self) -> bool {
        let Some(tile) = self.view.tile().filter(|tile| tile.is_aligned) else { return false };
        let divisor = Division::of(self.func, self.inst).and_then(|division| division.divisor);
        divisor.is_some_and(|divisor| divisor != 0 && divisor % u64::from(tile.width) == 0)
            && coordinate(self.func, self.func[self.inst].args[0]) == Some(tile.lane_axis)
    }

    /// For the operations that are not linear, but that indices are often built with.
    fn likely(&self) -> Stride {
        let Inst { op, ty, ref args, .. } = self.func[self.inst];
        let stands_still = |&arg: &Value| self.stride_of(arg).step() == Some(0);
        // The result likely follows the operand that moves.
        let of_moving = |x: Stride, y: Stride| match (x, y) {
            (Stride::UNIFORM, other) | (other, Stride::UNIFORM) => other.weakened(),
            _ => x.meet(y).weakened(),
        };
        match op {
            Op::Binary(Binary::Mul | Binary::Shl) if args.iter().all(stands_still) => Stride::Likely(0),
            Op::Binary(Binary::And) if self.func.as_const(args[1]).is_none() => {
                match of_moving(self.operand(0), self.operand(1)) {
                    // A mask such as `-span` or `~(span - 1)` keeps the high bits, which neighbours share.
                    Stride::Likely(_) if args.iter().any(|&arg| is_negation(self.func, arg)) => Stride::Likely(0),
                    low_bits => low_bits,
                }
            }
            // The operands likely have no bits in common, which makes it a sum.
            Op::Binary(Binary::Or | Binary::Xor) if args.iter().any(stands_still) => {
                self.operand(0).plus(self.operand(1), 1, ty).weakened()
            }
            Op::Binary(Binary::Or | Binary::Xor) => of_moving(self.operand(0), self.operand(1)),
            // All lanes make the same choice, so this one is certain.
            Op::Select if self.operand(0) == Stride::UNIFORM && self.operand(1).step() == self.operand(2).step() => {
                self.operand(1).meet(self.operand(2))
            }
            Op::Select => of_moving(self.operand(1), self.operand(2)),
            _ => Stride::Varying,
        }
    }
}

fn testable(stride: Stride) -> Option<Stride> {
    stride.step().is_some_and(|step| step.unsigned_abs() < MAX_TESTABLE_STEP).then_some(stride)
}

/// `-x` or `~x`.
fn is_negation(func: &Function, value: Value) -> bool {
    match (func[value].op, &func[value].args[..]) {
        (Op::Binary(Binary::Sub), &[zero, _]) => func.as_const(zero) == Some(0),
        (Op::Binary(Binary::Xor), &[_, ones]) => func.as_signed(ones) == Some(-1),
        _ => false,
    }
}

/// A quotient or a remainder in any spelling: `x / 8`, `x >> 3` and `x & ~7`, or `x % 8` and `x & 7`.
struct Division {
    /// If it is a constant.
    divisor: Option<u64>,
    is_remainder: bool,
}

impl Division {
    fn of(func: &Function, inst: Value) -> Option<Self> {
        let Inst { op: Op::Binary(op), ty, ref args, .. } = func[inst] else { return None };
        let constant = func.as_signed(args[1]);
        Some(match op {
            Binary::UDiv | Binary::SDiv => Self { divisor: constant.map(i64::unsigned_abs), is_remainder: false },
            Binary::URem | Binary::SRem => Self { divisor: constant.map(i64::unsigned_abs), is_remainder: true },
            Binary::LShr | Binary::AShr => {
                Self { divisor: constant.map(|count| 1 << (count as u32 % ty.lane_bits())), is_remainder: false }
            }
            Binary::And => {
                let mask = constant?;
                let divisor = if mask < 0 { mask.unsigned_abs() } else { mask as u64 + 1 };
                divisor.is_power_of_two().then_some(Self { divisor: Some(divisor), is_remainder: mask >= 0 })?
            }
            _ => return None,
        })
    }
}
