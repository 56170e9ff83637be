//! Moves pure instructions down to where they are needed, if that runs less often: into a nearby arm of a branch,
//! or into a cold block however far. One that only cold blocks need, but several, is repeated in each.
//!
//! Nothing moves into a loop, or to a block that runs as often, as that would only keep its operands alive longer.
//! It suits every form, and blocks keep their numbers.

use crate::flow::{Flow, cold_blocks};
use crate::tree::Tree;
use rustc_hash::FxHashMap;
use weft_ir::analysis::Cfg;
use weft_ir::*;

/// How far down the dominator tree an arm counts as nearby.
const MAX_DISTANCE: u32 = 4;
/// The longest chain of instructions that cold blocks repeat.
const MAX_REPEATED: u8 = 4;

/// Where a value is used.
#[derive(Clone, Copy)]
struct Demand {
    /// Dominates every use.
    block: Block,
    /// Were the value repeated for its uses, how long a chain that would make. Too long if any use is hot.
    chain: u8,
    deepest_loop: u32,
}

pub fn sink(func: &mut Function) {
    if func.blocks.len() == 1 {
        return;
    }
    let flow = Flow::new(Cfg::new(func));
    if !flow.loops.is_reducible() {
        return;
    }
    let mut tree = Tree::new();
    for &block in &flow.cfg.order {
        tree.add(block, flow.cfg.predecessors(block).filter(|&from| !flow.cfg.is_back_edge(from, block)));
    }
    let cold = cold_blocks(func, &flow.cfg);
    let mut sinker = Sinker { flow: &flow, tree, cold, demands: SecondaryMap::with_capacity(func.values.len()) };
    let mut arrivals = SecondaryMap::<Block, Vec<Value>>::new();
    let mut repeated = EntitySet::new();
    for &block in flow.cfg.order.iter().rev() {
        let here = sinker.use_in(block);
        func[block].terminator.uses().for_each(|value| sinker.demand(value, here));
        let mut insts = std::mem::take(&mut func[block].insts);
        insts.reverse();
        insts.retain(|&inst| {
            let (mut stays, mut demand) = (true, here);
            if func[inst].op.effect() == Effect::Pure {
                let Some(uses) = sinker.demands[inst] else { return false };
                let target = sinker.target(block, uses.block);
                let only_cold = uses.chain <= MAX_REPEATED && uses.deepest_loop <= here.deepest_loop;
                if only_cold && !sinker.cold.contains(target) {
                    repeated.insert(inst);
                    (stays, demand) = (false, Demand { chain: uses.chain + 1, ..uses });
                } else if target != block {
                    arrivals[target].push(inst);
                    (stays, demand) = (false, sinker.use_in(target));
                }
            }
            func[inst].args.iter().for_each(|&arg| sinker.demand(arg, demand));
            stays
        });
        arrivals[block] = insts;
    }
    for &block in &flow.cfg.order {
        arrivals[block].reverse();
        func[block].insts = std::mem::take(&mut arrivals[block]);
        if !repeated.is_empty() && sinker.cold.contains(block) {
            Repeater { func, block, repeated: &repeated, copies: FxHashMap::default() }.rewrite_block();
        }
    }
}

struct Sinker<'f> {
    flow: &'f Flow,
    tree: Tree,
    cold: EntitySet<Block>,
    demands: SecondaryMap<Value, Option<Demand>>,
}

impl Sinker<'_> {
    fn use_in(&self, block: Block) -> Demand {
        Demand {
            block,
            chain: if self.cold.contains(block) { 1 } else { u8::MAX },
            deepest_loop: self.flow.loops.depth(block),
        }
    }

    fn demand(&mut self, value: Value, new: Demand) {
        self.demands[value] = Some(self.demands[value].map_or(new, |old| Demand {
            block: self.tree.common(old.block, new.block),
            chain: old.chain.max(new.chain),
            deepest_loop: old.deepest_loop.max(new.deepest_loop),
        }));
    }

    /// The best block between `home` and `latest`, which it dominates.
    fn target(&self, home: Block, mut latest: Block) -> Block {
        let Flow { cfg, loops, .. } = self.flow;
        while latest != home
            && let Some(id) = loops.innermost(latest).filter(|&id| !loops.contains(id, home))
        {
            latest = self.tree.parent(loops[id].header);
        }
        if self.cold.contains(latest) && !self.cold.contains(home) {
            return latest;
        }
        let is_arm = cfg.incoming(latest).len() == 1;
        match self.tree.depth(latest) - self.tree.depth(home) {
            1..=MAX_DISTANCE if is_arm => latest,
            2..=MAX_DISTANCE => self.target(home, self.tree.parent(latest)),
            _ => home,
        }
    }
}

struct Repeater<'f> {
    func: &'f mut Function,
    block: Block,
    repeated: &'f EntitySet<Value>,
    copies: FxHashMap<Value, Value>,
}

impl Repeater<'_> {
    fn rewrite_block(mut self) {
        for inst in std::mem::take(&mut self.func[self.block].insts) {
            self.place(inst);
        }
        let mut terminator = self.func[self.block].terminator.clone();
        terminator.map_uses(|value| self.local(value));
        self.func[self.block].terminator = terminator;
    }

    fn place(&mut self, inst: Value) {
        self.func[inst].args = self.func[inst].args.clone().into_iter().map(|arg| self.local(arg)).collect();
        self.func[self.block].insts.push(inst);
    }

    fn local(&mut self, value: Value) -> Value {
        if !self.repeated.contains(value) {
            return value;
        }
        self.copies.get(&value).copied().unwrap_or_else(|| {
            let copy = self.func.values.push(self.func[value].clone());
            self.place(copy);
            self.copies.insert(value, copy);
            copy
        })
    }
}
