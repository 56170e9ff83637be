//! Finds the values that are the same in every work-group, and the blocks that a prologue may run.
//!
//! An *invariant* value may still differ between the work-items of a group, and between the iterations of a *counted*
//! loop: one with a single exit and a constant trip count. It is one of these:
//!
//! - an argument, a size, or the local id when all groups have one size;
//! - a pure operation on invariant values;
//! - a load from constant memory at an invariant address, if the prologue can do it without a fault;
//! - a parameter that is given invariant values, and chooses among them by invariant branches alone.
//!
//! All values start as invariant, and passes over the blocks take that back until nothing changes.

use crate::Range;
use crate::analysis::Flow;
use crate::prepare::Geometry;
use weft_ir::analysis::{Dominators, Loop, defining_blocks, edge, root};
use weft_ir::*;

/// A pass carries a change once around each loop. A kernel that needs more passes has no invariant values.
const MAX_PASSES: usize = 12;

/// What an invariant value differs with: bit 0 for the work-item, and bit `n` for the loop at depth `n`.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Dependence(u32);

impl Dependence {
    const ITEM: Self = Self(1);

    pub fn by_item(self) -> bool {
        self.0 & Self::ITEM.0 != 0
    }

    fn by_loop(self, depth: u32) -> bool {
        self.0.checked_shr(depth).is_some_and(|bits| bits & 1 != 0)
    }
}

/// The dependence of what is computed from all of these, if all are invariant.
fn join(mut all: impl Iterator<Item = Option<Dependence>>) -> Option<Dependence> {
    all.try_fold(Dependence::default(), |sum, one| Some(Dependence(sum.0 | one?.0)))
}

/// A prologue follows invariant branches, and takes both sides of the others. This says how often the kernel runs a
/// block when the prologue does.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Runs {
    #[default]
    Always,
    /// Unless the work-item returns early, as in `if (id >= n) return;`, or a loop ends before it starts.
    Usually,
    Sometimes,
}

pub struct Invariance<'a> {
    pub func: &'a Function,
    pub flow: &'a Flow,
    pub homes: SecondaryMap<Value, PackedOption<Block>>,
    /// The work-items in a group, if all groups have as many.
    pub items: Option<u32>,
    /// The size of the object at an address, where that is known.
    pub object_size: &'a dyn Fn(Value) -> Option<u64>,
    /// How often the header of each counted loop runs.
    pub trips: SecondaryMap<Loop, Option<usize>>,
    pub runs: SecondaryMap<Block, Runs>,
    /// A block's immediate dominator, if every path from there leads to the block.
    pub runs_with: SecondaryMap<Block, Option<Block>>,
    dominators: Dominators,
    /// The blocks from which a work-item returns without doing anything more.
    idle: EntitySet<Block>,
    dependences: SecondaryMap<Value, Option<Dependence>>,
}

impl<'a> Invariance<'a> {
    /// `trips` has the header and the trip count of each counted loop.
    pub fn new(
        func: &'a Function,
        flow: &'a Flow,
        trips: &[(Block, usize)],
        geometry: &Geometry,
        object_size: &'a dyn Fn(Value) -> Option<u64>,
    ) -> Self {
        let mut this = Self {
            func,
            flow,
            homes: defining_blocks(func, &flow.cfg),
            items: geometry.capacity().filter(|_| matches!(geometry.range, Range::Groups(_))),
            object_size,
            trips: SecondaryMap::new(),
            runs: SecondaryMap::new(),
            runs_with: SecondaryMap::new(),
            dominators: Dominators::new(&flow.cfg),
            idle: idle_blocks(func, flow),
            dependences: SecondaryMap::with_default(Some(Dependence::default())),
        };
        for &(header, count) in trips {
            flow.loops.headed_by(header).into_iter().for_each(|id| this.trips[id] = Some(count));
        }
        for &block in &flow.order[1..] {
            let passes_by = |from| func.successors(from).any(|to| flow.positions[to] > flow.positions[block]);
            let is_certain = !this.since_dominator(block).any(passes_by);
            this.runs_with[block] = this.dominators.parent(block).filter(|_| is_certain);
        }
        if (0..MAX_PASSES).all(|_| this.pass()) {
            this.dependences = SecondaryMap::new();
        }
        this
    }

    /// Nothing unless the value is invariant.
    pub fn dependence(&self, value: Value) -> Option<Dependence> {
        self.dependences[value]
    }

    /// The counted loops around `block` that make a difference, from the outside in, with their trip counts.
    pub fn loops_of(&self, dependence: Dependence, block: Block) -> Vec<(Loop, usize)> {
        let varying = self.flow.loops.around(block).filter(|&id| dependence.by_loop(self.flow.loops[id].depth));
        let mut loops: Vec<_> = varying.filter_map(|id| Some((id, self.trips[id]?))).collect();
        loops.reverse();
        loops
    }

