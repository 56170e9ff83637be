//! The dominator tree, by the iterative algorithm of Cooper, Harvey and Kennedy.

use super::Cfg;
use crate::{Block, PackedOption, SecondaryMap};

#[derive(Clone, Default)]
struct Node {
    parent: PackedOption<Block>,
    /// The subtree is `preorder[first..first + size]`.
    first: u32,
    size: u32,
}

pub struct Dominators {
    nodes: SecondaryMap<Block, Node>,
    /// Each block ahead of its subtree, and siblings in reverse postorder.
    pub preorder: Vec<Block>,
}

impl Dominators {
    pub fn new(cfg: &Cfg) -> Self {
        let parents = parent_positions(cfg);
        let mut sizes = vec![1u32; parents.len()];
        for position in (1..parents.len()).rev() {
            sizes[parents[position]] += sizes[position];
        }
        let mut nodes = SecondaryMap::<Block, Node>::new();
        let mut preorder = cfg.order.clone();
        let mut next_child = vec![0u32; parents.len()];
        for (position, &block) in cfg.order.iter().enumerate() {
            let (parent, size) = (parents[position], sizes[position]);
            let first = next_child[parent];
            next_child[parent] += size;
            next_child[position] = first + 1;
            preorder[first as usize] = block;
            nodes[block] = Node { parent: (position > 0).then(|| cfg.order[parent]).into(), first, size };
        }
        Self { nodes, preorder }
    }

    /// The immediate dominator.
    pub fn parent(&self, block: Block) -> Option<Block> {
        self.nodes[block].parent.expand()
    }

    /// Every block dominates itself.
    pub fn dominates(&self, above: Block, below: Block) -> bool {
        let above = &self.nodes[above];
        (above.first..above.first + above.size).contains(&self.nodes[below].first)
    }

    /// The lowest block that dominates both.
    pub fn common(&self, mut one: Block, other: Block) -> Block {
        while !self.dominates(one, other)
            && let Some(parent) = self.parent(one)
        {
            one = parent;
        }
        one
    }
}

fn parent_positions(cfg: &Cfg) -> Vec<usize> {
    const UNKNOWN: usize = usize::MAX;
    let mut parents = vec![UNKNOWN; cfg.order.len()];
    parents[0] = 0;
    // A walk that meets an earlier one for the same block can stop, so many predecessors cost one walk of the tree.
    let (mut walked, mut walk) = (vec![0usize; cfg.order.len()], 0);
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for (position, &block) in cfg.order.iter().enumerate().skip(1) {
            walk += 1;
            let sources = cfg.predecessors(block).map(|from| cfg.position(from));
            let parent = sources.filter(|&from| parents[from] != UNKNOWN).reduce(|mut one, mut other| {
                while one != other && walked[other] != walk {
                    let lower = if one > other { &mut one } else { &mut other };
                    walked[*lower] = walk;
                    *lower = parents[*lower];
                }
                one
            });
            let parent = parent.unwrap_or(UNKNOWN);
            changed |= std::mem::replace(&mut parents[position], parent) != parent;
        }
    }
    parents
}
