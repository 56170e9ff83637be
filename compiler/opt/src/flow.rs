//! The control-flow analyses that passes use together.

use weft_ir::analysis::{Cfg, Dominators, Induction, Loop, Loops};
use weft_ir::*;

pub struct Flow {
    pub cfg: Cfg,
    pub dominators: Dominators,
    pub loops: Loops,
}

impl Flow {
    pub fn new(cfg: Cfg) -> Self {
        let dominators = Dominators::new(&cfg);
        let loops = Loops::new(&cfg, &dominators);
        Self { cfg, dominators, loops }
    }

    /// Nothing unless the function has cycles, and all are natural loops.
    pub fn of_loops(func: &Function) -> Option<Self> {
        Self::of_cycles(func).filter(|this| this.loops.is_reducible())
    }

    pub fn of_cycles(func: &Function) -> Option<Self> {
        let cfg = (func.blocks.len() > 1).then(|| Cfg::new(func))?;
        has_cycle(&cfg).then(|| Self::new(cfg))
    }

    /// The edges into a loop's header from outside.
    pub fn entries(&self, id: Loop) -> impl Iterator<Item = (Block, usize)> + Clone {
        self.cfg.entries(self.loops[id].header)
    }

    pub fn back_edges(&self, id: Loop) -> impl Iterator<Item = (Block, usize)> + Clone {
        self.cfg.back_edges(self.loops[id].header)
    }

    pub fn inductions(&self, func: &Function, id: Loop) -> impl Iterator<Item = Induction> {
        Induction::all(func, &self.cfg, self.loops[id].header)
    }

    /// The edges that leave a loop.
    pub fn exits(&self, func: &Function, id: Loop) -> impl Iterator<Item = (Block, usize)> {
        self.loops[id].blocks.iter().flat_map(move |&from| {
            let leaving = func.successors(from).enumerate().filter(move |&(_, to)| !self.loops.contains(id, to));
            leaving.map(move |(index, _)| (from, index))
        })
    }

    /// The last block that every iteration runs, if it goes on to another.
    pub fn last_before_repeating(&self, id: Loop) -> Block {
        let common = self.back_edges(id).map(|(from, _)| from).reduce(|one, other| self.dominators.common(one, other));
        common.unwrap_or(self.loops[id].header)
    }

    /// The conditions that can end a loop and that every iteration meets before the next, each with its way out.
    pub fn tests(&self, func: &Function, id: Loop) -> impl Iterator<Item = (Value, (Block, usize))> {
        let upward = std::iter::successors(Some(self.last_before_repeating(id)), move |&block| {
            self.dominators.parent(block).filter(|_| block != self.loops[id].header)
        });
        upward.filter(move |&block| self.loops.innermost(block) == Some(id)).filter_map(move |block| {
            let exit = func.successors(block).position(|to| !self.loops.contains(id, to))?;
            Some((func[block].terminator.operand()?, (block, exit)))
        })
    }

    /// The block that jumps into a loop from outside, which is made if there is none. Ask once for each loop.
    pub fn make_preheader(&self, func: &mut Function, id: Loop) -> Block {
        let header = self.loops[id].header;
        let mut entries = self.entries(id);
        if let (Some((from, index)), None) = (entries.next(), entries.next()) {
            let jumps = matches!(func[from].terminator, Terminator::Jump(_));
            return if jumps { from } else { func.split_edge(from, index) };
        }
        let like = func[header].params.clone();
        let (preheader, params) = Builder::new(func, header).block_like(&like);
        func[preheader].terminator = Terminator::Jump(Edge::new(header, &params));
        self.entries(id).for_each(|(from, index)| func[from].terminator.edges_mut()[index].to = preheader);
        preheader
    }
}

pub fn is_header(cfg: &Cfg, block: Block) -> bool {
    cfg.incoming(block).next_back().is_some_and(|(from, _)| cfg.is_back_edge(from, block))
}

pub fn has_cycle(cfg: &Cfg) -> bool {
    cfg.order.iter().any(|&block| is_header(cfg, block))
}

/// The blocks that are hinted cold, and those that only they lead to.
pub fn cold_blocks(func: &Function, cfg: &Cfg) -> EntitySet<Block> {
    let mut cold = EntitySet::new();
    for &block in &cfg.order[1..] {
        let is_cold = |from| cold.contains(from) || cfg.is_back_edge(from, block);
        if func[block].hint == Hint::Cold || cfg.predecessors(block).all(is_cold) {
            cold.insert(block);
        }
    }
    cold
}

/// Keeps the items whose flag is set.
pub fn retain_flagged(values: &mut Values, flags: &[bool]) {
    let mut flags = flags.iter();
    values.retain(|_| flags.next() == Some(&true));
}
