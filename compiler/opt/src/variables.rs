//! SSA construction for variables of any type.
//!
//! Blocks may be filled in any order and edges may be added until [`Variables::finish`]; only within a block must
//! definitions and reads come in program order. A block gets a parameter where definitions meet (the iterated
//! dominance frontier) and a read needs it. The time taken does not depend on how far apart definitions and reads are.

use cranelift_entity::entity_impl;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::collections::hash_map::Entry;
use weft_ir::analysis::{Cfg, Dominators};
use weft_ir::*;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Variable(u32);
entity_impl!(Variable, "var");

struct VariableData {
    ty: Type,
    /// May repeat a block.
    defined_in: SmallVec<[Block; 4]>,
    /// The blocks that read it before any definition of theirs, each with the value that stands in until the end.
    reads: SmallVec<[(Block, Value); 2]>,
}

#[derive(Default)]
pub struct Variables {
    variables: PrimaryMap<Variable, VariableData>,
    /// The latest value in each block, and whether it is a definition rather than a stand-in.
    latest: FxHashMap<(Variable, Block), (Value, bool)>,
}

impl Variables {
    pub fn declare(&mut self, ty: Type) -> Variable {
        self.variables.push(VariableData { ty, defined_in: SmallVec::new(), reads: SmallVec::new() })
    }

    pub fn define(&mut self, variable: Variable, block: Block, value: Value) {
        if !matches!(self.latest.insert((variable, block), (value, true)), Some((_, true))) {
            self.variables[variable].defined_in.push(block);
        }
    }

    /// The variable's value at this point of `block`: zero on a path that does not define it.
    pub fn get(&mut self, func: &mut Function, variable: Variable, block: Block) -> Value {
        match self.latest.entry((variable, block)) {
            Entry::Occupied(latest) => latest.get().0,
            Entry::Vacant(latest) => {
                let data = &mut self.variables[variable];
                let stand_in = func.add_value(Op::Param, data.ty, &[], Location::default());
                data.reads.push((block, stand_in));
                latest.insert((stand_in, false)).0
            }
        }
    }

    /// Adds parameters and arguments, and replaces the stand-ins that `get` gave out.
    pub fn finish(self, func: &mut Function) {
        self.finish_with(func, Renames::default());
    }

    /// Also applies `renames`, which may lead to stand-ins and from defined values.
    pub(crate) fn finish_with(self, func: &mut Function, mut renames: Renames) {
        if self.variables.values().all(|data| data.reads.is_empty()) {
            return;
        }
        let mut solver = Solver::new(func);
        let mut answers = Vec::new();
        for (variable, data) in self.variables.iter().filter(|(_, data)| !data.reads.is_empty()) {
            solver.place(variable, data, |block| self.latest[&(variable, block)].0);
            for &(block, stand_in) in &data.reads {
                answers.push((solver.spans[block].0, stand_in, solver.at_start(func, data.ty, block)));
            }
            solver.pass_arguments(func, data.ty);
        }
        // An answer may be the stand-in of a dominating block, so this order leaves no chains.
        answers.sort_unstable_by_key(|answer| answer.0);
        answers.into_iter().for_each(|(_, stand_in, value)| renames.insert(stand_in, value));
        func.rename(&renames);
    }
}

/// A block where the current variable is defined, or where its definitions meet.
struct Site {
    block: Block,
    definition: Option<Value>,
    meets: bool,
    param: Option<Value>,
    /// The nearest site that strictly dominates this one.
    above: Option<usize>,
}

struct Solver {
    cfg: Cfg,
    /// Each block's subtree, as a range of the dominator tree's preorder.
    spans: SecondaryMap<Block, (u32, u32)>,
    frontiers: SecondaryMap<Block, SmallVec<[Block; 2]>>,
    /// Where a block stands in `sites` before they are sorted, and for which variable.
    marks: SecondaryMap<Block, Option<(Variable, usize)>>,
    sites: Vec<Site>,
    /// From each of these positions in the preorder on, the nearest dominating site.
    nearest: Vec<(u32, Option<usize>)>,
    /// Blocks whose new parameter has no arguments yet.
    unfed: Vec<Block>,
}

