//! Gives a function's control flow the regular form that [linearization](super::divergence) needs, and orders its blocks.
//!
//! Lanes leave a loop in different iterations, and each must keep the values that it left with while the others go on.
//! They also must all arrive at a block before it runs. The steps, for a reducible function, are:
//!
//! 1. Leave one block that returns.
//! 2. Enter each loop from one *preheader* and repeat it from one *latch*, both of which only jump. Lead each edge out of
//!    a loop to an *exit block* of its own, unless [`MANY_EDGES`] already share one.
//! 3. Pass each value that outlives its loop to the exit blocks as a parameter. This is *loop-closed SSA form*.
//! 4. Order the blocks so that every edge but a latch's leads forward, and each loop is contiguous. So are the blocks
//!    that a block dominates, as far as they lie in its loop, which keeps definitions ahead of uses after linearizing.
//!
//! ```text
//! header(i): j = i + 1                       header(i): j = i + 1
//!            if (j < n) header(j)                       if (j < n) latch(j) else exit(j)
//!            else after                 =>   latch(k):  jump header(k)
//! after:     use j                           exit(m):   jump after
//!                                            after:     use m
//! ```

use super::operands;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use weft_ir::analysis::{Cfg, Dominators, Loop, Loops, defining_blocks, edge, unanimous};
use weft_ir::*;
use weft_opt::{Variable, Variables};

/// From this many edges into one block, or out of one loop, code for each of them would be too much.
pub const MANY_EDGES: usize = 16;

pub struct Flow {
    pub order: Vec<Block>,
    /// Where each block stands in the order.
    pub positions: SecondaryMap<Block, u32>,
    pub cfg: Cfg,
    pub loops: Loops,
}

impl Flow {
    pub fn new(func: &mut Function) -> Self {
        let mut graph = Graph::new(func);
        let had_several_returns = join_returns(func, &graph.cfg);
        if had_several_returns || !graph.loops.loops.is_empty() {
            add_loop_blocks(func, &graph);
            graph = Graph::new(func);
            close_loops(func, &graph);
        }
        let order = compact_order(&graph);
        let mut positions = SecondaryMap::new();
        (0..).zip(&order).for_each(|(position, &block)| positions[block] = position);
        Self { order, positions, cfg: graph.cfg, loops: graph.loops }
    }

    pub fn innermost_loops(&self) -> impl Iterator<Item = Loop> {
        let is_innermost =
            |&id: &Loop| self.loops[id].blocks.iter().all(|&block| self.loops.innermost(block) == Some(id));
        self.loops.loops.keys().filter(is_innermost)
    }

    /// Whether `block` heads a loop that scalar rows can [finish one by one](crate::emit). It is an innermost one that only its
    /// header leaves, and that header can run twice. No instruction in it asks which row it is in.
    pub fn may_be_uneven(&self, func: &Function, block: Block) -> bool {
        let Some(id) = self.loops.headed_by(block) else { return false };
        let is_plain = |&inst: &Value| match func[inst].op {
            Op::Query(_) | Op::Copy(..) | Op::Fill(_) => false,
            op => op.effect() < Effect::Ordered && !func.is_on_vectors(inst),
        };
        let has_scalars = |own: Block| func[own].params.iter().all(|&param| !func.ty(param).is_vector());
        let suits = |&own: &Block| {
            self.loops.innermost(own) == Some(id)
                && self.is_exiting(func, own) == (own == block)
                && has_scalars(own)
                && func[own].insts.iter().all(is_plain)
        };
        func[block].insts.iter().all(|&inst| func[inst].op.effect() <= Effect::Reads)
            && func.successors(block).all(has_scalars)
            && self.loops[id].blocks.iter().all(suits)
    }

    /// Whether an edge of `block` leaves a loop.
    pub fn is_exiting(&self, func: &Function, block: Block) -> bool {
        self.loops.innermost(block).is_some_and(|id| func.successors(block).any(|to| !self.loops.contains(id, to)))
    }
}

