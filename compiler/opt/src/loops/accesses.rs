//! What a loop does to memory, and which of its blocks are certain to run.

use crate::alias::{Region, Spaces};
use crate::flow::Flow;
use crate::known::Known;
use weft_ir::analysis::Loop;
use weft_ir::*;

/// Further writes are known only by their spaces, which keeps the time linear.
const MAX_WRITES: usize = 32;

#[derive(Clone)]
pub struct Accesses {
    writes: Vec<Region>,
    other_writes: Spaces,
    /// The last block that every iteration runs.
    certain: Block,
    /// The same, were it not for the test in the header.
    certain_if_rotated: Option<Block>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Runs {
    /// Whenever the loop is entered.
    Always,
    IfRotated,
    Maybe,
}

impl Accesses {
    pub fn new(func: &Function, flow: &Flow, known: &Known, id: Loop) -> Self {
        let (mut writes, mut other_writes, mut convergent) = (Vec::new(), Spaces::NONE, false);
        for &inst in flow.loops[id].blocks.iter().flat_map(|&block| &func[block].insts) {
            let op = func[inst].op;
            convergent |= op.is_convergent();
            if op.effect() == Effect::Writes && writes.len() < MAX_WRITES {
                writes.push(Region::written(func, known, inst));
            } else {
                other_writes = other_writes | Spaces::written_by(op);
            }
        }
        let header = flow.loops[id].header;
        let later_exits = flow.exits(func, id).map(|(from, _)| from).filter(|&from| from != header);
        let later = later_exits.fold(flow.last_before_repeating(id), |one, other| flow.dominators.common(one, other));
        let tests_first = func.successors(header).any(|to| !flow.loops.contains(id, to));
        let certain = if tests_first { header } else { later };
        Self { writes, other_writes, certain, certain_if_rotated: (!convergent).then_some(later) }
    }

    pub fn may_write(&self, region: &Region) -> bool {
        self.other_writes.meets(region.spaces) || self.writes.iter().any(|write| write.may_overlap(region))
    }

    pub fn runs(&self, flow: &Flow, block: Block) -> Runs {
        if flow.dominators.dominates(block, self.certain) {
            Runs::Always
        } else if self.certain_if_rotated.is_some_and(|certain| flow.dominators.dominates(block, certain)) {
            Runs::IfRotated
        } else {
            Runs::Maybe
        }
    }
}
