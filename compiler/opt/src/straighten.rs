//! Removes control flow that does nothing: parameters that always receive one value, empty blocks, branches whose
//! edges agree and jumps to a block that nothing else reaches.
//!
//! No instruction is added or copied, no two loops come to share a header, and no loop gains a back edge.

use crate::dead_code::{remove_dead_code_in, retain_params};
use crate::flow::is_header;
use weft_ir::analysis::{Cfg, edge, unanimous};
use weft_ir::*;

/// A branch that goes leaves its condition dead, which may empty the arm of an outer branch.
const MAX_ROUNDS: usize = 4;

/// Also removes dead code.
pub fn straighten(func: &mut Function) {
    let mut cfg = Cfg::new(func);
    remove_dead_code_in(func, &cfg);
    if cfg.order.len() == 1 {
        return;
    }
    for _ in 0..MAX_ROUNDS {
        remove_trivial_params(func, &cfg);
        let folded = skip_empty_blocks(func, &cfg);
        if folded {
            cfg = Cfg::new(func);
        }
        merge_blocks(func, &cfg);
        if !folded {
            break;
        }
        cfg = Cfg::new(func);
        remove_dead_code_in(func, &cfg);
    }
}

fn remove_trivial_params(func: &mut Function, cfg: &Cfg) {
    let mut renames = Renames::default();
    let mut any = false;
    for _ in 0..MAX_ROUNDS {
        let mut changed = false;
        for &block in &cfg.order[1..] {
            let mut trivial = false;
            for (position, &param) in func[block].params.iter().enumerate() {
                let args = cfg.incoming(block).map(|incoming| renames.resolve(edge(func, incoming).args[position]));
                if let Some(only) = unanimous(args.filter(|&arg| arg != param)) {
                    renames.insert(param, only);
                    trivial = true;
                }
            }
            if trivial {
                retain_params(func, cfg, block, |_, param| renames.resolve(param) == param);
                changed = true;
            }
        }
        any |= changed;
        if !changed {
            break;
        }
    }
    if any {
        func.rename(&renames);
    }
}

/// Returns whether a branch became a jump. Otherwise no block has fewer predecessors than `cfg` says.
fn skip_empty_blocks(func: &mut Function, cfg: &Cfg) -> bool {
    let mut folded = false;
    for &block in cfg.order.iter().rev() {
        for index in 0..func[block].terminator.edges().len() {
            let empty = edge(func, (block, index)).to;
            let BlockData { params, insts, terminator: Terminator::Jump(onward), hint } = &func[empty] else {
                continue;
            };
            let joins_latches = cfg.incoming(empty).len() > 1 && cfg.is_back_edge(empty, onward.to);
            let idle = params.is_empty() && insts.is_empty();
            let has_twin = func[block].terminator.edges().contains(onward);
            let marks_cold = *hint == Hint::Cold && !has_twin;
            if idle && !is_header(cfg, empty) && !joins_latches && !marks_cold && cfg.incoming(onward.to).len() > 1 {
                func[block].terminator.edges_mut()[index] = onward.clone();
            }
        }
        if let Terminator::Branch(_, [yes, no]) = &func[block].terminator
            && yes == no
        {
            func[block].terminator = Terminator::Jump(yes.clone());
            folded = true;
        }
    }
    folded
}

fn merge_blocks(func: &mut Function, cfg: &Cfg) {
    for &block in &cfg.order {
        while let Terminator::Jump(Edge { to, args }) = &func[block].terminator
            && args.is_empty()
            && cfg.incoming(*to).len() == 1
        {
            absorb(func, block, *to);
        }
    }
}

/// Moves the instructions and the terminator of `next` to the end of `block`.
pub(crate) fn absorb(func: &mut Function, block: Block, next: Block) {
    let insts = std::mem::take(&mut func[next].insts);
    func[block].insts.extend(insts);
    func[block].terminator = std::mem::replace(&mut func[next].terminator, Terminator::Return(None));
}