struct Graph {
    cfg: Cfg,
    dominators: Dominators,
    loops: Loops,
}

impl Graph {
    fn new(func: &Function) -> Self {
        let cfg = Cfg::new(func);
        let dominators = Dominators::new(&cfg);
        let loops = Loops::new(&cfg, &dominators);
        debug_assert!(loops.is_reducible());
        Self { cfg, dominators, loops }
    }

    /// The loops around `from` that `to` is not in, from the inside out.
    fn loops_left(&self, from: Block, to: Block) -> impl Iterator<Item = Loop> {
        self.loops.around(from).take_while(move |&id| !self.loops.contains(id, to))
    }

    fn outermost_left(&self, from: Block, to: Block) -> Option<Loop> {
        self.loops_left(from, to).last()
    }

    /// Whether many edges lead to `block`, and all of them out of one loop.
    fn is_shared_exit(&self, block: Block) -> bool {
        let mut left = self.cfg.predecessors(block).map(|from| self.outermost_left(from, block));
        self.cfg.incoming(block).len() >= MANY_EDGES
            && left.next().is_some_and(|first| first.is_some() && left.all(|other| other == first))
    }
}

/// Returns whether there were several.
fn join_returns(func: &mut Function, cfg: &Cfg) -> bool {
    let ends: Vec<Block> = cfg.order.iter().copied().filter(|&block| func.successors(block).next().is_none()).collect();
    if ends.len() > 1 {
        let end = func.add_block();
        ends.iter().for_each(|&block| func[block].terminator = Terminator::Jump(end.into()));
    }
    ends.len() > 1
}

/// Adds the preheaders, latches and exit blocks.
fn add_loop_blocks(func: &mut Function, graph: &Graph) {
    for (id, data) in &graph.loops.loops {
        let params = func[data.header].params.clone();
        let [preheader, latch] = [(); 2].map(|()| {
            let mut b = Builder::new(func, data.header);
            let (block, own_params) = b.block_like(&params);
            b.block = block;
            b.jump(data.header, &own_params);
            block
        });
        for (from, index) in graph.cfg.incoming(data.header) {
            func[from].terminator.edges_mut()[index].to =
                if graph.loops.contains(id, from) { latch } else { preheader };
        }
        let (repeats, entries): (Vec<_>, Vec<_>) =
            graph.cfg.incoming(data.header).partition(|&(from, _)| graph.loops.contains(id, from));
        join_first(func, &entries, preheader);
        join_first(func, &repeats, latch);
    }
    for &to in graph.cfg.order.iter().filter(|&&to| !graph.is_shared_exit(to)) {
        for (from, index) in graph.cfg.incoming(to).filter(|&(from, _)| graph.outermost_left(from, to).is_some()) {
            // The edge's arguments move to the new block, where they are uses outside the loop like any other.
            func.split_edge(from, index);
        }
    }
}

/// Has `edges` meet ahead of their `target`, with parameters only for the arguments that they differ on. A parameter
/// varies if lanes come to it by different ways, and the counter of a loop that follows `if (id == 0) ...` must not.
fn join_first(func: &mut Function, edges: &[(Block, usize)], target: Block) {
    let agreed_at = |position: usize| unanimous(edges.iter().map(|&from| edge(func, from).args[position]));
    let agreed: Vec<Option<Value>> = (0..func[target].params.len()).map(agreed_at).collect();
    if edges.len() < 2 || agreed.iter().all(Option::is_none) {
        return;
    }
    let join = func.add_block();
    let params = func[target].params.clone();
    let args: Values = (agreed.iter().zip(params))
        .map(|(agreed, param)| agreed.unwrap_or_else(|| func.add_param(join, func.ty(param))))
        .collect();
    func[join].terminator = Terminator::Jump(Edge::new(target, &args));
    for &(from, index) in edges {
        let edge = &mut func[from].terminator.edges_mut()[index];
        let differing = edge.args.iter().zip(&agreed).filter(|(_, agreed)| agreed.is_none());
        *edge = Edge { to: join, args: differing.map(|(&arg, _)| arg).collect() };
    }
}