impl Solver {
    fn new(func: &Function) -> Self {
        let cfg = Cfg::new(func);
        let dominators = Dominators::new(&cfg);
        let mut spans = SecondaryMap::<Block, (u32, u32)>::with_capacity(func.blocks.len());
        for (position, &block) in dominators.preorder.iter().enumerate().rev() {
            let end = spans[block].1.max(position as u32 + 1);
            spans[block] = (position as u32, end);
            if let Some(parent) = dominators.parent(block) {
                spans[parent].1 = spans[parent].1.max(end);
            }
        }
        let mut frontiers = SecondaryMap::<Block, SmallVec<[Block; 2]>>::with_capacity(func.blocks.len());
        for &join in cfg.order.iter().filter(|&&block| cfg.incoming(block).len() > 1) {
            for from in cfg.predecessors(join) {
                for block in std::iter::successors(Some(from), |&block| dominators.parent(block)) {
                    if Some(block) == dominators.parent(join) || frontiers[block].last() == Some(&join) {
                        break;
                    }
                    frontiers[block].push(join);
                }
            }
        }
        let (marks, sites, nearest, unfed) = Default::default();
        Self { cfg, spans, frontiers, marks, sites, nearest, unfed }
    }

    fn place(&mut self, variable: Variable, data: &VariableData, definition: impl Fn(Block) -> Value) {
        let site = |block, definition| Site { block, definition, meets: false, param: None, above: None };
        self.sites.clear();
        for &block in data.defined_in.iter().filter(|&&block| self.cfg.is_reachable(block)) {
            self.marks[block] = Some((variable, self.sites.len()));
            self.sites.push(site(block, Some(definition(block))));
        }
        let mut done = 0;
        while let Some(&Site { block, .. }) = self.sites.get(done) {
            for &join in &self.frontiers[block] {
                let marked = self.marks[join].filter(|mark| mark.0 == variable);
                let index = marked.map_or(self.sites.len(), |mark| mark.1);
                if marked.is_none() {
                    self.marks[join] = Some((variable, index));
                    self.sites.push(site(join, None));
                }
                self.sites[index].meets = true;
            }
            done += 1;
        }
        self.sites.sort_unstable_by_key(|site| self.spans[site.block].0);
        self.nearest.clear();
        self.nearest.push((0, None));
        let mut open: Option<usize> = None;
        for index in 0..=self.sites.len() {
            let start = self.sites.get(index).map_or(u32::MAX, |site| self.spans[site.block].0);
            while let Some(site) = open.map(|open| &self.sites[open])
                && self.spans[site.block].1 <= start
            {
                open = site.above;
                self.nearest.push((self.spans[site.block].1, open));
            }
            if let Some(site) = self.sites.get_mut(index) {
                site.above = open.replace(index);
                self.nearest.push((start, open));
            }
        }
    }

    fn nearest_site(&self, block: Block) -> Option<usize> {
        self.nearest[self.nearest.partition_point(|&(start, _)| start <= self.spans[block].0) - 1].1
    }

    fn at_start(&mut self, func: &mut Function, ty: Type, block: Block) -> Value {
        match self.nearest_site(block) {
            Some(own) if self.sites[own].block == block && self.sites[own].meets => self.param(func, ty, own),
            Some(own) if self.sites[own].block == block => self.at_end(func, ty, self.sites[own].above),
            _ if !self.cfg.is_reachable(block) => func.constant(ty, 0),
            site => self.at_end(func, ty, site),
        }
    }

    fn at_end(&mut self, func: &mut Function, ty: Type, site: Option<usize>) -> Value {
        let Some(site) = site else { return func.constant(ty, 0) };
        self.sites[site].definition.unwrap_or_else(|| self.param(func, ty, site))
    }

    fn param(&mut self, func: &mut Function, ty: Type, site: usize) -> Value {
        let Site { block, param, .. } = &mut self.sites[site];
        *param.get_or_insert_with(|| {
            self.unfed.push(*block);
            func.add_param(*block, ty)
        })
    }

    fn pass_arguments(&mut self, func: &mut Function, ty: Type) {
        while let Some(block) = self.unfed.pop() {
            for (from, index) in self.cfg.incoming(block).collect::<SmallVec<[_; 4]>>() {
                let value = self.at_end(func, ty, self.nearest_site(from));
                func[from].terminator.edges_mut()[index].args.push(value);
            }
        }
    }
}
