//! The work-items that run at once.
//!
//! A tile of 4 lanes along x, and 2 rows along y:
//!
//! ```text
//! row 0:  (0,0) (1,0) (2,0) (3,0)
//! row 1:  (0,1) (1,1) (2,1) (3,1)
//! ```
//!
//! In `a[y] * b[x]`, each row loads one scalar of `a`, and both share one vector of `b`.
//!
//! A tile may also be one work-item, which fills the lanes with the [iterations](crate::iterations) of its own loops.

use std::fmt;

/// Masks travel as 64 bits.
pub(crate) const MAX_LANES: u16 = 64;
/// The bytes in the largest vector.
pub(crate) const MAX_VECTOR_BYTES: i64 = 8 * MAX_LANES as i64;

/// Rows of work-items. A row fills the lanes of a logical vector, and each row has its own copy of the
/// instructions that depend on it, so rows share whatever does not.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub struct Tile {
    /// 1 for scalar code.
    pub lanes: u16,
    /// The work-items in a row. Fewer than `lanes` only for a sub-group or a work-group that is narrower than a register.
    pub width: u16,
    pub lane_axis: u8,
    pub rows: u16,
    /// If it is `lane_axis`, the rows lie end to end.
    pub row_axis: u8,
    /// It is one work-item, and either its lanes or its rows hold iterations.
    pub is_one_item: bool,
    /// Each row starts at a multiple of `width`, as it does in a work-group.
    pub is_aligned: bool,
    /// Its lanes [take one work-item after another](crate::refill), until a whole row of the range has run.
    pub is_refilled: bool,
}

impl Tile {
    pub(crate) const SCALAR: Self = Self::row(1, 0);

    pub(crate) const fn row(lanes: u16, axis: u8) -> Self {
        Self {
            lanes,
            width: lanes,
            lane_axis: axis,
            rows: 1,
            row_axis: axis,
            is_one_item: false,
            is_aligned: false,
            is_refilled: false,
        }
    }

    pub(crate) const fn of_iterations(lanes: u16) -> Self {
        Self { is_one_item: true, ..Self::row(lanes, 0) }
    }

    /// For a body whose lanes are taken by [its own vectors](crate::components).
    pub(crate) const fn of_iterations_in_rows(rows: u16) -> Self {
        Self { rows, ..Self::of_iterations(1) }
    }

    pub(crate) fn items(self) -> u32 {
        if self.is_one_item { 1 } else { u32::from(self.lanes) * u32::from(self.rows) }
    }

    /// How far a row lies from the one before it, along `row_axis`.
    pub(crate) fn row_pitch(self) -> u16 {
        if self.row_axis == self.lane_axis { self.width } else { 1 }
    }

    pub(crate) fn size(self) -> [u64; 3] {
        let mut size = [1; 3];
        if !self.is_one_item {
            size[usize::from(self.lane_axis)] *= u64::from(self.width);
            size[usize::from(self.row_axis)] *= u64::from(self.rows);
        }
        size
    }

    /// The dimensions, from the innermost loop out.
    pub(crate) fn nesting(self) -> [usize; 3] {
        [[0, 1, 2], [1, 0, 2], [2, 0, 1]][usize::from(self.lane_axis)]
    }
}

impl fmt::Display for Tile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_one_item {
            return write!(f, "one work-item, with {} iterations at a time", self.lanes * self.rows);
        }
        match self.lanes {
            1 => write!(f, "scalar code")?,
            _ => write!(f, "{} lanes along dimension {}", self.width, self.lane_axis)?,
        }
        if self.is_refilled {
            write!(f, ", refilled")?;
        }
        if self.rows > 1 { write!(f, ", {} times along dimension {}", self.rows, self.row_axis) } else { Ok(()) }
    }
}
