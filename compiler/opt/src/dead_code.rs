//! Removes the instructions, block parameters and slots that no effect, branch or result depends on, and empties
//! the blocks that cannot be reached. Values and blocks keep their numbers; slots do not.

use crate::flow::retain_flagged;
use smallvec::SmallVec;
use weft_ir::analysis::{Cfg, edge};
use weft_ir::*;

pub fn remove_dead_code(func: &mut Function) {
    remove_dead_code_in(func, &Cfg::new(func));
}

pub(crate) fn remove_dead_code_in(func: &mut Function, cfg: &Cfg) {
    let live = live_values(func, cfg);
    for block in func.blocks.keys() {
        if cfg.is_reachable(block) {
            func[block].insts.retain(|inst| live[inst.index()]);
            if block != Function::ENTRY {
                retain_params(func, cfg, block, |_, param| live[param.index()]);
            }
        } else {
            func[block].insts.clear();
            func[block].terminator = Terminator::Return(None);
        }
    }
    if !func.slots.is_empty() {
        renumber_slots(func);
    }
}

/// Drops the parameters, given with their positions, that `keep` rejects, and their arguments.
pub(crate) fn retain_params(func: &mut Function, cfg: &Cfg, block: Block, mut keep: impl FnMut(usize, Value) -> bool) {
    let flags: SmallVec<[bool; 16]> = func[block].params.iter().enumerate().map(|(at, &p)| keep(at, p)).collect();
    if flags.contains(&false) {
        let mut flag = flags.iter();
        func[block].params.retain(|_| flag.next() == Some(&true));
        for (from, index) in cfg.incoming(block) {
            retain_flagged(&mut func[from].terminator.edges_mut()[index].args, &flags);
        }
    }
}

fn live_values(func: &Function, cfg: &Cfg) -> Vec<bool> {
    let mut homes = vec![(Function::ENTRY, 0u32); func.values.len()];
    let mut pending = Vec::with_capacity(64);
    for &block in &cfg.order {
        let BlockData { params, insts, terminator, .. } = &func[block];
        (0..).zip(params).for_each(|(position, param)| homes[param.index()] = (block, position));
        pending.extend(insts.iter().filter(|&&inst| func[inst].op.effect() >= Effect::Writes));
        pending.extend(terminator.operand());
    }
    let mut live = vec![false; func.values.len()];
    while let Some(value) = pending.pop() {
        if std::mem::replace(&mut live[value.index()], true) {
            continue;
        }
        if let Op::Param = func[value].op {
            let (block, position) = homes[value.index()];
            pending.extend(cfg.incoming(block).map(|incoming| edge(func, incoming).args[position as usize]));
        } else {
            pending.extend(func[value].args.iter().filter(|arg| !live[arg.index()]));
        }
    }
    live
}

fn renumber_slots(func: &mut Function) {
    let old = std::mem::take(&mut func.slots);
    let mut new = SecondaryMap::<Slot, Option<Slot>>::new();
    for &inst in func.blocks.values().flat_map(|block| &block.insts) {
        if let Op::Slot(slot) = &mut func.values[inst].op {
            *slot = *new[*slot].get_or_insert_with(|| func.slots.push(old[*slot]));
        }
    }
}
