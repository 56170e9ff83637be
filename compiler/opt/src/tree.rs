//! A dominator tree that grows as blocks are met in a topological order, with queries in logarithmic time.
//!
//! Besides its parent, a node knows one further ancestor, at distances that form a skew-binary number.

use weft_ir::{Block, Function, SecondaryMap};

#[derive(Clone, Copy)]
struct Node {
    parent: Block,
    leap: Block,
    depth: u32,
}

pub struct Tree(SecondaryMap<Block, Node>);

impl Tree {
    /// Holds the entry block.
    pub fn new() -> Self {
        Self(SecondaryMap::with_default(Node { parent: Function::ENTRY, leap: Function::ENTRY, depth: 0 }))
    }

    /// Adds a block, given its predecessors other than those on back edges.
    pub fn add(&mut self, block: Block, predecessors: impl Iterator<Item = Block>) {
        let Some(parent) = predecessors.reduce(|one, other| self.common(one, other)) else { return };
        let near = self.0[parent];
        let far = self.0[near.leap];
        let leap = if near.depth - far.depth == far.depth - self.depth(far.leap) { far.leap } else { parent };
        self.0[block] = Node { parent, leap, depth: near.depth + 1 };
    }

    pub fn depth(&self, block: Block) -> u32 {
        self.0[block].depth
    }

    pub fn parent(&self, block: Block) -> Block {
        self.0[block].parent
    }

    fn climb(&self, mut block: Block, depth: u32) -> Block {
        while self.depth(block) > depth {
            let Node { parent, leap, .. } = self.0[block];
            block = if self.depth(leap) >= depth { leap } else { parent };
        }
        block
    }

    pub fn dominates(&self, above: Block, below: Block) -> bool {
        above == below || above == Function::ENTRY || self.climb(below, self.depth(above)) == above
    }

    /// The lowest block that dominates both.
    pub fn common(&self, one: Block, other: Block) -> Block {
        let (mut one, mut other) = (self.climb(one, self.depth(other)), self.climb(other, self.depth(one)));
        while one != other {
            let (a, b) = (self.0[one], self.0[other]);
            (one, other) = if a.leap == b.leap { (a.parent, b.parent) } else { (a.leap, b.leap) };
        }
        one
    }
}
