//! How a value varies within a tile, and how each operation passes that on.

use crate::Tile;
use weft_ir::*;

/// How a value changes from one lane to the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stride {
    /// By this much, wrapping as its type does. The value is kept as its first lane, in a scalar.
    Exact(i64),
    /// Often by this much, so it pays to check before falling back on a gather. The value is kept as a vector.
    Likely(i64),
    Varying,
}

/// How a value differs from one row to the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rows {
    Same,
    /// Only through the work-item's ids.
    ByIds,
    ByData,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    pub stride: Stride,
    pub rows: Rows,
}

/// The work-items among which values are compared.
#[derive(Clone, Copy)]
pub enum View {
    Group,
    General(Tile),
    /// A tile that may give up before its first side effect.
    Fast(Tile),
}

impl Stride {
    pub const UNIFORM: Self = Self::Exact(0);

    /// The exact or likely step.
    pub fn step(self) -> Option<i64> {
        match self {
            Self::Exact(step) | Self::Likely(step) => Some(step),
            Self::Varying => None,
        }
    }

    pub fn is_exact(self) -> bool {
        matches!(self, Self::Exact(_))
    }

    /// What is left of it when lanes may come from different places.
    pub fn blurred(self) -> Self {
        self.step().filter(|&step| step != 0).map_or(Self::Varying, Self::Likely)
    }

    /// Itself, if it is too small to wrap twice within a tile.
    fn gentle(self) -> Option<Self> {
        self.step().is_some_and(|step| step.unsigned_abs() < 1 << 16).then_some(self)
    }

    fn meet(self, other: Self) -> Self {
        match self.step() {
            _ if self == other => self,
            Some(step) if other.step() == Some(step) => Self::Likely(step),
            _ => Self::Varying,
        }
    }

    fn combine(self, other: Self, ty: Type, step: impl Fn(i64, i64) -> i64) -> Self {
        let Some((x, y)) = self.step().zip(other.step()) else { return Self::Varying };
        let step = ty.signed(step(x, y) as u64);
        if self.is_exact() && other.is_exact() { Self::Exact(step) } else { Self::Likely(step) }
    }
}

impl Shape {
    pub const UNIFORM: Self = Self { stride: Stride::UNIFORM, rows: Rows::Same };

    pub fn meet(self, other: Self) -> Self {
        Self { stride: self.stride.meet(other.stride), rows: self.rows.max(other.rows) }
    }
}

impl View {
    pub fn tile(self) -> Option<Tile> {
        if let Self::General(tile) | Self::Fast(tile) = self { Some(tile) } else { None }
    }

    /// The shape of something that each work-item gets for itself.
    fn own(self, rows: Rows, stride: Stride) -> Shape {
        let Some(tile) = self.tile() else { return Shape { stride: Stride::Varying, rows: Rows::Same } };
        let stride = if tile.lanes > 1 { stride } else { Stride::UNIFORM };
        Shape { stride, rows: if tile.rows > 1 { rows } else { Rows::Same } }
    }

    fn coordinate(self, dimension: u8) -> Shape {
        let tile = self.tile().unwrap_or(Tile::SCALAR);
        let rows = if dimension == tile.row_axis { Rows::ByIds } else { Rows::Same };
        self.own(rows, Stride::Exact((dimension == tile.lane_axis).into()))
    }

