//! How a value differs among the work-items of a tile.
//!
//! With lanes along x and rows along y:
//!
//! | value | from lane to lane | from row to row |
//! |---|---|---|
//! | an argument `n` | uniform: `Exact(0)` | `Same` |
//! | `3 * x + n` | `Exact(3)` | `Same` |
//! | `y * n + x` | `Exact(1)` | `ByIds` |
//! | `min(x, n)` | `Likely(1)` | `Same` |
//! | `table[y]` | uniform | `ByData` |
//! | `table[x]` | `Varying` | `Same` |
//!
//! That decides how the value is computed: one with an exact stride needs only a scalar, and one that is the same in all
//! rows is computed once. It also tells a contiguous access from a gather, and a real branch from one that needs masks.
//! [`propagation`](super::propagation) has the rule for each operation.

use crate::Tile;
use weft_ir::analysis::without_resizing;
use weft_ir::*;

/// How a value changes from one lane to the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stride {
    /// By this much, wrapping as its type does. The value is kept as a scalar, that of its first lane.
    Exact(i64),
    /// Often by this much, so it pays to check before falling back on a gather. The value is kept as a vector.
    Likely(i64),
    Varying,
}

/// How a value differs from one row to the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rows {
    Same,
    /// Only through the work-item's ids, so that a comparison of it likely comes out the same in all rows.
    ByIds,
    ByData,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Variation {
    pub stride: Stride,
    pub rows: Rows,
}

/// The work-items among which values are compared.
#[derive(Clone, Copy)]
pub enum View {
    /// All those of a work-group, for telling how to keep a value across a barrier.
    Group,
    General(Tile),
    /// A tile that may guess, and give up before its first side effect.
    Fast(Tile),
    /// A fast tile that does not guess at comparisons of its lanes, and so also runs where those split it.
    Edge(Tile),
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

    /// What is left of it when some lanes may hold another value.
    pub fn weakened(self) -> Self {
        self.step().filter(|&step| step != 0).map_or(Self::Varying, Self::Likely)
    }

    /// The stride of a value that is, in all lanes at once, either of two.
    pub fn meet(self, other: Self) -> Self {
        match self.step() {
            _ if self == other => self,
            Some(step) if other.step() == Some(step) => Self::Likely(step),
            _ => Self::Varying,
        }
    }

    /// The stride of `self + factor * other`, for values of type `ty`.
    pub fn plus(self, other: Self, factor: i64, ty: Type) -> Self {
        let Some((own, added)) = self.step().zip(other.step()) else { return Self::Varying };
        let step = ty.signed(own.wrapping_add(added.wrapping_mul(factor)) as u64);
        if self.is_exact() && other.is_exact() { Self::Exact(step) } else { Self::Likely(step) }
    }
}

impl Variation {
    /// Of a scalar that each row works out for itself.
    pub const OF_EACH_ROW: Self = Self { stride: Stride::UNIFORM, rows: Rows::ByData };
    pub const UNIFORM: Self = Self { stride: Stride::UNIFORM, rows: Rows::Same };

    /// What holds for both.
    pub fn meet(self, other: Self) -> Self {
        Self { stride: self.stride.meet(other.stride), rows: self.rows.max(other.rows) }
    }
}

impl View {
    pub fn tile(self) -> Option<Tile> {
        if let Self::General(tile) | Self::Fast(tile) | Self::Edge(tile) = self { Some(tile) } else { None }
    }

    /// Whether each row is one work-item.
    pub fn has_scalar_items(self) -> bool {
        self.tile().is_some_and(|tile| tile.lanes == 1 && !tile.is_one_item)
    }
}

/// The dimension whose coordinate `value` is, in any integer type.
pub fn coordinate(func: &Function, value: Value) -> Option<u8> {
    match func[without_resizing(func, value)].op {
        Op::Query(Query::Axis(Axis::Lane, dimension)) => Some(dimension),
        _ => None,
    }
}
