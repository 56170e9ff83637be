//! The choices that go into one variant of a kernel, and the changes to them that the tuner tries.

use crate::argument::Assumptions;
use crate::kernel::FamilyKey;
use std::collections::VecDeque;
use weft_vectorize::{Needs, Preference, Style};

/// How a variant is made.
#[derive(Clone, Default)]
pub(crate) struct Recipe {
    pub assumptions: Assumptions,
    /// Larger loops are unrolled.
    pub unrolled: bool,
    /// Loops that treat a private array as a vector are kept, for their iterations to run in lanes.
    pub array_loops: bool,
    /// For registers of half the width, which a narrow work-group fills.
    pub narrow: bool,
    /// The source's vectors stay whole.
    pub components: bool,
    pub style: Style,
}

/// What a challenger changes in the champion's recipe.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Change {
    Streaming,
    Scalar,
    Vector,
    Refilled,
    Masked,
    Components,
    Narrow,
    Prefetching,
    Specialized,
    Iterations,
    Unrolled,
    Larger,
    Smaller,
    /// What unoptimized kernels get, and those that pass the budget. Only a script asks for it.
    Plain,
}

impl Change {
    /// In the order in which they are tried. The likeliest gains come first, except that the size of a tile waits for
    /// what decides its contents.
    pub const TIMED: [Self; 13] = {
        use Change::*;
        [
            Streaming,
            Components,
            Specialized,
            Masked,
            Scalar,
            Vector,
            Refilled,
            Narrow,
            Iterations,
            Unrolled,
            Larger,
            Smaller,
            Prefetching,
        ]
    };

    /// The same for one kernel. The steps of a scan or a reduction gain so much from unrolling that it comes sooner.
    pub fn timed_for(needs: Needs, family: &FamilyKey) -> VecDeque<Self> {
        let mut changes = Self::TIMED;
        // Groups of one have lost their barriers, and kept their loops.
        if (needs.barriers || family.has_groups_of_one) && needs.loops {
            let first = changes.iter().position(|change| change.specializes()).unwrap_or_default();
            changes[first..].sort_by_key(|&change| change != Self::Unrolled);
        }
        changes.into()
    }

    /// As a script spells it.
    pub fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }

    /// Whether the challenger is right only for some arguments.
    pub fn specializes(self) -> bool {
        matches!(self, Self::Specialized | Self::Iterations | Self::Unrolled)
    }
}

impl Recipe {
    pub fn plain() -> Self {
        Self { style: Style { preference: Preference::Plain, ..Style::default() }, ..Self::default() }
    }

    /// The changes that lead to it, and then its assumptions.
    pub fn describe(&self) -> impl Iterator<Item = String> {
        let changes = [
            (Change::Streaming, self.style.streams),
            (Change::Scalar, self.style.preference == Preference::Scalar),
            (Change::Vector, self.style.preference == Preference::Vector),
            (Change::Refilled, self.style.refills),
            (Change::Masked, self.style.masks_edges),
            (Change::Components, self.components),
            (Change::Narrow, self.narrow),
            (Change::Prefetching, self.style.prefetches),
            (Change::Specialized, !self.assumptions.is_empty()),
            (Change::Iterations, self.style.preference == Preference::Iterations),
            (Change::Unrolled, self.unrolled),
            (Change::Larger, self.style.doublings > 0),
            (Change::Smaller, self.style.doublings < 0),
            (Change::Plain, self.style.preference == Preference::Plain),
        ];
        let names = changes.into_iter().filter(|&(_, is_made)| is_made).map(|(change, _)| change.name());
        names.chain(self.assumptions.describe())
    }

    /// `observed` is what has held for every launch so far.
    pub fn with(mut self, change: Change, observed: &Assumptions) -> Self {
        self.style.allows_large_tiles = true;
        if change.specializes() {
            self.assumptions = observed.clone();
        }
        // Each of these names another source of lanes, or none.
        self.components &= !matches!(change, Change::Vector | Change::Refilled | Change::Iterations | Change::Plain);
        self.style.refills &=
            !matches!(change, Change::Scalar | Change::Components | Change::Iterations | Change::Plain);
        self.array_loops &= !matches!(change, Change::Vector | Change::Unrolled | Change::Plain);
        self.array_loops |= change == Change::Iterations;
        match change {
            Change::Streaming => self.style.streams = true,
            Change::Scalar => self.style.preference = Preference::Scalar,
            Change::Vector => self.style.preference = Preference::Vector,
            Change::Refilled => self.style.refills = true,
            Change::Masked => self.style.masks_edges = true,
            Change::Components => self.components = true,
            Change::Narrow => self.narrow = true,
            Change::Prefetching => self.style.prefetches = true,
            Change::Specialized => {}
            Change::Iterations => self.style.preference = Preference::Iterations,
            Change::Unrolled => self.unrolled = true,
            Change::Larger => self.style.doublings = 1,
            Change::Smaller => self.style.doublings = -1,
            Change::Plain => self.style.preference = Preference::Plain,
        }
        self
    }

    /// The same for the clock. Constant arguments may gain nothing alone, and yet give vectors their strides or edge tiles their
    /// bounds. So those two are specialized even where the champion is not.
    pub fn timed_with(self, change: Change, observed: &Assumptions) -> Self {
        let needs_constants = matches!(change, Change::Vector | Change::Masked);
        if needs_constants { self.with(Change::Specialized, observed) } else { self }.with(change, observed)
    }

    pub fn optimizes_like(&self, other: &Self) -> bool {
        let choices = |recipe: &Self| [recipe.unrolled, recipe.array_loops, recipe.components];
        self.assumptions == other.assumptions && choices(self) == choices(other)
    }

    /// Whether the two give the same code if they come to the same tiles.
    pub fn differs_only_in_tiles(&self, other: &Self) -> bool {
        let traffic = |style: Style| (style.prefetches, style.streams, style.masks_edges);
        // Only a preference for vectors regroups the indices of strips.
        let regroups = |style: Style| style.preference == Preference::Vector;
        self.optimizes_like(other)
            && self.narrow == other.narrow
            && regroups(self.style) == regroups(other.style)
            && traffic(self.style) == traffic(other.style)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn unrolls_early(barriers: bool, loops: bool, has_groups_of_one: bool) -> bool {
        let mut family = FamilyKey::default();
        family.has_groups_of_one = has_groups_of_one;
        let changes = Change::timed_for(Needs { barriers, loops, ..Needs::default() }, &family);
        changes.into_iter().find(|change| change.specializes()) == Some(Change::Unrolled)
    }

    #[test]
    fn unrolling_comes_early_for_loops_with_barriers_even_if_those_were_dropped() {
        assert!(unrolls_early(true, true, false));
        assert!(unrolls_early(false, true, true));
        assert!(!unrolls_early(false, true, false));
        assert!(!unrolls_early(true, false, false));
    }
}
