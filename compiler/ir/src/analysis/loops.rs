//! The forest of natural loops. A cycle with several entries is not a loop; see [`Loops::is_reducible`].

use super::{Cfg, Dominators};
use crate::{Block, PackedOption, PrimaryMap, SecondaryMap};
use cranelift_entity::entity_impl;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Loop(u32);
entity_impl!(Loop, "loop");

pub struct LoopData {
    pub header: Block,
    pub parent: Option<Loop>,
    /// 1 for an outermost loop.
    pub depth: u32,
    /// In reverse postorder, with those of inner loops.
    pub blocks: Vec<Block>,
}

pub struct Loops {
    /// An outer loop comes before its inner ones.
    pub loops: PrimaryMap<Loop, LoopData>,
    innermost: SecondaryMap<Block, PackedOption<Loop>>,
    reducible: bool,
}

impl Loops {
    pub fn new(cfg: &Cfg, dominators: &Dominators) -> Self {
        let mut this = Self { loops: PrimaryMap::new(), innermost: SecondaryMap::new(), reducible: true };
        for &header in &cfg.order {
            let mut pending = Vec::new();
            for from in cfg.predecessors(header).filter(|&from| cfg.position(from) >= cfg.position(header)) {
                if dominators.dominates(header, from) { pending.push(from) } else { this.reducible = false }
            }
            if pending.is_empty() {
                continue;
            }
            let (parent, depth) = (this.innermost(header), this.depth(header) + 1);
            let id = this.loops.next_key();
            let mut blocks = vec![header];
            this.innermost[header] = id.into();
            while let Some(block) = pending.pop() {
                if this.innermost(block) != Some(id) {
                    this.innermost[block] = id.into();
                    blocks.push(block);
                    pending.extend(cfg.predecessors(block));
                }
            }
            blocks.sort_unstable_by_key(|&block| cfg.position(block));
            this.loops.push(LoopData { header, parent, depth, blocks });
        }
        this
    }

    /// Whether every cycle is a natural loop.
    pub fn is_reducible(&self) -> bool {
        self.reducible
    }

    pub fn innermost(&self, block: Block) -> Option<Loop> {
        self.innermost[block].expand()
    }

    /// The loop that `block` is the header of.
    pub fn headed_by(&self, block: Block) -> Option<Loop> {
        self.innermost(block).filter(|&id| self[id].header == block)
    }

    /// The loops around `block`, from the inside out.
    pub fn around(&self, block: Block) -> impl Iterator<Item = Loop> {
        std::iter::successors(self.innermost(block), |&id| self[id].parent)
    }

    pub fn depth(&self, block: Block) -> u32 {
        self.innermost(block).map_or(0, |id| self[id].depth)
    }

    pub fn contains(&self, outer: Loop, block: Block) -> bool {
        self.around(block).any(|id| id == outer)
    }
}

crate::function::index_by!(Loops, Loop => loops: LoopData);
