//! Jump threading: an edge whose constant arguments decide the branch of a small block goes through a copy of the
//! block that does not branch.
//!
//! That takes away a point where work-items meet again, so a function with a barrier or a collective is left alone.
//! Loop headers are never copied, which keeps loops natural.

use crate::duplicate::Duplicator;
use crate::flow::is_header;
use smallvec::SmallVec;
use weft_ir::analysis::{Cfg, edge};
use weft_ir::*;

const MAX_INSTS: usize = 4;

/// Returns whether it threaded any.
pub fn thread_jumps(func: &mut Function) -> bool {
    let is_candidate = |func: &Function, block: Block| {
        let BlockData { params, insts, terminator, .. } = &func[block];
        !params.is_empty()
            && matches!(terminator, Terminator::Branch(..))
            && insts.len() <= MAX_INSTS
            && insts.iter().all(|&inst| func[inst].op.effect() == Effect::Pure)
    };
    if !func.blocks.keys().any(|block| is_candidate(func, block))
        || func.insts().any(|inst| func[inst].op.is_convergent())
    {
        return false;
    }
    let cfg = Cfg::new(func);
    let mut duplicator = Duplicator::default();
    let mut changed = false;
    for &block in cfg.order.iter().rev() {
        if !is_candidate(func, block) || is_header(&cfg, block) {
            continue;
        }
        for (from, index) in cfg.incoming(block) {
            if let Some(holds) = outcome(func, edge(func, (from, index))) {
                let copy = duplicator.copy(func, block);
                func[copy].terminator = Terminator::Jump(edge(func, (copy, usize::from(!holds))).clone());
                func[from].terminator.edges_mut()[index].to = copy;
                changed = true;
            }
        }
    }
    if changed {
        duplicator.finish(func);
    }
    changed
}

/// The condition of the target's branch, if the edge decides it.
fn outcome(func: &Function, edge: &Edge) -> Option<bool> {
    let BlockData { params, insts, terminator, .. } = &func[edge.to];
    let constants = params.iter().zip(&edge.args).filter_map(|(&param, &arg)| Some((param, func.as_const(arg)?)));
    let mut known: SmallVec<[(Value, u64); 8]> = constants.collect();
    let bits = |known: &[(Value, u64)], value| {
        func.as_const(value).or_else(|| known.iter().find(|entry| entry.0 == value).map(|entry| entry.1))
    };
    for &inst in insts {
        let Inst { op, ty, ref args, .. } = func[inst];
        // One operand can decide a chain of tests.
        let decisive = match op {
            Op::Binary(Binary::And) => Some(0),
            Op::Binary(Binary::Or) => Some(ty.ones()),
            _ => None,
        };
        if let Some(result) = decisive.filter(|&result| args.iter().any(|&arg| bits(&known, arg) == Some(result))) {
            known.push((inst, result));
        } else if let Some(operands) = args.iter().map(|&arg| bits(&known, arg)).collect::<Option<SmallVec<[u64; 3]>>>()
            && let Some(result) = args.first().and_then(|&first| eval::fold(op, ty, func.ty(first), &operands))
        {
            known.push((inst, result));
        }
    }
    bits(&known, terminator.operand()?).map(|bit| bit == 1)
}
