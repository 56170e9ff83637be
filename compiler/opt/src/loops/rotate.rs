//! Turns `while (c) body` into `if (c) do body while (c)`, so that the body is certain to run once the loop is entered.

use crate::duplicate::Duplicator;
use crate::flow::Flow;
use weft_ir::analysis::{Cfg, Loop};
use weft_ir::*;

const MAX_HEADER_INSTS: usize = 24;

/// The header of a loop that it can leave, and its other edge.
pub fn guard_of(func: &Function, flow: &Flow, id: Loop) -> (Block, usize) {
    let header = flow.loops[id].header;
    (header, func.successors(header).take_while(|&to| !flow.loops.contains(id, to)).count())
}

/// The loops whose header does nothing but leave on a flag that the last iteration computed.
pub fn loops_on_a_flag(func: &Function, flow: &Flow) -> impl Iterator<Item = (Block, usize)> {
    flow.loops.loops.iter().filter_map(|(id, data)| {
        let header = &func[data.header];
        let on_a_flag = header.insts.is_empty() && header.params.contains(&header.terminator.operand()?);
        let leaves = func.successors(data.header).any(|to| !flow.loops.contains(id, to));
        let mut insts = data.blocks.iter().flat_map(|&block| &func[block].insts);
        (on_a_flag && leaves && data.blocks.len() > 1 && !insts.any(|&inst| func[inst].op.is_convergent()))
            .then(|| guard_of(func, flow, id))
    })
}

/// Takes headers, each with the edge that stays in its loop. Returns whether it rotated any.
pub fn rotate(func: &mut Function, mut headers: Vec<(Block, usize)>) -> bool {
    headers.retain(|&(header, _)| func[header].insts.len() <= MAX_HEADER_INSTS);
    if headers.is_empty() {
        return false;
    }
    let cfg = Cfg::new(func);
    // Later loops first: a header that leads to another is then copied with its final edges.
    headers.sort_unstable_by_key(|&(header, _)| std::cmp::Reverse(cfg.position(header)));
    headers.dedup();
    let mut duplicator = Duplicator::default();
    for (header, staying) in headers {
        // The body gets a block of its own to start with, as its first may head an inner loop.
        let body = func.split_edge(header, staying);
        func[body].hint = std::mem::replace(&mut func[header].hint, Hint::None);
        let guard = duplicator.copy(func, header);
        for (from, index) in cfg.incoming(header).filter(|&(from, _)| !cfg.is_back_edge(from, header)) {
            func[from].terminator.edges_mut()[index].to = guard;
        }
    }
    duplicator.finish(func);
    true
}
