//! Index spaces, and their division into tasks.

use std::ops::Range;

/// A dimension that is not used has an offset of 0 and sizes of 1. The local size need not divide the global one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct NdRange {
    pub dimensions: u32,
    pub offset: [usize; 3],
    pub global: [usize; 3],
    pub local: [usize; 3],
}

impl NdRange {
    pub(crate) fn groups(&self) -> [usize; 3] {
        [0, 1, 2].map(|axis| self.global[axis].div_ceil(self.local[axis]))
    }

    pub(crate) fn is_uniform(&self) -> bool {
        (0..3).all(|axis| self.global[axis].is_multiple_of(self.local[axis]))
    }

    pub(crate) fn items(&self) -> u64 {
        self.global.into_iter().fold(1, usize::saturating_mul) as u64
    }

    /// Whether a few words for each work-item are more than caches hold.
    pub(crate) fn exceeds_caches(&self) -> bool {
        self.items() >= 1 << 22
    }

    pub(crate) fn has_small_ids(&self) -> bool {
        (0..3).all(|axis| self.offset[axis].saturating_add(self.global[axis]) <= i32::MAX as usize)
    }
}

/// A work-group size that divides `global`, with rows that fill vectors if they can.
pub fn suggest_local_size(global: [usize; 3]) -> [usize; 3] {
    const ITEMS: usize = 256;
    const VECTOR: usize = 16;
    let mut room = ITEMS;
    global.map(|size| {
        let power_of_two = room.min(1 << size.trailing_zeros().min(ITEMS.ilog2()));
        let largest = || (1..=room.min(size)).rev().find(|divisor| size % divisor == 0).unwrap_or(1);
        let local = if power_of_two >= VECTOR && size % power_of_two == 0 { power_of_two } else { largest() };
        room /= local;
        local
    })
}

/// A box of work-items or work-groups, cut into blocks that are numbered in the order of the code's loops.
///
/// Threads share out the numbers, which are the *tasks*, but compiled code takes a box. In a plane that is four blocks
/// wide, tasks 2..13 are three boxes: the rest of row 0, rows 1 and 2, and the first block of row 3.
#[derive(Default)]
pub(crate) struct Grid {
    first: [u64; 3],
    size: [u64; 3],
    block: [u64; 3],
    /// The dimensions, innermost first, each with the tasks in one step along it.
    strides: [(usize, u64); 3],
    pub tasks: u64,
}

impl Grid {
    /// `None` if the tasks cannot be counted in 64 bits.
    pub fn new(first: [usize; 3], size: [usize; 3], block: [u64; 3], nesting: [usize; 3]) -> Option<Self> {
        let (first, size) = (first.map(|id| id as u64), size.map(|length| length as u64));
        let (mut strides, mut tasks) = ([(0, 0); 3], 1u64);
        for (stride, axis) in strides.iter_mut().zip(nesting) {
            *stride = (axis, tasks);
            tasks = tasks.checked_mul(size[axis].div_ceil(block[axis]))?;
        }
        Some(Self { first, size, block, strides, tasks })
    }

    /// The corners of at most five boxes that hold exactly these tasks.
    pub fn boxes(&self, mut tasks: Range<u64>) -> impl Iterator<Item = [[u64; 3]; 2]> {
        std::iter::from_fn(move || {
            let left = tasks.end.checked_sub(tasks.start).filter(|&left| left > 0)?;
            let (mut first, mut end) =
                (self.first, [0, 1, 2].map(|axis| self.first[axis].wrapping_add(self.size[axis])));
            let (mut position, mut whole) = (tasks.start, self.tasks);
            for (axis, stride) in self.strides.into_iter().rev().filter(|_| left < self.tasks) {
                let (step, within) = (position / stride, position % stride);
                let steps = if within == 0 { left.min(whole - position) / stride } else { 0 };
                let edge = |step: u64| {
                    self.first[axis].wrapping_add(self.size[axis].min(step.saturating_mul(self.block[axis])))
                };
                (first[axis], end[axis]) = (edge(step), edge(step + steps.max(1)));
                (position, whole) = (within, stride * steps.max(1));
                if steps > 0 {
                    break;
                }
            }
            tasks.start += whole;
            Some([first, end])
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_two_ranges_of_tasks_cover_the_box_once() {
        let grid = Grid::new([3, 0, 7], [10, 5, 3], [4, 2, 1], [1, 0, 2]).unwrap();
        assert_eq!(grid.tasks, 27);
        for cut in 0..=grid.tasks {
            let mut items = Vec::new();
            for [first, end] in grid.boxes(0..cut).chain(grid.boxes(cut..grid.tasks)) {
                for x in first[0]..end[0] {
                    items.extend((first[1]..end[1]).flat_map(|y| (first[2]..end[2]).map(move |z| (x, y, z))));
                }
            }
            items.sort();
            let all = (3..13).flat_map(|x| (0..5).flat_map(move |y| (7..10).map(move |z| (x, y, z))));
            assert_eq!(items, all.collect::<Vec<_>>());
        }
    }

    #[test]
    fn suggested_sizes_divide_the_range() {
        assert_eq!(suggest_local_size([1920, 1080, 1]), [128, 2, 1]);
        assert_eq!(suggest_local_size([1000, 1, 1]), [250, 1, 1]);
        assert_eq!(suggest_local_size([3, 4096, 9]), [3, 64, 1]);
        assert_eq!(suggest_local_size([65537, 1, 1]), [1, 1, 1]);
    }
}
