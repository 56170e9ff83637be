//! Finds how each value varies within a tile, and which blocks must run under masks.
//!
//! A branch is *divergent* if a tile's work-items may disagree on it, from lane to lane or from row to row. Vector code
//! then runs both sides, one after the other, each with a mask of the lanes that want it. To do that to every branch
//! would waste time, so this is *partial linearization* (Moll and Hack, PLDI 2018), in which a uniform branch stays a
//! branch.
//!
//! The blocks stand in [`Flow`] order. Taking an edge *parks* its lanes at its target, a divergent branch takes both
//! edges, and control always moves to the earliest block that has lanes parked:
//!
//! ```text
//! block                          while it runs, lanes may be parked at
//! A: if (id < n) B else D
//! B: if (flag) C else D          D
//! C: jump D                      D
//! D: return
//! ```
//!
//! The first branch is divergent: it parks some lanes at B and the rest at D, where they stay while B runs. The second
//! is uniform, and really jumps over C if `flag` is false. Two facts follow from each block's *parked set*, on the
//! right:
//!
//! - If it is empty, as for A and D, the block has all the lanes and needs no mask.
//! - If an edge leads to a block in the set, lanes reach that block by different ways, so its parameters vary. That
//!   covers leaving a loop in different iterations too.
//!
//! So the parked sets depend on which conditions vary, and the other way round. One walk finds both, and goes through a
//! loop again until what reaches its header stops changing. [`emit`](crate::emit) later makes the same walk once.

use super::propagation::{Outcome, Rule};
use super::speculation::Guessable;
use super::{Flow, Rows, Stride, Variation, View};
use crate::Tile;
use smallvec::SmallVec;
use weft_ir::*;

/// Positions in the flow's order, rising.
type ParkedSet = SmallVec<[u32; 4]>;

/// Up to this many cheap instructions cost less to run with no lanes than a test for lanes would.
const MAX_UNGUARDED: usize = 8;

/// How one block runs.
#[derive(Clone, Default)]
pub struct BlockFacts {
    /// The other blocks that may have lanes parked while this one runs.
    pub parked: ParkedSet,
    /// It starts with a test that skips it if it has no lanes. Otherwise it has some, or is harmless without any.
    pub is_guarded: bool,
    /// It ends in a divergent branch.
    pub diverges: bool,
    /// The rows may disagree on that branch, and not only the lanes of each row.
    parts_rows: bool,
    /// It heads a loop that scalar rows leave at different times. That takes no masks, as each finishes it alone.
    pub is_uneven: bool,
    /// Control may come here with no lane parked here, as when all take the other side of a divergent branch.
    may_be_reached_empty: bool,
}

pub struct Divergence {
    pub view: View,
    /// By position in the flow.
    pub blocks: Vec<BlockFacts>,
    /// The instructions whose variation holds only if a test passes.
    pub guessed: EntitySet<Value>,
    /// What leaves an [uneven](BlockFacts::is_uneven) loop, and so comes from another iteration in each row.
    pub left_unevenly: EntitySet<Value>,
    /// Nothing for a constant, or for a parameter that no edge has reached yet.
    variations: SecondaryMap<Value, Option<Variation>>,
}

impl Divergence {
    /// A fast tile may guess at the instructions in `guessable`.
    pub fn of_tile(func: &Function, flow: &Flow, view: View, guessable: &Guessable) -> Self {
        let is_fast = matches!(view, View::Fast(_) | View::Edge(_));
        Self::solve(func, flow, view, |this, inst| {
            let variation_of = |value| this.variation(value);
            let may_guess = is_fast && guessable.allows(func, inst, view, variation_of);
            let mut outcome = this.evaluate(func, inst, may_guess);
            if may_guess && let Some(stride) = guessable.with_large_span(func, inst, |value| this.stride(value)) {
                return Outcome { variation: Variation { stride, ..outcome.variation }, is_guess: true };
            }
            if outcome.is_guess && guessable.expects_uniform(func, inst, variation_of) {
                let rows = func[inst].args.iter().map(|&arg| variation_of(arg).rows).max().unwrap_or(Rows::Same);
                outcome.variation = Variation { stride: Stride::UNIFORM, rows };
            }
            outcome
        })
    }

