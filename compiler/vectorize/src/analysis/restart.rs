//! Finds where a tile can still be abandoned and run again, and where guessing is likely to pay.

use super::Flow;
use weft_ir::analysis::Cfg;
use weft_ir::*;

/// The most instructions that move, which bounds the registers that they hold.
const MAX_HOISTED: usize = 96;

/// Moves integer arithmetic on ids and arguments to the very start, ahead of every side effect and out of every loop.
pub fn hoist_early_values(func: &mut Function) {
    let (mut early, mut hoisted) = (EntitySet::new(), Vec::new());
    for block in Cfg::new(func).order {
        let mut insts = std::mem::take(&mut func[block].insts);
        insts.retain(|&inst| {
            let Inst { op, ty, ref args, .. } = func[inst];
            let ready = args.iter().all(|&arg| early.contains(arg) || func[arg].op.is_constant());
            let moves = ready && op.effect() == Effect::Pure && !ty.is_float() && hoisted.len() < MAX_HOISTED;
            if moves {
                early.insert(inst);
                hoisted.push(inst);
            }
            !moves
        });
        func[block].insts = insts;
    }
    func[Function::ENTRY].insts.splice(..0, hoisted);
}

pub fn restartable(func: &Function, flow: &Flow, scratch: bool) -> EntitySet<Value> {
    let leaves_a_trace = |&inst: &Value| match func[inst].op {
        Op::SubGroup(_) | Op::Prefetch => false,
        op if op.effect() == Effect::Writes => !(scratch && op.access().is_some_and(|a| a.space == Space::Private)),
        op => op.effect() == Effect::Ordered,
    };
    let first_effect = flow.order.iter().find(|&&block| func[block].insts.iter().any(leaves_a_trace));
    // A side effect in a loop precedes the whole of its next iteration.
    let repeated = first_effect.and_then(|&block| flow.loops.around(block).last()).map(|id| flow.loops[id].header);
    let clean_blocks = flow.order.iter().take_while(|&&block| Some(block) != repeated);
    let insts = clean_blocks.flat_map(|&block| func[block].insts.iter().map(move |&inst| (block, inst)));

    let mut restartable = EntitySet::new();
    for (block, inst) in insts.take_while(|(_, inst)| !leaves_a_trace(inst)) {
        // A loop that looks for a work-item's own id finds it in every tile.
        let searches = matches!(func[inst].op, Op::Compare(Compare::Eq | Compare::Ne)) && flow.loops.depth(block) > 0;
        if !searches {
            restartable.insert(inst);
        }
    }
    // Likewise, a loop that counts up to an id ends by splitting the tile.
    let exiting = flow.order.iter().filter(|&&block| func.successors(block).any(|to| flow.exits(block, to)));
    let mut conditions: Vec<Value> = exiting.filter_map(|&block| func[block].terminator.operand()).collect();
    while let Some(condition) = conditions.pop() {
        if restartable.remove(condition) {
            conditions.extend(func[condition].args.iter().filter(|&&arg| func.ty(arg).is_bool()));
        }
    }
    restartable
}
