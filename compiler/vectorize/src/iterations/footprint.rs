//! What an access touches in one iteration of a loop, when it lies in inner loops of that one.
//!
//! ```c
//! for (x = first; x < end; x++)
//!     for (y = 0; y < 100; y++) out[y * 640 + x] = ...;
//! ```
//!
//! In one iteration of the outer loop, the index is `x` plus one of `0, 640, ..., 99 * 640`. That set of offsets is the
//! access's *footprint*. Two iterations of the outer loop touch one element only if their distance is a difference of two
//! such offsets, so here any 640 neighbours are independent. The steps are:
//!
//! 1. [`Counters::of`] bounds the iterations of each loop, from the outermost in. A limit may be an outer loop's counter.
//! 2. [`Counters::split`] replaces each inner induction variable in an index by its start, and notes its step in the footprint.
//! 3. [`Footprint::reaches`] looks for an offset within a range.
//!
//! **Precondition.** Steps are constants, and limits are made of constants and counters. Sizes are constants once the
//! tuner has specialized a kernel. The snapshot `iterations_outer.cl` has rows and columns that just do and just do not
//! overlap.

use super::counted::{Counted, Test};
use super::nest::Nest;
use smallvec::SmallVec;
use std::cmp::Reverse;
use std::ops::RangeInclusive;
use weft_ir::analysis::{Affine, Loop, Loops};
use weft_ir::*;

/// No footprint or bound is larger, so that no sum of a few of them wraps in 32 bits.
const MAX_EXTENT: i64 = 1 << 28;
/// Where more multiples of one step than this might lead into a range, one of them is taken to.
const MAX_TRIES: i64 = 8;

/// The sums of `least` and of one multiple of each step.
#[derive(Clone, Default)]
pub struct Footprint {
    least: i64,
    /// Each positive step with its last multiple, the largest step first.
    steps: SmallVec<[(i64, i64); 2]>,
}

impl Footprint {
    /// Adds any of `0, step, ..., last * step` to each offset.
    fn spread(&mut self, step: i64, last: i64) {
        self.least += (step * last).min(0);
        match self.steps.iter_mut().find(|(own, _)| *own == step.abs()) {
            Some((_, own_last)) => *own_last += last,
            None => self.steps.extend((step != 0).then_some((step.abs(), last))),
        }
        self.steps.sort_by_key(|&(step, _)| Reverse(step));
    }

    /// Each of its offsets plus `factor` times each of the other's.
    pub fn plus(&self, factor: i64, other: &Self) -> Self {
        let mut sum = Self { least: self.least + factor * other.least, steps: self.steps.clone() };
        other.steps.iter().for_each(|&(step, last)| sum.spread(factor * step, last));
        sum
    }

    /// May be true where the answer is hard to find.
    pub fn reaches(&self, range: RangeInclusive<i64>) -> bool {
        reaches(&self.steps, range.start() - self.least, range.end() - self.least)
    }
}

fn extent(steps: &[(i64, i64)]) -> i64 {
    steps.iter().map(|(step, last)| step * last).sum()
}

fn reaches(steps: &[(i64, i64)], low: i64, high: i64) -> bool {
    let Some((&(step, last), smaller)) = steps.split_first() else { return (low..=high).contains(&0) };
    let fewest = (low - extent(smaller) + step - 1).div_euclid(step).max(0);
    let most = high.div_euclid(step).min(last);
    most - fewest >= MAX_TRIES || (fewest..=most).any(|times| reaches(smaller, low - times * step, high - times * step))
}

/// The induction variables of a function's loops, and how far each may go.
pub struct Counters<'a> {
    func: &'a Function,
    loops: &'a Loops,
    nests: &'a PrimaryMap<Loop, Nest>,
    /// The most times that each loop's test lets it go on, and whether that test comes ahead of the body.
    bounds: SecondaryMap<Loop, Option<(i64, bool)>>,
}

