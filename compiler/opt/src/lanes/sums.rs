//! Bounds on what a counted loop adds up. The sum of an 8 by 8 block of bytes is at most 64 * 255, and so fits a short.

use super::ranges::Ranges;
use super::{Homes, parameter_homes};
use crate::loops::trip_counts;
use crate::simplify::Bounds;
use rustc_hash::FxHashMap;
use weft_ir::analysis::{Cfg, edge};
use weft_ir::*;

/// A longer loop would take a sum of bytes past 16 bits.
const MAX_TRIPS: usize = 300;
/// How many values are visited for one parameter.
const MAX_VISITS: u32 = 256;

/// The least and the greatest of some numbers.
type Interval = (i128, i128);

pub struct Sums<'a> {
    func: &'a Function,
    cfg: &'a Cfg,
    homes: Homes,
    /// For the header of each counted loop, how often its back edges can be taken in a row.
    repeats: FxHashMap<Block, i128>,
}

impl<'a> Sums<'a> {
    pub fn new(func: &'a Function, cfg: &'a Cfg) -> Self {
        let repeats =
            trip_counts(func, MAX_TRIPS).into_iter().map(|(header, count)| (header, count as i128 - 1)).collect();
        Self { func, cfg, homes: parameter_homes(func, cfg), repeats }
    }

    /// The bounds of a counted loop's parameter that is only added to, given those of its first value and its terms.
    pub fn bounds(&self, param: Value, ranges: &Ranges) -> Option<Bounds> {
        let (header, position) = self.homes[param]?;
        let (least, greatest) = Walk { sums: self, ranges, visits: 0 }.growth(param)?;
        let starts = self.cfg.entries(header).map(|entry| ranges.of(edge(self.func, entry).args[position]));
        let start = starts.reduce(Bounds::union)?;
        Some(Bounds::new(Type::I32, i128::from(start.min) + least, i128::from(start.max) + greatest, u64::MAX))
    }
}

struct Walk<'a> {
    sums: &'a Sums<'a>,
    ranges: &'a Ranges,
    visits: u32,
}

impl Walk<'_> {
    /// How far a loop's parameter can get from its first value.
    fn growth(&mut self, param: Value) -> Option<Interval> {
        let Sums { func, cfg, homes, repeats } = self.sums;
        let (header, position) = homes[param]?;
        let repeats = *repeats.get(&header)?;
        let (least, greatest) =
            self.any_of(cfg.back_edges(header).map(|back| edge(func, back).args[position]), param)?;
        // Deep nests would overflow, and have long since passed any range that matters.
        let total = |step: i128| (step * repeats).clamp(i64::MIN.into(), i64::MAX.into());
        Some((total(least.min(0)), total(greatest.max(0))))
    }

    /// Bounds `value - base`, if the one is computed from the other by adding.
    fn difference(&mut self, value: Value, base: Value) -> Option<Interval> {
        let Sums { func, cfg, homes, .. } = self.sums;
        self.visits += 1;
        let plus = |(least, greatest): Interval, (min, max): Interval| (least + min, greatest + max);
        let range = |term: Value| (i128::from(self.ranges.of(term).min), i128::from(self.ranges.of(term).max));
        match (func[value].op, &func[value].args[..]) {
            _ if value == base => Some((0, 0)),
            _ if self.visits > MAX_VISITS => None,
            (Op::Binary(Binary::Add), &[x, y]) => [(x, range(y)), (y, range(x))]
                .into_iter()
                .find_map(|(sum, term)| Some(plus(self.difference(sum, base)?, term))),
            (Op::Binary(Binary::Sub), &[x, y]) => {
                let (min, max) = range(y);
                Some(plus(self.difference(x, base)?, (-max, -min)))
            }
            (Op::Select, &[_, x, y]) => self.any_of([x, y].into_iter(), base),
            (Op::Param, _) => {
                let (block, position) = homes[value]?;
                let start = self.any_of(cfg.entries(block).map(|entry| edge(func, entry).args[position]), base)?;
                if cfg.back_edges(block).next().is_none() {
                    Some(start)
                } else {
                    Some(plus(start, self.growth(value)?))
                }
            }
            _ => None,
        }
    }

    fn any_of(&mut self, values: impl Iterator<Item = Value>, base: Value) -> Option<Interval> {
        let differences = values.map(|value| self.difference(value, base));
        differences.reduce(|x, y| x.zip(y).map(|(x, y)| (x.0.min(y.0), x.1.max(y.1))))?
    }
}
