//! Puts a reducible function's control flow in the form that linearization needs, and orders its blocks.
//!
//! - One block returns.
//! - A loop is entered from a preheader and repeated from one latch, and both only jump.
//! - Each edge out of a loop leads to an *exit block* of its own, unless [`MANY_EDGES`] share one. A value leaves a
//!   loop only as a parameter of these.
//! - In the order, every edge but a latch's leads forward, and each loop is contiguous. So are the blocks that a
//!   block dominates, as far as they lie in its loop.

use rustc_hash::FxHashMap;
use weft_ir::analysis::{Cfg, Dominators, Loop, Loops, defining_blocks};
use weft_ir::*;
use weft_opt::Variables;

/// From this many edges into one block, or out of one loop, code for each of them would be too much.
pub const MANY_EDGES: usize = 16;

pub struct Flow {
    pub order: Vec<Block>,
    pub positions: SecondaryMap<Block, u32>,
    pub loops: Loops,
}

impl Flow {
    pub fn new(func: &mut Function) -> Self {
        let mut shape = Structure::new(func);
        if join_returns(func, &shape.cfg) | !shape.loops.loops.is_empty() {
            isolate_loops(func, &shape);
            shape = Structure::new(func);
            close_loops(func, &shape);
        }
        let order = compact_order(&shape);
        let mut positions = SecondaryMap::new();
        (0..).zip(&order).for_each(|(position, &block)| positions[block] = position);
        Self { order, positions, loops: shape.loops }
    }

    /// The parameters of loop headers that each iteration adds to, with their starts and steps.
    pub fn counters(&self, func: &Function) -> FxHashMap<Value, (Value, Value)> {
        let mut sources = FxHashMap::<Value, Values>::default();
        for edge in self.order.iter().flat_map(|&block| func[block].terminator.edges()) {
            for (&param, &arg) in func[edge.to].params.iter().zip(&edge.args) {
                sources.entry(param).or_default().push(arg);
            }
        }
        // Preheaders and latches pass values on.
        let origin =
            |value: Value| if let Some(&[only]) = sources.get(&value).map(|all| &all[..]) { only } else { value };
        let counter = |&param: &Value| {
            let &[start, next] = &sources[&param][..] else { return None };
            let Inst { op: Op::Binary(Binary::Add), args, .. } = &func[origin(next)] else { return None };
            Some((param, (origin(start), args[1 - args.iter().position(|&arg| arg == param)?])))
        };
        self.loops.loops.values().flat_map(|data| &func[data.header].params).filter_map(counter).collect()
    }

    /// Whether the edge leaves a loop.
    pub fn exits(&self, from: Block, to: Block) -> bool {
        self.loops.innermost(from).is_some_and(|inner| !self.loops.contains(inner, to))
    }
}

struct Structure {
    cfg: Cfg,
    dominators: Dominators,
    loops: Loops,
}

impl Structure {
    fn new(func: &Function) -> Self {
        let cfg = Cfg::new(func);
        let dominators = Dominators::new(&cfg);
        let loops = Loops::new(&cfg, &dominators);
        debug_assert!(loops.is_reducible());
        Self { cfg, dominators, loops }
    }

    /// The outermost loop around `from` that `to` is not in.
    fn left(&self, from: Block, to: Block) -> Option<Loop> {
        self.loops.around(from).take_while(|&id| !self.loops.contains(id, to)).last()
    }

    /// Whether many edges lead to `block`, and all of them out of one loop.
    fn is_shared_exit(&self, block: Block) -> bool {
        let mut left = self.cfg.predecessors(block).map(|from| self.left(from, block));
        self.cfg.incoming(block).len() >= MANY_EDGES
            && left.next().is_some_and(|first| first.is_some() && left.all(|other| other == first))
    }
}

fn join_returns(func: &mut Function, cfg: &Cfg) -> bool {
    let ends: Vec<Block> = cfg.order.iter().copied().filter(|&block| func.successors(block).next().is_none()).collect();
    if ends.len() > 1 {
        let exit = func.add_block();
        ends.iter().for_each(|&block| func[block].terminator = Terminator::Jump(exit.into()));
    }
    ends.len() > 1
}

