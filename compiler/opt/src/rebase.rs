//! Turns a block parameter that always points into one slot into an offset from it.
//!
//! Then walking over a private array with a pointer is the same as with an index: the slot's address does not
//! escape, and the loop's trip count shows. The clean-up that follows cancels the subtractions that this leaves.

use weft_ir::analysis::{Cfg, edge};
use weft_ir::*;

/// Each round carries what is known around the loops once more.
const MAX_ROUNDS: usize = 8;

#[derive(Clone, Copy, Default, PartialEq)]
enum Target {
    #[default]
    Unseen,
    Slot(Slot),
    Other,
}

impl Target {
    fn merge(self, other: Self) -> Self {
        match (self, other) {
            (Self::Unseen, only) | (only, Self::Unseen) => only,
            _ if self == other => self,
            _ => Self::Other,
        }
    }
}

/// Returns whether it found any.
pub fn rebase_pointers(func: &mut Function) -> bool {
    if func.slots.is_empty()
        || !func.blocks.values().flat_map(|block| &block.params).any(|&param| func.ty(param) == Type::I64)
    {
        return false;
    }
    let cfg = Cfg::new(func);
    let Some(targets) = targets(func, &cfg) else { return false };
    let mut renames = Renames::default();
    let mut changed = false;
    for &block in &cfg.order {
        let mut insts = std::mem::take(&mut func[block].insts);
        let mut rebased = Vec::new();
        for (position, pointer) in func[block].params.clone().into_iter().enumerate() {
            let Target::Slot(slot) = targets[pointer] else { continue };
            let mut b = Builder::new(func, block);
            let (base, offset) =
                (b.inst(Op::Slot(slot), Type::I64, &[]), b.func.add_value(Op::Param, Type::I64, &[], b.location));
            renames.insert(pointer, b.ptr_add(base, offset));
            func[block].params[position] = offset;
            rebased.push((position, slot));
        }
        func[block].insts.append(&mut insts);
        for ((position, slot), (from, index)) in
            rebased.into_iter().flat_map(|one| cfg.incoming(block).map(move |edge| (one, edge)))
        {
            let mut b = Builder::new(func, from);
            let (pointer, base) = (edge(b.func, (from, index)).args[position], b.inst(Op::Slot(slot), Type::I64, &[]));
            func[from].terminator.edges_mut()[index].args[position] = b.binary(Binary::Sub, pointer, base);
            changed = true;
        }
    }
    func.rename(&renames);
    changed
}

fn targets(func: &Function, cfg: &Cfg) -> Option<SecondaryMap<Value, Target>> {
    let mut targets = SecondaryMap::<Value, Target>::with_capacity(func.values.len());
    func.params().iter().for_each(|&param| targets[param] = Target::Other);
    let of = |targets: &SecondaryMap<_, _>, value: Value| {
        if func[value].op.is_constant() { Target::Other } else { targets[value] }
    };
    for _ in 0..MAX_ROUNDS {
        let mut changed = false;
        for &block in &cfg.order {
            for (position, &param) in func[block].params.iter().enumerate() {
                let args = cfg.incoming(block).map(|incoming| of(&targets, edge(func, incoming).args[position]));
                let all = args.fold(targets[param], Target::merge);
                changed |= std::mem::replace(&mut targets[param], all) != all;
            }
            for &inst in &func[block].insts {
                targets[inst] = match func[inst].op {
                    Op::Slot(slot) => Target::Slot(slot),
                    Op::PtrAdd => of(&targets, func[inst].args[0]),
                    _ => Target::Other,
                };
            }
        }
        if !changed {
            return Some(targets);
        }
    }
    None
}
