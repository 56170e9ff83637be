//! Reorders a block whose independent chains are too many for the registers, as those of a `uint16` are.
//!
//! The block comes with its chains interleaved, which hides latency. Depth first, they would run one after another,
//! which needs few registers. In between, the depth-first order is cut into batches, each of which keeps the order
//! that it came in. Both orders put operands first, so every such mix does.

use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeSet;
use weft_ir::*;

const BATCH_COUNTS: [usize; 4] = [2, 4, 8, 16];
/// More batches must bring the reloads down to this share, in percent, to be worth the latency.
const WORTHWHILE: usize = 70;
/// With fewer reloads than one in this many instructions, a block is left as it is.
const TOLERATED: usize = 4;

pub fn relieve_pressure(func: &mut Function, vector_registers: usize) {
    let mut ranks = SecondaryMap::<Value, Rank>::new();
    for block in func.blocks.keys() {
        let insts = &func[block].insts;
        if insts.len() < 4 * vector_registers {
            continue;
        }
        let mut fewest = reloads(func, insts, vector_registers);
        let is_tolerable = |reloads: usize| reloads * TOLERATED < insts.len();
        if is_tolerable(fewest) {
            continue;
        }
        rank_depth_first(func, insts, &mut ranks);
        let mut best = None;
        for batches in BATCH_COUNTS {
            let mut order = insts.clone();
            order.sort_by_key(|&inst| if let Rank::At(rank) = ranks[inst] { rank * batches / insts.len() } else { 0 });
            let count = reloads(func, &order, vector_registers);
            if !is_tolerable(fewest) && 100 * count < WORTHWHILE * fewest {
                (fewest, best) = (count, Some(order));
            }
        }
        if let Some(order) = best {
            func[block].insts = order;
        }
    }
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Rank {
    /// Not of the block at hand.
    #[default]
    Elsewhere,
    Unvisited,
    At(usize),
}

/// Numbers the instructions in postorder. Writes keep their order, and no read passes one.
fn rank_depth_first(func: &Function, insts: &[Value], ranks: &mut SecondaryMap<Value, Rank>) {
    insts.iter().for_each(|&inst| ranks[inst] = Rank::Unvisited);
    let (mut next, mut stack) = (0, Vec::new());
    let mut visit = |root: Value| {
        stack.extend(Some(root).filter(|&root| ranks[root] == Rank::Unvisited));
        while let Some(&inst) = stack.last() {
            match func[inst].args.iter().find(|&&arg| ranks[arg] == Rank::Unvisited) {
                Some(&operand) => stack.push(operand),
                None => {
                    stack.pop();
                    (ranks[inst], next) = (Rank::At(next), next + 1);
                }
            }
        }
    };

    let mut reads = Vec::new();
    for &inst in insts {
        match func[inst].op.effect() {
            Effect::Pure => {}
            Effect::Reads => reads.push(inst),
            _ => func[inst].args.iter().copied().chain(reads.drain(..)).chain([inst]).for_each(&mut visit),
        }
    }
    let operands: FxHashSet<Value> = insts.iter().flat_map(|&inst| func[inst].args.iter().copied()).collect();
    insts.iter().copied().filter(|inst| !operands.contains(inst)).for_each(visit);
}

/// How often an operand is not in a register, if the vector that is needed last makes room.
fn reloads(func: &Function, order: &[Value], registers: usize) -> usize {
    let is_vector =
        |value: &Value| func.ty(*value).is_vector() && !func.ty(*value).is_bool() && !func[*value].op.is_constant();
    let touches = order.iter().flat_map(|&inst| {
        func[inst].args.iter().map(|&arg| (arg, true)).chain([(inst, false)]).filter(|(value, _)| is_vector(value))
    });
    let (touches, mut upcoming): (Vec<_>, _) = (touches.collect(), FxHashMap::default());
    let next_touches: Vec<_> = (0..touches.len()).rev().map(|now| upcoming.insert(touches[now].0, now)).collect();
    // A vector in a register goes by the time of its next touch.
    let (mut held, mut reloads) = (BTreeSet::new(), 0);
    for (now, (&(_, is_read), &next)) in touches.iter().zip(next_touches.iter().rev()).enumerate() {
        reloads += usize::from(!held.remove(&now) && is_read);
        held.extend(next);
        if held.len() > registers {
            held.pop_last();
        }
    }
    reloads
}