    /// Compares all the work-items of a group. The instructions in `varying` differ among them, whatever their
    /// operands.
    pub fn of_group(func: &Function, flow: &Flow, varying: &EntitySet<Value>) -> Self {
        Self::solve(func, flow, View::Group, |this, inst| {
            let mut outcome = this.evaluate(func, inst, false);
            if varying.contains(inst) {
                outcome.variation.stride = Stride::Varying;
            }
            outcome
        })
    }

    fn solve(func: &Function, flow: &Flow, view: View, evaluate: impl Fn(&Self, Value) -> Outcome) -> Self {
        let blocks = vec![BlockFacts::default(); flow.order.len()];
        let mut this = Self {
            view,
            blocks,
            guessed: EntitySet::new(),
            left_unevenly: EntitySet::new(),
            variations: SecondaryMap::new(),
        };
        this.variations.resize(func.values.len());
        let mut position = 0;
        while let Some(&block) = flow.order.get(position) {
            for &inst in &func[block].insts {
                let Outcome { variation, is_guess } = evaluate(&this, inst);
                this.variations[inst] = Some(variation);
                if is_guess {
                    this.guessed.insert(inst);
                } else {
                    this.guessed.remove(inst);
                }
            }
            position = this.follow_edges(func, flow, position).unwrap_or(position + 1);
        }
        this
    }

    /// The tile that was analyzed. For a whole group, it is one work-item.
    pub fn tile(&self) -> Tile {
        self.view.tile().unwrap_or(Tile::SCALAR)
    }

    pub fn variation(&self, value: Value) -> Variation {
        self.variations[value].unwrap_or(Variation::UNIFORM)
    }

    pub fn stride(&self, value: Value) -> Stride {
        self.variation(value).stride
    }

    /// How many copies of `value` the tile computes: one for each row, or one for all.
    pub fn copies(&self, value: Value) -> usize {
        if self.variation(value).rows == Rows::Same { 1 } else { self.tile().rows.into() }
    }

    pub fn parts_rows(&self) -> bool {
        self.blocks.iter().any(|block| block.parts_rows)
    }

    fn evaluate(&self, func: &Function, inst: Value, may_guess: bool) -> Outcome {
        if may_guess && let Some(variation) = self.guess_choice(func, inst) {
            return Outcome { variation, is_guess: true };
        }
        Rule { func, inst, view: self.view, variation_of: |value| self.variation(value), may_guess }.apply()
    }

    /// In `x < 0 ? 0 : x`, where the comparison is a guess, also guesses that the operand with a stride is chosen, or
    /// of two that mirror each other, the one that rises.
    /// `Emitter::guess` emits the test of this, as of every guess.
    fn guess_choice(&self, func: &Function, inst: Value) -> Option<Variation> {
        let (Op::Select, &[condition, x, y]) = (func[inst].op, &func[inst].args[..]) else { return None };
        let moving = match (self.stride(x), self.stride(y)) {
            (Stride::UNIFORM, Stride::UNIFORM) => return None,
            (Stride::Exact(_), Stride::UNIFORM) => x,
            (Stride::UNIFORM, Stride::Exact(_)) => y,
            (Stride::Exact(1..), Stride::Exact(..0)) => x,
            (Stride::Exact(..0), Stride::Exact(1..)) => y,
            _ => return None,
        };
        (self.guessed.contains(condition) && self.stride(condition) == Stride::UNIFORM).then(|| self.variation(moving))
    }