fn isolate_loops(func: &mut Function, shape: &Structure) {
    for (id, data) in &shape.loops.loops {
        let params = func[data.header].params.clone();
        let [preheader, latch] = [(); 2].map(|()| {
            let mut b = Builder::new(func, data.header);
            let (block, own) = b.block_like(&params);
            b.block = block;
            b.jump(data.header, &own);
            block
        });
        for (from, edge) in shape.cfg.incoming(data.header) {
            func[from].terminator.edges_mut()[edge].to = if shape.loops.contains(id, from) { latch } else { preheader };
        }
    }
    for &to in shape.cfg.order.iter().filter(|&&to| !shape.is_shared_exit(to)) {
        for (from, edge) in shape.cfg.incoming(to).filter(|&(from, _)| shape.left(from, to).is_some()) {
            // The values that the edge carries are then uses outside the loop, like any other.
            func.split_edge(from, edge);
        }
    }
}

fn close_loops(func: &mut Function, shape: &Structure) {
    let homes = defining_blocks(func, &shape.cfg);
    let escapes = |value: Value, user: Block| homes[value].expand().and_then(|home| shape.left(home, user));
    let mut variables = Variables::default();
    // Each value that is used outside its loop, with the outermost loop that it must be carried out of.
    let mut escaping = Vec::new();
    let mut known = FxHashMap::default();
    let mut exits = SecondaryMap::<Loop, Vec<Block>>::new();
    for &block in &shape.cfg.order {
        let operands = func[block].insts.iter().flat_map(|&inst| func[inst].args.iter().copied());
        for value in operands.chain(func[block].terminator.uses()) {
            if let Some(outer) = escapes(value, block) {
                let position = *known.entry(value).or_insert(escaping.len());
                if position == escaping.len() {
                    escaping.push((value, variables.declare(func.ty(value)), outer));
                }
                escaping[position].2 = outer.min(escaping[position].2);
            }
        }
        for to in func.successors(block) {
            let left = shape.loops.around(block).take_while(|&id| !shape.loops.contains(id, to));
            left.for_each(|id| exits[id].push(to));
        }
    }
    if escaping.is_empty() {
        return;
    }
    let mut carried = Vec::new();
    for &(value, variable, outer) in &escaping {
        let home = homes[value].unwrap();
        variables.define(variable, home, value);
        let mut blocks: Vec<_> =
            shape.loops.around(home).take_while(|&id| id >= outer).flat_map(|id| &exits[id]).collect();
        blocks.sort_unstable();
        blocks.dedup();
        for &exit in blocks.into_iter().filter(|&&exit| shape.dominators.dominates(home, exit)) {
            variables.define(variable, exit, func.add_param(exit, func.ty(value)));
            carried.extend(shape.cfg.incoming(exit).map(|(from, edge)| (from, edge, variable)));
        }
    }
    for &block in &shape.cfg.order {
        let operands = func[block].insts.iter().flat_map(|&inst| func[inst].args.iter().copied());
        let outside: Values =
            operands.chain(func[block].terminator.uses()).filter(|&v| escapes(v, block).is_some()).collect();
        let read = |&value: &Value| (value, variables.get(func, escaping[known[&value]].1, block));
        let current: FxHashMap<Value, Value> = outside.iter().map(read).collect();
        func.map_uses(block, |value| current.get(&value).copied().unwrap_or(value));
    }
    for (from, edge, variable) in carried {
        let value = variables.get(func, variable, from);
        func[from].terminator.edges_mut()[edge].args.push(value);
    }
    variables.finish(func);
}

/// A preorder of the dominator tree, in which a block that follows a loop hangs from the loop's header.
fn compact_order(shape: &Structure) -> Vec<Block> {
    let mut children = SecondaryMap::<Block, smallvec::SmallVec<[(bool, Block); 2]>>::new();
    for &block in &shape.cfg.order {
        if let Some(parent) = shape.dominators.parent(block) {
            let left = shape.left(parent, block);
            children[left.map_or(parent, |id| shape.loops[id].header)].push((left.is_some(), block));
        }
    }
    let (mut order, mut stack) = (Vec::with_capacity(shape.cfg.order.len()), vec![Function::ENTRY]);
    while let Some(block) = stack.pop() {
        order.push(block);
        children[block].sort_by_key(|&(after_loop, _)| after_loop);
        stack.extend(children[block].iter().rev().map(|&(_, child)| child));
    }
    order
}
