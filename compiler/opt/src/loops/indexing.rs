//! Finds the loops whose unrolling would leave a small private array, or a `shuffle`, with only constant indices.
//!
//! This is an estimate: a wrong answer costs time, never correctness.

use crate::flow::Flow;
use crate::promote::Uses;
use weft_ir::analysis::{Loop, edge};
use weft_ir::*;

/// A larger array would not stay in registers anyway, unless it has no more than this many of the source's vectors.
const MAX_BYTES: u64 = 320;
const MAX_VECTORS: u64 = 32;
const LARGEST_VECTOR: u64 = 128;
const MAX_ROUNDS: usize = 8;

/// The loops, a bit for each depth, that must be unrolled for a value to be constant.
type Needs = u32;
/// No unrolling makes the value constant.
const NEVER: Needs = Needs::MAX;

fn bit(flow: &Flow, id: Loop) -> Needs {
    Some(flow.loops[id].depth).filter(|&depth| depth < Needs::BITS).map_or(NEVER, |depth| 1 << depth)
}

pub fn loops_that_index_arrays(func: &Function, flow: &Flow) -> EntitySet<Loop> {
    let mut wanted = EntitySet::new();
    let permutes = |block: Block| func[block].insts.iter().filter(|&&inst| func[inst].op == Op::Permute);
    let has_permutes = flow.cfg.order.iter().any(|&block| permutes(block).next().is_some());
    if func.slots.values().all(|slot| slot.size > MAX_VECTORS * LARGEST_VECTOR) && !has_permutes {
        return wanted;
    }
    let (uses, needs) = (Uses::new(func, &flow.cfg), needs(func, flow));
    let mut want = |block: Block, needs: Needs| {
        wanted.extend(flow.loops.around(block).filter(|&id| needs != NEVER && needs & bit(flow, id) != 0));
    };
    let element_bytes = element_bytes(func, &uses);
    let is_large = |slot: Slot| func[slot].size > MAX_BYTES.max(MAX_VECTORS * element_bytes[slot].unwrap_or(0));
    let mut indexings = Vec::new();
    let mut hopeless = EntitySet::new();
    for &block in &flow.cfg.order {
        permutes(block).for_each(|&inst| want(block, needs[func[inst].args[1]]));
        for &inst in func[block].insts.iter().filter(|&&inst| func[inst].op == Op::PtrAdd) {
            let Some(slot) = uses.pointers[inst].map(|pointer| pointer.slot) else { continue };
            let needs = needs[func[inst].args[1]];
            if needs == NEVER || uses.slots[slot].escapes || is_large(slot) {
                hopeless.insert(slot);
            }
            indexings.push((slot, block, needs));
        }
    }
    for (_, block, needs) in indexings.into_iter().filter(|&(slot, ..)| !hopeless.contains(slot)) {
        want(block, needs);
    }
    wanted
}

/// The size of the smallest load or store of each slot.
fn element_bytes(func: &Function, uses: &Uses) -> SecondaryMap<Slot, Option<u64>> {
    let mut least = SecondaryMap::<Slot, Option<u64>>::new();
    for inst in func.insts().filter(|&inst| matches!(func[inst].op, Op::Load(_) | Op::Store(_))) {
        if let Some(pointer) = uses.pointers[func[inst].args[0]] {
            let bytes = func.data_type(inst).bytes().into();
            least[pointer.slot] = Some(least[pointer.slot].map_or(bytes, |others| others.min(bytes)));
        }
    }
    least
}

fn needs(func: &Function, flow: &Flow) -> SecondaryMap<Value, Needs> {
    let mut needs = SecondaryMap::<Value, Needs>::with_capacity(func.values.len());
    for _ in 0..MAX_ROUNDS {
        let mut changed = false;
        for &block in &flow.cfg.order {
            let counted = flow.loops.headed_by(block).map_or(NEVER, |id| {
                bit(flow, id) | flow.tests(func, id).map(|(condition, _)| needs[condition]).min().unwrap_or(NEVER)
            });
            for (position, &param) in func[block].params.iter().enumerate() {
                let args = flow.cfg.incoming(block).map(|incoming| edge(func, incoming).args[position]);
                let all = args.fold(counted, |all, arg| all | needs[arg]);
                changed |= std::mem::replace(&mut needs[param], all) != all;
            }
            for &inst in &func[block].insts {
                let Inst { op, ref args, .. } = func[inst];
                let folds = match op {
                    Op::Load(access) => access.space == Space::Constant,
                    Op::Global(_) => true,
                    _ => op.effect() == Effect::Pure && !args.is_empty(),
                };
                needs[inst] = if folds { args.iter().fold(0, |all, &arg| all | needs[arg]) } else { NEVER };
            }
        }
        if !changed {
            break;
        }
    }
    needs
}