    /// The condition of a block's branch, if a prologue follows it.
    pub fn condition(&self, block: Block) -> Option<Value> {
        let condition = self.func[block].terminator.operand()?;
        self.dependence(condition).filter(|_| !self.ends_uncounted_loop(block)).map(|_| condition)
    }

    /// The operands of an instruction, or the arguments that a parameter is given, in the order of the edges.
    pub fn sources(&self, value: Value) -> Values {
        let Some(block) = self.homes[value].expand().filter(|_| self.func[value].op == Op::Param) else {
            return self.func[value].args.clone();
        };
        let position = self.func[block].params.iter().position(|&param| param == value).unwrap_or_default();
        self.flow.cfg.incoming(block).map(|incoming| edge(self.func, incoming).args[position]).collect()
    }

    /// The blocks in the order from a block's immediate dominator up to itself. Every path between the two stays in
    /// them.
    fn since_dominator(&self, block: Block) -> impl Iterator<Item = Block> {
        let [first, end] = [self.dominators.parent(block).unwrap_or(block), block].map(|at| self.flow.positions[at]);
        self.flow.order[first as usize..end as usize].iter().copied()
    }

    fn ends_uncounted_loop(&self, block: Block) -> bool {
        let is_counted = self.flow.loops.innermost(block).is_some_and(|id| self.trips[id].is_some());
        !is_counted && self.flow.is_exiting(self.func, block)
    }

    /// Says whether anything has changed.
    fn pass(&mut self) -> bool {
        let mut changed = false;
        for &block in &self.flow.order {
            self.runs[block] = match self.runs_with[block] {
                Some(dominator) => self.runs[dominator],
                None => self.flow.cfg.entries(block).map(|(from, _)| self.runs_on_from(from)).max().unwrap_or_default(),
            };
            let data = &self.func[block];
            let choice = if data.params.is_empty() { None } else { self.choice_of(block) };
            for &value in data.params.iter().chain(&data.insts) {
                let own = if self.func[value].op == Op::Param { choice } else { self.own_dependence(value, block) };
                let sources = self.sources(value).into_iter().map(|source| self.dependences[source]);
                let dependence = join(sources.chain([own, self.dependences[value]]));
                // The prologue has lanes of work-items, which the source's own vectors would not fit.
                let dependence = dependence.filter(|_| !self.func.is_on_vectors(value));
                changed |= std::mem::replace(&mut self.dependences[value], dependence) != dependence;
            }
        }
        changed
    }

    /// How often the kernel takes an edge out of `block` when the prologue does.
    fn runs_on_from(&self, block: Block) -> Runs {
        let own = if self.func[block].terminator.operand().is_none() || self.condition(block).is_some() {
            Runs::Always
        } else if self.ends_uncounted_loop(block) || self.func.successors(block).any(|to| self.idle.contains(to)) {
            Runs::Usually
        } else {
            Runs::Sometimes
        };
        own.max(self.runs[block])
    }

    /// The dependence of the edge by which a block is entered.
    fn choice_of(&self, block: Block) -> Option<Dependence> {
        if let Some(id) = self.flow.loops.headed_by(block) {
            return self.trips[id].and(1u32.checked_shl(self.flow.loops[id].depth)).map(Dependence);
        }
        let is_join = self.flow.cfg.incoming(block).len() > 1;
        let branches = self.since_dominator(block).filter(|&from| self.func[from].terminator.operand().is_some());
        join(branches.filter(|_| is_join).map(|from| self.dependence(self.condition(from)?)))
    }

    /// The dependence of an instruction whose operands have none.
    fn own_dependence(&self, inst: Value, block: Block) -> Option<Dependence> {
        use Axis::*;
        let Inst { op, ty, ref args, .. } = self.func[inst];
        let is_invariant = match op {
            Op::Query(Query::Axis(Lane, _)) => return self.items.map(|_| Dependence::ITEM),
            Op::Query(Query::Axis(axis, _)) => {
                matches!(axis, GlobalOffset | GlobalSize | EnqueuedLocalSize | NumGroups)
            }
            Op::Query(Query::Fact(fact)) => fact == Fact::WorkDim,
            Op::Slot(_) | Op::InSpace(_) => false,
            // Where the kernel might not do the load, the prologue has to keep it within its object.
            Op::Load(access) if access.space == Space::Constant && !access.volatile => {
                let fits = |object_size: u64| object_size >= access.bytes(ty).into();
                self.runs[block] == Runs::Always || (self.object_size)(root(self.func, args[0])).is_some_and(fits)
            }
            _ => op.effect() == Effect::Pure,
        };
        is_invariant.then(Dependence::default)
    }
}

fn idle_blocks(func: &Function, flow: &Flow) -> EntitySet<Block> {
    let mut idle = EntitySet::new();
    for &block in flow.order.iter().rev() {
        let has_effect = func[block].insts.iter().any(|&inst| func[inst].op.effect() >= Effect::Writes);
        if !has_effect && func.successors(block).all(|to| idle.contains(to)) {
            idle.insert(block);
        }
    }
    idle
}
