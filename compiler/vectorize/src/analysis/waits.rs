//! Finds the loops in which a work-item may wait for another.
//!
//! In vector code, the lanes that leave a loop stand still until the last one has left. So this never ends, since the
//! lane that has the lock does not get to release it:
//!
//! ```c
//! while (atomic_xchg(lock, 1)) {}
//! total += x;
//! atomic_xchg(lock, 0);
//! ```
//!
//! A *poll* is a read that can see what another work-item writes while this one runs: an atomic, a volatile load, or a
//! plain load in a loop that has a fence. A loop may wait if
//!
//! 1. a poll within it can decide whether it ends, and
//! 2. it can repeat without having made [progress](super::progress) of its own.
//!
//! To take a harmless loop for a wait only costs speed. The snapshots `waits.cl` and `no_waits.cl` have loops on both sides of each rule.

use super::EdgeId;
use super::progress::always_progresses;
use rustc_hash::FxHashSet;
use weft_ir::analysis::{Cfg, Dominators, Loop, Loops, defining_blocks, use_counts};
use weft_ir::*;

/// What a call may do. One answer serves all the functions that a kernel has not inlined, as they are rare.
#[derive(Clone, Copy, Default)]
pub struct Callees {
    pub polls: bool,
    waits: bool,
}

impl Callees {
    pub fn of(module: &Module, kernel: Func) -> Self {
        let reached = module.reachable(kernel);
        let callees = || reached[1..].iter().map(|&func| &module[func]);
        let polls = callees().any(|func| func.insts().any(|inst| is_poll(func[inst].op)));
        let waits = callees().any(|func| !waiting_blocks(func, Self { polls, waits: false }).is_empty());
        Self { polls, waits }
    }
}

/// Whether `op` is an atomic or volatile read of memory that work-items share.
pub fn is_poll(op: Op) -> bool {
    match op {
        Op::Atomic(Atomic::Store, ..) => false,
        Op::Atomic(_, space, _) => is_shared(space),
        Op::Load(access) | Op::Gather(access, _) => access.volatile && is_shared(access.space),
        _ => false,
    }
}

/// Whether one work-item can write to this space while another reads it.
pub fn is_shared(space: Space) -> bool {
    matches!(space, Space::Local | Space::Global | Space::Generic)
}

/// The header of each loop that may wait, and each block with a call that may.
pub fn waiting_blocks(func: &Function, callees: Callees) -> Vec<Block> {
    let is_call = |inst: Value| matches!(func[inst].op, Op::Call(_));
    let may_lead_to_poll = |inst: Value| is_poll(func[inst].op) || matches!(func[inst].op, Op::Call(_) | Op::Fence(..));
    if !func.insts().any(may_lead_to_poll) {
        return Vec::new();
    }
    let graph = Graph::new(func);
    let calling = graph.cfg.order.iter().filter(|&&block| func[block].insts.iter().any(|&inst| is_call(inst)));
    let mut blocks: Vec<Block> = calling.copied().filter(|_| callees.waits).collect();
    for (id, data) in &graph.loops.loops {
        let view = LoopView { func, graph: &graph, id };
        let polls = view.polls(callees);
        if !polls.is_empty() && view.exit_depends_on(&polls) && !always_progresses(view) {
            blocks.push(data.header);
        }
    }
    blocks
}

/// The analyses that all of a function's loops share.
pub(super) struct Graph {
    pub cfg: Cfg,
    dominators: Dominators,
    loops: Loops,
    homes: SecondaryMap<Value, PackedOption<Block>>,
    uses: SecondaryMap<Value, u32>,
    /// Where each block parameter stands among those of its block.
    positions: SecondaryMap<Value, usize>,
}

impl Graph {
    fn new(func: &Function) -> Self {
        let cfg = Cfg::new(func);
        let dominators = Dominators::new(&cfg);
        let loops = Loops::new(&cfg, &dominators);
        let mut positions = SecondaryMap::new();
        for &block in &cfg.order {
            func[block].params.iter().enumerate().for_each(|(position, &param)| positions[param] = position);
        }
        Self { homes: defining_blocks(func, &cfg), uses: use_counts(func, &cfg), cfg, dominators, loops, positions }
    }
}

