//! Puts a function's blocks in the order that the later passes work in.
//!
//! The register allocator needs two things. A block must come after its dominators, with the blocks of a loop together,
//! so that a live range is mostly one interval. And each edge must have a place for its moves. A conditional branch has
//! none, so where its edge passes arguments or leads to a block with other predecessors, an empty block is put on it.

use crate::machine::Loop;
use smallvec::SmallVec;
use weft_ir::analysis::{self, Cfg, Dominators, Loops};
use weft_ir::{Block, Function, Hint, SecondaryMap};

/// What a block of the new order stands for.
#[derive(Clone, Copy)]
pub enum Source {
    Block(Block),
    /// The nth edge out of a block.
    Edge(Block, usize),
}

pub struct Node {
    pub source: Source,
    /// Indices of nodes, in the order of the edges.
    pub successors: SmallVec<[u32; 2]>,
    pub cold: bool,
    pub innermost_loop: Option<u32>,
}

/// The blocks in order, and the range of them that each loop covers.
pub fn lay_out(func: &Function, cfg: &Cfg, dominators: &Dominators, loops: &Loops) -> (Vec<Node>, Vec<Loop>) {
    let is_split = |from: Block, index: usize| {
        let edges = func[from].terminator.edges();
        edges.len() > 1 && (!edges[index].args.is_empty() || cfg.incoming(edges[index].to).len() > 1)
    };
    let mut nodes = Vec::<Node>::with_capacity(2 * cfg.order.len());
    let mut places = SecondaryMap::<Block, Option<u32>>::with_capacity(func.blocks.len());
    let mut edge_places = SecondaryMap::<Block, [Option<u32>; 2]>::with_capacity(func.blocks.len());
    for block in loop_order(cfg, loops) {
        let is_cold = |nodes: &[Node], block: Block| places[block].is_some_and(|place| nodes[place as usize].cold);
        let cold = func[block].hint == Hint::Cold || dominators.parent(block).is_some_and(|up| is_cold(&nodes, up));
        let add = |nodes: &mut Vec<Node>, source, cold, around: Option<analysis::Loop>| {
            nodes.push(Node {
                source,
                successors: SmallVec::new(),
                cold,
                innermost_loop: around.map(|id| id.as_u32()),
            });
            Some(nodes.len() as u32 - 1)
        };
        // The block on a forward edge goes just before its target, and so outside any loop that it leaves. The block
        // on a back edge goes just after its source.
        let around = loops.innermost(block);
        for (from, index) in cfg.incoming(block).rev() {
            if places[from].is_some() && is_split(from, index) {
                let (cold, outside) =
                    (cold || is_cold(&nodes, from), loops.headed_by(block).map_or(around, |id| loops[id].parent));
                edge_places[from][index] = add(&mut nodes, Source::Edge(from, index), cold, outside);
            }
        }
        places[block] = add(&mut nodes, Source::Block(block), cold, around);
        for (index, to) in func.successors(block).enumerate() {
            if places[to].is_some() && is_split(block, index) {
                edge_places[block][index] = add(&mut nodes, Source::Edge(block, index), cold, around);
            }
        }
    }
    for node in &mut nodes {
        match node.source {
            Source::Block(block) => {
                let targets = func.successors(block).zip(edge_places[block]);
                node.successors.extend(targets.filter_map(|(to, split)| split.or(places[to])));
            }
            Source::Edge(from, index) => node.successors.extend(places[func[from].terminator.edges()[index].to]),
        }
    }
    let spans = loop_spans(loops, &nodes);
    (nodes, spans)
}

fn loop_spans(loops: &Loops, nodes: &[Node]) -> Vec<Loop> {
    let span = |data: &analysis::LoopData| Loop {
        blocks: 0..0,
        parent: data.parent.map(|id| id.as_u32()),
        depth: data.depth,
        has_inner: false,
    };
    let mut spans: Vec<Loop> = loops.loops.values().map(span).collect();
    for (place, node) in (0..).zip(nodes) {
        if let Some(Loop { blocks, .. }) = node.innermost_loop.map(|index| &mut spans[index as usize]) {
            *blocks = if blocks.end == 0 { place } else { blocks.start }..place + 1;
        }
    }
    for inner in (0..spans.len()).rev() {
        let end = spans[inner].blocks.end;
        if let Some(parent) = spans[inner].parent.map(|index| &mut spans[index as usize]) {
            (parent.blocks.end, parent.has_inner) = (parent.blocks.end.max(end), true);
        }
    }
    spans
}

/// Reverse postorder, except that a loop's blocks all follow its header.
fn loop_order(cfg: &Cfg, loops: &Loops) -> Vec<Block> {
    let mut order = Vec::with_capacity(cfg.order.len());
    let mut open = vec![(None, cfg.order.iter())];
    while let Some((current, blocks)) = open.last_mut() {
        let current = *current;
        match blocks.next() {
            Some(&block) if loops.innermost(block) == current => order.push(block),
            Some(&block) => {
                let inner = loops.headed_by(block).filter(|&id| loops[id].parent == current);
                open.extend(inner.map(|id| (Some(id), loops[id].blocks.iter())));
            }
            None => drop(open.pop()),
        }
    }
    order
}
