//! Splits a loop's `x += step` into `start + distance`, where only the distance is carried around the loop.
//!
//! A stepped pointer then keeps its root, so its accesses can be indexed. And across a barrier, an index that starts
//! at a work-item's id and steps uniformly becomes one shared number and something to recompute, not a value that
//! each work-item must store and whose stride is lost.

use super::prepend;
use weft_ir::analysis::{Cfg, Dominators, LoopData, Loops};
use weft_ir::*;

pub fn rebase(func: &mut Function, has_barriers: bool) {
    let cfg = Cfg::new(func);
    let loops = Loops::new(&cfg, &Dominators::new(&cfg));
    let mut renames = Renames::default();
    for (id, data) in &loops.loops {
        let incoming: Vec<_> = cfg.incoming(data.header).collect();
        let &[entry, back] = &incoming[..] else { continue };
        debug_assert!(loops.contains(id, back.0));
        let integers_too = has_barriers && holds_barrier(func, data);
        for position in 0..func[data.header].params.len() {
            let param = func[data.header].params[position];
            let [start, next] = [entry, back].map(|(from, edge)| func[from].terminator.edges()[edge].args[position]);
            let Some((op, steps)) = steps(func, next, param) else { continue };
            if func[start].op.is_constant() || (op != Op::PtrAdd && !integers_too) {
                continue;
            }
            let ty = func.ty(param);
            let distance = func.add_value(Op::Param, ty, &[], Location::default());
            func[data.header].params[position] = distance;
            let current = prepend(func, data.header, |b| b.inst(op, ty, &[start, distance]));
            let mut b = Builder::new(func, back.0);
            let further = steps.iter().rev().fold(distance, |sum, &step| b.binary(Binary::Add, sum, step));
            for ((from, edge), value) in [(entry, b.int(ty, 0)), (back, further)] {
                func[from].terminator.edges_mut()[edge].args[position] = value;
            }
            renames.insert(param, current);
        }
    }
    func.rename(&renames);
}

fn holds_barrier(func: &Function, data: &LoopData) -> bool {
    data.blocks.iter().flat_map(|&block| &func[block].insts).any(|&inst| func[inst].op == Op::Barrier)
}

/// The additions that lead from `param` to `next`, last first.
fn steps(func: &Function, mut next: Value, param: Value) -> Option<(Op, Values)> {
    let (op, mut steps) = (func[next].op, Values::new());
    while matches!(op, Op::PtrAdd | Op::Binary(Binary::Add)) && func[next].op == op && steps.len() < 4 {
        let (x, y) = (func[next].args[0], func[next].args[1]);
        let (rest, step) = if y == param && op != Op::PtrAdd { (y, x) } else { (x, y) };
        steps.push(step);
        if rest == param {
            return Some((op, steps));
        }
        next = rest;
    }
    None
}