    /// Passes a block's parked set, and the variations of its edges' arguments, on to the blocks that can run next.
    /// Returns the position of a loop's header if that has changed, so that the loop must be walked again.
    fn follow_edges(&mut self, func: &Function, flow: &Flow, position: usize) -> Option<usize> {
        let block = &func[flow.order[position]];
        let condition = block.terminator.operand();
        let disagree = condition.is_some_and(|condition| self.variation(condition) != Variation::UNIFORM);
        let is_uneven = disagree && self.view.has_scalar_items() && flow.may_be_uneven(func, flow.order[position]);
        let diverges = disagree && !is_uneven;
        let parts_rows = diverges && condition.is_some_and(|condition| self.variation(condition).rows != Rows::Same);
        let facts = &mut self.blocks[position];
        facts.is_uneven = is_uneven;
        facts.parts_rows = parts_rows;
        // With no lanes parked elsewhere, all of them are here.
        let may_be_empty = facts.may_be_reached_empty && !facts.parked.is_empty();
        let is_guarded = may_be_empty && !is_harmless_without_lanes(func, flow, block);
        facts.diverges = diverges;
        facts.is_guarded = is_guarded;
        let already_parked = facts.parked.clone();
        if is_guarded {
            // The way that skips the block.
            self.move_on(&already_parked, None);
        }

        // Whether some lane is sure to reach the terminator. A guard lets control in only if there is one.
        let has_lanes = is_guarded || !may_be_empty;
        let mut parked = already_parked.clone();
        // Only a change at a loop's header needs another walk. In a flow, only a latch's one jump leads there from
        // inside the loop, so what skips and divergent branches change lies ahead, and this walk will come to it.
        let mut changed_header = None;
        for edge in block.terminator.edges() {
            let target = flow.positions[edge.to];
            // A divergent branch takes both edges and then moves on. A uniform one takes either.
            if !diverges {
                parked.clone_from(&already_parked);
            }
            let joins_other_lanes = !insert(&mut parked, target);
            let mut changed = self.pass_arguments(func, edge, joins_other_lanes);
            if is_uneven && flow.loops.depth(edge.to) < flow.loops.depth(flow.order[position]) {
                for &param in &func[edge.to].params {
                    self.variations[param] = Some(Variation::OF_EACH_ROW);
                    self.left_unevenly.insert(param);
                }
            }
            if !diverges {
                changed |= self.move_on(&parked, has_lanes.then_some(target));
            }
            if changed && target as usize <= position {
                changed_header = Some(target as usize);
            }
        }
        if diverges {
            self.move_on(&parked, None);
        }
        changed_header
    }

    /// Notes that control moves to the earliest of the `parked` blocks while the others stay parked. Only the block
    /// at `with_lanes` is sure to have any. Returns whether that added to a parked set.
    fn move_on(&mut self, parked: &[u32], with_lanes: Option<u32>) -> bool {
        let earliest = &mut self.blocks[parked[0] as usize];
        earliest.may_be_reached_empty |= with_lanes != Some(parked[0]);
        parked[1..].iter().fold(false, |changed, &other| changed | insert(&mut earliest.parked, other))
    }

    /// Returns whether the variation of a parameter changed.
    fn pass_arguments(&mut self, func: &Function, edge: &Edge, joins_other_lanes: bool) -> bool {
        let mut changed = false;
        for (&param, &arg) in func[edge.to].params.iter().zip(&edge.args) {
            let mut variation = self.variation(arg);
            if joins_other_lanes {
                // The ids alone do not predict the choice of way, but it is the same in all rows.
                let rows = if variation.rows == Rows::Same { Rows::Same } else { Rows::ByData };
                variation = Variation { stride: variation.stride.weakened(), rows };
            }
            let met = self.variations[param].map_or(variation, |old| old.meet(variation));
            changed |= self.variations[param].replace(met) != Some(met);
        }
        changed
    }
}

/// Returns whether `position` is new to the set.
fn insert(set: &mut ParkedSet, position: u32) -> bool {
    set.binary_search(&position).map_err(|at| set.insert(at, position)).is_err()
}

/// Whether the block is short, touches no memory but the launch's arguments, and neither branches nor starts an
/// iteration of a loop. A cold one is always worth skipping, however short.
fn is_harmless_without_lanes(func: &Function, flow: &Flow, block: &BlockData) -> bool {
    let is_slow = |op| matches!(op, Op::Binary(Binary::SDiv | Binary::UDiv | Binary::SRem | Binary::URem));
    matches!(&block.terminator, Terminator::Jump(edge) if flow.loops.headed_by(edge.to).is_none())
        && block.hint != Hint::Cold
        && block.insts.len() <= MAX_UNGUARDED
        && block.insts.iter().all(|&inst| func[inst].op.effect() == Effect::Pure && !is_slow(func[inst].op))
}
