//! The values, other than induction variables, that one iteration of a loop hands to the next.
//!
//! | kind | example | in lanes |
//! |---|---|---|
//! | reduction | `count += x > 0`, on integers | Each lane has a partial result, and they are combined at the end. |
//! | [search](super::search) | `if (x < best) { best = x; at = i; }` | Each lane has its own best, and the best of those wins. |
//! | [serial](super::serial) | `sum += x * x`, on floats; `hash = hash * 31 + x` | The operands are computed in lanes, and then the steps are taken one by one, in order. |
//!
//! Nothing else in the loop may depend on such a value, since a lane never has the one that its iteration would see.
//! That includes branches. A value that the loop does read needs a [`Lookahead`].

use super::combiner::Combiner;
use super::dataflow::Dataflow;
use super::independent::Independence;
use super::lookahead::{Lookahead, Unknown};
use super::nest::Nest;
use super::search::Search;
use super::serial::Serial;
use weft_ir::*;

/// With more values than this that are neither reductions nor searches, no lookahead is tried.
const MAX_UNKNOWN: usize = 16;

#[derive(Default)]
pub struct Recurrences {
    /// In the order in which they can be found.
    pub lookaheads: Vec<Lookahead>,
    /// Each with its position among the header's parameters.
    pub reductions: Vec<(usize, Combiner)>,
    pub searches: Vec<Search>,
    pub serial: Serial,
}

impl Recurrences {
    pub fn of(func: &Function, nest: &Nest, memory: &Independence) -> Result<Self, &'static str> {
        let Independence { rereads, in_order, .. } = memory;
        let rereads = &[&rereads[..], in_order].concat();
        let flow = Dataflow::new(func, nest);
        let is_induction = |position: usize| nest.inductions.iter().any(|induction| induction.position == position);
        let mut this = Self::default();
        let mut others = Vec::new();
        for position in (0..func[nest.header].params.len()).filter(|&position| !is_induction(position)) {
            if let Some(combiner) = flow.reduction(position) {
                this.reductions.push((position, combiner));
            } else if let Some(search) = flow.search_for_best(position) {
                this.searches.push(search);
            } else {
                others.push(position);
            }
        }
        others.retain(|&position| !this.is_searched(position));
        while let Some(lookahead) = next_lookahead(&flow, &Unknown { positions: &others, rereads }) {
            others.retain(|position| !lookahead.positions().contains(position));
            this.lookaheads.push(lookahead);
        }
        // A note that follows a serial value must take its steps with it.
        let serial_values =
            others.iter().filter(|&&position| flow.note(position).is_none()).map(|&position| flow.param(position));
        let follow_them = flow.fed_by(&flow.dependents(serial_values.chain(in_order.iter().copied())));
        let free: Vec<usize> = others.iter().copied().filter(|position| !follow_them.contains(position)).collect();
        this.searches.extend(flow.searches_for_last(&free));
        others.retain(|&position| !this.is_searched(position));
        let serial = Serial::is_unread(&flow, &others, in_order).then(|| Serial::of(&flow, &others, in_order));
        this.serial = serial.flatten().ok_or(match in_order[..] {
            [] => "an iteration needs what the one before it computed",
            _ => "an iteration may touch memory that another writes",
        })?;
        Ok(this)
    }

    fn is_searched(&self, position: usize) -> bool {
        self.searches.iter().flat_map(Search::positions).any(|own| own == position)
    }

    /// Those of the reductions and the scans, with their positions.
    pub fn combiners(&self) -> impl Iterator<Item = (usize, Combiner)> {
        self.reductions.iter().copied().chain(self.lookaheads.iter().filter_map(Lookahead::scan))
    }
}

/// Scalar steps are the last resort.
fn next_lookahead(flow: &Dataflow<'_>, unknown: &Unknown<'_>) -> Option<Lookahead> {
    let positions = || unknown.positions.iter().copied().filter(|_| unknown.positions.len() <= MAX_UNKNOWN);
    positions().find_map(|position| Lookahead::in_parallel(flow, position, unknown)).or_else(|| {
        let groups = positions().filter_map(|position| Lookahead::step_by_step(flow, position, unknown));
        groups.min_by_key(|group| group.positions().len()).filter(|_| !Serial::is_unread(flow, unknown.positions, &[]))
    })
}

impl Dataflow<'_> {
    /// Gives nothing unless every value that depends on the parameter is the parameter combined with something else.
    fn reduction(&self, position: usize) -> Option<Combiner> {
        let chain = self.dependents_in_any_case([self.param(position)])?;
        Combiner::of(self, position, &chain).filter(|_| self.fed_by(&chain) == [position])
    }
}