/// One loop, with its inner loops.
#[derive(Clone, Copy)]
pub(super) struct LoopView<'a> {
    pub func: &'a Function,
    pub graph: &'a Graph,
    id: Loop,
}

impl<'a> LoopView<'a> {
    pub fn header(self) -> Block {
        self.graph.loops[self.id].header
    }

    /// In reverse postorder, so the header comes first.
    pub fn blocks(self) -> &'a [Block] {
        &self.graph.loops[self.id].blocks
    }

    pub fn insts(self) -> impl Iterator<Item = Value> {
        self.blocks().iter().flat_map(move |&block| self.func[block].insts.iter().copied())
    }

    pub fn contains(self, block: Block) -> bool {
        self.graph.loops.contains(self.id, block)
    }

    /// The block that defines `value`, if that is in the loop.
    pub fn home(self, value: Value) -> Option<Block> {
        self.graph.homes[value].expand().filter(|&block| self.contains(block))
    }

    /// The edges into `block` from within the loop. For the header, these are the back edges.
    pub fn edges_into(self, block: Block) -> impl Iterator<Item = EdgeId> {
        self.graph.cfg.incoming(block).filter(move |&(from, _)| self.contains(from))
    }

    /// What each edge from within the loop passes to `param`.
    pub fn arguments(self, param: Value) -> impl Iterator<Item = (EdgeId, Value)> {
        let edges = self.home(param).into_iter().flat_map(move |block| self.edges_into(block));
        let position = self.graph.positions[param];
        edges.map(move |(from, index)| ((from, index), self.func[from].terminator.edges()[index].args[position]))
    }

    fn polls(self, callees: Callees) -> FxHashSet<Value> {
        let has_fence = self.insts().any(|inst| matches!(self.func[inst].op, Op::Fence(..)));
        let polls = |&inst: &Value| match self.func[inst].op {
            // A callee can return what it saw through memory.
            Op::Call(_) => callees.polls,
            Op::Load(access) | Op::Gather(access, _) if has_fence => is_shared(access.space),
            op => is_poll(op) && self.graph.uses[inst] > 0,
        };
        self.insts().filter(polls).collect()
    }

    /// Takes the backward slice of the exit tests, within the loop, and looks for one of `polls` in it.
    ///
    /// Control dependence is approximated: once the path through an iteration matters, all of its branches do.
    fn exit_depends_on(self, polls: &FxHashSet<Value>) -> bool {
        let func = self.func;
        let condition = |&block: &Block| func[block].terminator.operand();
        let leaves = |&block: &Block| func.successors(block).any(|to| !self.contains(to));
        let exiting: Vec<Block> = self.blocks().iter().copied().filter(leaves).collect();
        let latches = self.edges_into(self.header()).map(|(from, _)| from);
        let last_common = latches.reduce(|one, other| self.graph.dominators.common(one, other));
        let always_runs = |&block: &Block| last_common.is_some_and(|last| self.graph.dominators.dominates(block, last));

        let mut pending: Vec<Value> = exiting.iter().filter_map(condition).collect();
        let mut all_branches = Some(self.blocks().iter().filter_map(condition));
        if !exiting.iter().all(always_runs) {
            pending.extend(all_branches.take().into_iter().flatten());
        }
        let mut seen = FxHashSet::default();
        while let Some(value) = pending.pop() {
            if self.home(value).is_none() || !seen.insert(value) {
                continue;
            }
            // What a poll saw may have been put in a private variable.
            let reads_private = func[value].op.access().is_some_and(|access| access.space.may_alias(Space::Private));
            if polls.contains(&value) || reads_private {
                return true;
            }
            pending.extend(&func[value].args);
            if func[value].op == Op::Param {
                let first = pending.len();
                pending.extend(self.arguments(value).map(|(_, argument)| argument));
                if pending[first..].windows(2).any(|pair| pair[0] != pair[1]) {
                    pending.extend(all_branches.take().into_iter().flatten());
                }
            }
        }
        false
    }
}