    /// The shape of `inst`, and whether it rests on a guess that the code must test. It guesses only if it `may`.
    pub fn transfer(self, func: &Function, inst: Value, shape: impl Fn(Value) -> Shape, may: bool) -> (Shape, bool) {
        let Inst { op, ref args, .. } = func[inst];
        let rows = args.iter().map(|&arg| shape(arg).rows).max().unwrap_or(Rows::Same);
        let uniform = args.iter().all(|&arg| shape(arg).stride == Stride::UNIFORM);
        let loaded = if rows == Rows::Same { rows } else { Rows::ByData };
        let plain = |uniform: bool| if uniform { Stride::UNIFORM } else { Stride::Varying };
        let shape = match op {
            Op::Query(Query::Axis(Axis::Lane, dimension)) => self.coordinate(dimension),
            Op::Query(Query::Fact(Fact::TileItem)) => self.own(Rows::ByIds, Stride::Exact(1)),
            Op::Query(Query::Fact(Fact::SubGroupLocalId)) => self.own(Rows::Same, Stride::Exact(1)),
            Op::Atomic(Atomic::Load, ..) => self.own(Rows::ByData, plain(uniform)),
            Op::Atomic(..) | Op::CallHost => self.own(Rows::ByData, Stride::Varying),
            Op::SubGroup(collective) => {
                let same_for_all = match collective {
                    Collective::Barrier | Collective::Ballot => true,
                    Collective::Shuffle => args.iter().any(|&arg| shape(arg).stride == Stride::UNIFORM),
                    Collective::Reduce(_, cluster) => self.tile().is_some_and(|tile| u16::from(cluster) >= tile.width),
                    Collective::InclusiveScan(_) | Collective::ExclusiveScan(_) => false,
                };
                self.own(loaded, plain(same_for_all))
            }
            _ if op.access().is_some_and(|access| access.volatile) => self.own(loaded, plain(uniform)),
            _ if op.access().is_some() => Shape { stride: plain(uniform), rows: loaded },
            Op::Compare(compare) if may && !compare.is_float() && rows != Rows::ByData => {
                // A bounds check. Every tile but those on the boundary agrees on it.
                let by_ids = args.iter().all(|&arg| shape(arg).stride.gentle().is_some_and(Stride::is_exact));
                let guessed = by_ids && !(uniform && rows == Rows::Same);
                return (if by_ids { Shape::UNIFORM } else { Shape { stride: Stride::Varying, rows } }, guessed);
            }
            _ if uniform => Shape { stride: Stride::UNIFORM, rows },
            _ => {
                let stride = |position: usize| shape(args[position]).stride;
                let lanes = self.tile().map_or(1, |tile| tile.lanes);
                return match piecewise(func, inst, stride, lanes) {
                    Some(Stride::Exact(step)) if may => (Shape { stride: Stride::Exact(step), rows }, true),
                    Some(piece) => (Shape { stride: piece.step().map_or(piece, Stride::Likely), rows }, false),
                    None => (Shape { stride: linear(func, inst, stride), rows }, false),
                };
            }
        };
        (shape, false)
    }
}

/// The stride of an operation that keeps strides always, or at best often.
fn linear(func: &Function, inst: Value, stride: impl Fn(usize) -> Stride) -> Stride {
    let Inst { op, ty, ref args, .. } = func[inst];
    let constant = args.get(1).and_then(|&arg| func.as_signed(arg));
    let scaled = |factor: i64| stride(0).combine(Stride::UNIFORM, ty, |step, _| step.wrapping_mul(factor));
    let unless_uniform = |x: Stride, y: Stride| match (x, y) {
        (Stride::UNIFORM, other) | (other, Stride::UNIFORM) => other.blurred(),
        _ => x.meet(y).blurred(),
    };
    match (op, constant) {
        (Op::PtrAdd | Op::Binary(Binary::Add), _) => stride(0).combine(stride(1), ty, i64::wrapping_add),
        (Op::Binary(Binary::Sub), _) => stride(0).combine(stride(1), ty, i64::wrapping_sub),
        (Op::Binary(Binary::Mul), Some(factor)) => scaled(factor),
        (Op::Binary(Binary::Shl), Some(count)) => scaled(1 << (count as u32 % ty.lane_bits())),
        (Op::Convert(Convert::Wrap), _) => scaled(1),
        (Op::Binary(Binary::Xor), Some(-1)) => scaled(-1),
        (Op::Binary(Binary::Mul | Binary::Shl), _) if [stride(0), stride(1)].iter().all(|s| s.step() == Some(0)) => {
            Stride::Likely(0)
        }
        (Op::Binary(Binary::And), None) => match unless_uniform(stride(0), stride(1)) {
            Stride::Likely(_) if args.iter().any(|&arg| is_negation(func, arg)) => Stride::Likely(0),
            low_bits => low_bits,
        },
        // The operands likely have no bits in common.
        (Op::Binary(Binary::Or | Binary::Xor), _) if [stride(0), stride(1)].iter().any(|s| s.step() == Some(0)) => {
            stride(0).combine(stride(1), ty, i64::wrapping_add).blurred()
        }
        (Op::Binary(Binary::Or | Binary::Xor), _) => unless_uniform(stride(0), stride(1)),
        (Op::Select, _) if stride(0) == Stride::UNIFORM && stride(1).step() == stride(2).step() => {
            stride(1).meet(stride(2))
        }
        (Op::Select, _) => unless_uniform(stride(1), stride(2)),
        _ => Stride::Varying,
    }
}

