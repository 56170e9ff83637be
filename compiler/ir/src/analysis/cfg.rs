//! The reachable blocks, their order and their predecessors.

use crate::{Block, Edge, Function, PackedOption, SecondaryMap, Value};
use smallvec::SmallVec;

const UNREACHED: u32 = u32::MAX;

pub struct Cfg {
    /// Reverse postorder, with a branch's first edge ahead of its second.
    pub order: Vec<Block>,
    positions: SecondaryMap<Block, u32>,
    predecessors: SecondaryMap<Block, SmallVec<[(Block, u8); 2]>>,
}

impl Cfg {
    pub fn new(func: &Function) -> Self {
        let mut positions = SecondaryMap::with_default(UNREACHED);
        positions.resize(func.blocks.len());
        let mut order = Vec::with_capacity(func.blocks.len());
        let mut stack = vec![(Function::ENTRY, func.successors(Function::ENTRY))];
        positions[Function::ENTRY] = 0;
        while let Some((block, successors)) = stack.last_mut() {
            match successors.next_back() {
                Some(next) if positions[next] == UNREACHED => {
                    positions[next] = 0;
                    stack.push((next, func.successors(next)));
                }
                Some(_) => {}
                None => {
                    order.push(*block);
                    stack.pop();
                }
            }
        }
        order.reverse();
        let mut predecessors = SecondaryMap::<_, SmallVec<_>>::with_capacity(func.blocks.len());
        for (position, &block) in (0..).zip(&order) {
            positions[block] = position;
            for (index, next) in (0..).zip(func.successors(block)) {
                predecessors[next].push((block, index));
            }
        }
        Self { order, positions, predecessors }
    }

    pub fn is_reachable(&self, block: Block) -> bool {
        self.positions[block] != UNREACHED
    }

    /// Where `block` stands in [`order`](Self::order).
    pub fn position(&self, block: Block) -> usize {
        self.positions[block] as usize
    }

    /// The edges into `block`, each as its source and its index there, in the order of their sources.
    pub fn incoming(
        &self,
        block: Block,
    ) -> impl ExactSizeIterator<Item = (Block, usize)> + DoubleEndedIterator + Clone {
        self.predecessors[block].iter().map(|&(from, index)| (from, index.into()))
    }

    pub fn predecessors(&self, block: Block) -> impl ExactSizeIterator<Item = Block> + Clone {
        self.incoming(block).map(|(from, _)| from)
    }

    /// Whether an edge goes against the order, as one that closes a cycle does.
    pub fn is_back_edge(&self, from: Block, to: Block) -> bool {
        self.position(from) >= self.position(to)
    }

    /// The edges into a loop's header from outside the loop.
    pub fn entries(&self, header: Block) -> impl Iterator<Item = (Block, usize)> + Clone {
        self.incoming(header).filter(move |&(from, _)| !self.is_back_edge(from, header))
    }

    pub fn back_edges(&self, header: Block) -> impl Iterator<Item = (Block, usize)> + Clone {
        self.incoming(header).filter(move |&(from, _)| self.is_back_edge(from, header))
    }
}

/// The edge that [`Cfg::incoming`] names by its source and its index there.
pub fn edge(func: &Function, (from, index): (Block, usize)) -> &Edge {
    &func[from].terminator.edges()[index]
}

/// The item that all of `items` equal, if there are any.
pub fn unanimous<T: PartialEq>(mut items: impl Iterator<Item = T>) -> Option<T> {
    let first = items.next()?;
    items.all(|item| item == first).then_some(first)
}

/// The block of each parameter and instruction. Constants have none.
pub fn defining_blocks(func: &Function, cfg: &Cfg) -> SecondaryMap<Value, PackedOption<Block>> {
    let mut blocks = SecondaryMap::new();
    blocks.resize(func.values.len());
    for &block in &cfg.order {
        for &value in func[block].params.iter().chain(&func[block].insts) {
            blocks[value] = block.into();
        }
    }
    blocks
}

pub fn use_counts(func: &Function, cfg: &Cfg) -> SecondaryMap<Value, u32> {
    let mut counts = SecondaryMap::new();
    counts.resize(func.values.len());
    for &block in &cfg.order {
        let operands = func[block].insts.iter().flat_map(|&inst| func[inst].args.iter().copied());
        operands.chain(func[block].terminator.uses()).for_each(|value| counts[value] += 1);
    }
    counts
}
