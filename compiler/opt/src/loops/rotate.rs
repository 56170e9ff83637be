//! Turns `while (c) body` into `if (c) do body while (c)`, so that the body is certain to run once the loop is entered.

use crate::duplicate::Duplicator;
use crate::flow::is_back_edge;
use weft_ir::analysis::Cfg;
use weft_ir::*;

const MAX_HEADER_INSTS: usize = 24;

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
        for (from, index) in cfg.incoming(header).filter(|&(from, _)| !is_back_edge(&cfg, from, header)) {
            func[from].terminator.edges_mut()[index].to = guard;
        }
    }
    duplicator.finish(func);
    true
}