/// `-x` or `~x`, which as a mask keeps the high bits.
fn is_negation(func: &Function, value: Value) -> bool {
    match (func[value].op, &func[value].args[..]) {
        (Op::Binary(Binary::Sub), &[zero, _]) => func.as_const(zero) == Some(0),
        (Op::Binary(Binary::Xor), &[_, ones]) => func.as_signed(ones) == Some(-1),
        _ => false,
    }
}

/// For a division or remainder by a constant, in any spelling: the constant, and whether it is the remainder.
fn period(func: &Function, inst: Value) -> Option<(u64, bool)> {
    let Inst { op: Op::Binary(op), ty, ref args, .. } = func[inst] else { return None };
    let constant = func.as_signed(args[1])?;
    match op {
        Binary::UDiv | Binary::SDiv => Some((constant.unsigned_abs(), false)),
        Binary::URem | Binary::SRem => Some((constant.unsigned_abs(), true)),
        Binary::LShr | Binary::AShr => Some((1 << (constant as u32 % ty.lane_bits()), false)),
        Binary::And if constant < 0 => Some((constant.unsigned_abs(), false)).filter(|(p, _)| p.is_power_of_two()),
        Binary::And => Some((constant as u64 + 1, true)).filter(|(p, _)| p.is_power_of_two()),
        _ => None,
    }
}

/// The stride, within one piece, of an operation that is linear only piece by piece. It is `Exact` if testing the
/// first and the last lane can show that they all lie in one piece.
fn piecewise(func: &Function, inst: Value, stride: impl Fn(usize) -> Stride, lanes: u16) -> Option<Stride> {
    let flat = |stride: Stride| if stride.is_exact() { Stride::UNIFORM } else { Stride::Likely(0) };
    match func[inst].op {
        Op::Convert(Convert::SExt | Convert::ZExt) => stride(0).gentle(),
        Op::Binary(Binary::SMin | Binary::SMax | Binary::UMin | Binary::UMax) => match (stride(0), stride(1)) {
            (Stride::UNIFORM, other) | (other, Stride::UNIFORM) => other.gentle(),
            _ => None,
        },
        Op::Binary(op) if stride(1) == Stride::UNIFORM => {
            let operand = stride(0).gentle()?;
            let reach = operand.step()?.unsigned_abs().max(1) * u64::from(lanes);
            let remainder = match (period(func, inst), op) {
                (Some((period, remainder)), _) => (period % reach == 0 || period >= 4 * reach).then_some(remainder)?,
                (None, Binary::UDiv | Binary::SDiv | Binary::LShr | Binary::AShr) => false,
                (None, Binary::URem | Binary::SRem) => true,
                _ => return None,
            };
            Some(if remainder { operand } else { flat(operand) })
        }
        _ => None,
    }
}

/// The dimension whose coordinate `value` is, in any integer type.
pub fn coordinate(func: &Function, value: Value) -> Option<u8> {
    match func[value].op {
        Op::Query(Query::Axis(Axis::Lane, dimension)) => Some(dimension),
        Op::Convert(Convert::Wrap | Convert::SExt | Convert::ZExt) => coordinate(func, func[value].args[0]),
        _ => None,
    }
}