impl<'a> Counters<'a> {
    pub fn of(func: &'a Function, loops: &'a Loops, nests: &'a PrimaryMap<Loop, Nest>) -> Self {
        let mut this = Self { func, loops, nests, bounds: SecondaryMap::new() };
        for (id, nest) in nests {
            this.bounds[id] = Counted::of(func, nest).ok().and_then(|counted| {
                let bound = |test: &Test| {
                    let is_last = nest.into_latch.is_some_and(|(last, _)| last == test.block);
                    let passes = test.most_passes(func, |sum, ty| this.range_on_entry(nest, sum, ty))?;
                    (is_last || test.block == nest.header).then_some((passes, !is_last))
                };
                counted.tests.iter().filter_map(bound).min()
            });
        }
        this
    }

    /// `value`, as `block` sees it, in two parts: what the loops within `nest` add, and the rest.
    pub fn split(&self, value: Value, block: Block, nest: &Nest) -> Option<(Footprint, Affine)> {
        let inner = self.loops.around(block).take_while(|&id| self.loops[id].header != nest.header);
        let mut sum = Nest::sum(self.func, value);
        Some((self.take_out(inner, &mut sum, self.func.ty(value), block)?, sum))
    }

    /// The values that `sum` may have in a loop's first iteration, if it is made of constants and counters.
    fn range_on_entry(&self, nest: &Nest, mut sum: Affine, ty: Type) -> Option<RangeInclusive<i64>> {
        self.rewind(nest, &mut sum, ty);
        let footprint = self.take_out(self.loops.around(nest.preheader), &mut sum, ty, nest.preheader)?;
        let constant = Some(ty.signed(sum.constant as u64)).filter(|&constant| is_modest(constant))?;
        let least = constant + footprint.least;
        sum.terms.is_empty().then(|| least..=least + extent(&footprint.steps))
    }

    /// Leaves in `sum` its value for the first iteration of each of these loops around `block`, and returns what the
    /// later iterations add.
    fn take_out(
        &self,
        loops: impl Iterator<Item = Loop>,
        sum: &mut Affine,
        ty: Type,
        block: Block,
    ) -> Option<Footprint> {
        let mut footprint = Footprint::default();
        for id in loops {
            let nest = &self.nests[id];
            let step = self.rewind(nest, sum, ty);
            if step != 0 {
                let (passed_tests, tests_first) = self.bounds[id]?;
                // Only the header of such a loop sees the value that fails the test.
                let last = (passed_tests - i64::from(tests_first && block != nest.header)).max(0);
                let reach = step.checked_mul(last.max(1)).filter(|&reach| is_modest(reach))?;
                is_modest(extent(&footprint.steps) + reach.abs()).then(|| footprint.spread(step, last))?;
            }
        }
        Some(footprint)
    }

    /// Replaces a loop's induction variables in `sum` by their starts, and returns what each iteration adds.
    fn rewind(&self, nest: &Nest, sum: &mut Affine, ty: Type) -> i64 {
        let mut growth = 0i64;
        for induction in &nest.inductions {
            let factor = sum.factor_of(induction.param);
            if let Some(step) = induction.constant_step(self.func).filter(|_| factor != 0) {
                sum.terms.retain(|(term, _)| *term != induction.param);
                Nest::add_to(sum, self.func, nest.starts[induction.position], factor, ty);
                growth = growth.wrapping_add(step.wrapping_mul(factor));
            }
        }
        ty.signed(growth as u64)
    }
}

pub fn is_modest(number: i64) -> bool {
    number.unsigned_abs() < MAX_EXTENT as u64
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_footprint_reaches_exactly_its_offsets() {
        let mut footprint = Footprint::default();
        footprint.spread(-20, 2);
        footprint.spread(3, 4);
        let offsets: Vec<i64> = [-40, -20, 0].iter().flat_map(|row| (0..=4).map(move |x| row + 3 * x)).collect();
        let differences = footprint.plus(-1, &footprint);
        for at in -60..60 {
            assert_eq!(footprint.reaches(at..=at), offsets.contains(&at), "{at}");
            assert_eq!(differences.reaches(at..=at), offsets.iter().any(|from| offsets.contains(&(from + at))), "{at}");
        }
    }
}