/// A value that is used outside the loop that defines it.
struct Escaping {
    value: Value,
    home: Block,
    /// The outermost loop that it must be carried out of.
    outermost: Loop,
    /// Defined by the value, and again by each exit block's parameter for it. SSA construction picks among these.
    variable: Variable,
}

fn close_loops(func: &mut Function, graph: &Graph) {
    let homes = defining_blocks(func, &graph.cfg);
    let escapes = |value: Value, user: Block| {
        let home = homes[value].expand()?;
        Some((home, graph.outermost_left(home, user)?))
    };
    let mut variables = Variables::default();
    let mut escaping = Vec::<Escaping>::new();
    let mut numbers = FxHashMap::<Value, usize>::default();
    let mut exit_blocks = SecondaryMap::<Loop, Vec<Block>>::new();
    for &block in &graph.cfg.order {
        for value in operands(func, block) {
            let Some((home, outermost)) = escapes(value, block) else { continue };
            let number = *numbers.entry(value).or_insert_with(|| {
                escaping.push(Escaping { value, home, outermost, variable: variables.declare(func.ty(value)) });
                escaping.len() - 1
            });
            // An outer loop has a lower number than its inner ones.
            escaping[number].outermost = outermost.min(escaping[number].outermost);
        }
        for to in func.successors(block) {
            graph.loops_left(block, to).for_each(|id| exit_blocks[id].push(to));
        }
    }
    if escaping.is_empty() {
        return;
    }

    // Give the exit blocks their parameters.
    let mut missing_arguments = Vec::new();
    for &Escaping { value, home, outermost, variable } in &escaping {
        variables.define(variable, home, value);
        let left = graph.loops.around(home).take_while(|&id| id >= outermost);
        let mut exits: Vec<Block> = left.flat_map(|id| &exit_blocks[id]).copied().collect();
        exits.sort_unstable();
        exits.dedup();
        for exit in exits.into_iter().filter(|&exit| graph.dominators.dominates(home, exit)) {
            variables.define(variable, exit, func.add_param(exit, func.ty(value)));
            missing_arguments.extend(graph.cfg.incoming(exit).map(|edge| (edge, variable)));
        }
    }
    // Have the uses outside read the variable.
    for &block in &graph.cfg.order {
        let outside: Values = operands(func, block).filter(|&value| escapes(value, block).is_some()).collect();
        let read = |&value: &Value| (value, variables.get(func, escaping[numbers[&value]].variable, block));
        let current: FxHashMap<Value, Value> = outside.iter().map(read).collect();
        func.map_uses(block, |value| current.get(&value).copied().unwrap_or(value));
    }
    for ((from, index), variable) in missing_arguments {
        let value = variables.get(func, variable, from);
        func[from].terminator.edges_mut()[index].args.push(value);
    }
    variables.finish(func);
}

/// A preorder of the dominator tree, with one change: a block that follows a loop is the last child of the loop's
/// header, so that it comes after the whole loop.
fn compact_order(graph: &Graph) -> Vec<Block> {
    #[derive(Clone, Copy)]
    struct Child {
        block: Block,
        follows_loop: bool,
    }
    let mut children = SecondaryMap::<Block, SmallVec<[Child; 2]>>::new();
    for &block in &graph.cfg.order {
        if let Some(dominator) = graph.dominators.parent(block) {
            let left = graph.outermost_left(dominator, block);
            let parent = left.map_or(dominator, |id| graph.loops[id].header);
            children[parent].push(Child { block, follows_loop: left.is_some() });
        }
    }
    let mut order = Vec::with_capacity(graph.cfg.order.len());
    let mut stack = vec![Function::ENTRY];
    while let Some(block) = stack.pop() {
        order.push(block);
        children[block].sort_by_key(|child| child.follows_loop);
        stack.extend(children[block].iter().rev().map(|child| child.block));
    }
    order
}
