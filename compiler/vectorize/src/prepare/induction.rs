//! Splits an induction variable into `start + distance`, where only the distance is carried around the loop.
//!
//! `for (p = a + id; ...; p += n) *p` becomes `for (d = 0; ...; d += n) *(a + id + d)`. The pointer now has a visible root,
//! so its accesses can be [indexed](super::index).
//!
//! Integers are split too if the loop has a barrier. Of `i = id; ...; i += n`, each work-item would have to store its own
//! `i`, and load it back with no known stride. Now one distance serves the whole group, and the id is recomputed.

use super::prepend;
use weft_ir::analysis::{Cfg, Dominators, Induction, LoopData, Loops};
use weft_ir::*;

pub fn rebase(func: &mut Function, has_barriers: bool) {
    let cfg = Cfg::new(func);
    let loops = Loops::new(&cfg, &Dominators::new(&cfg));
    let mut renames = Renames::default();
    for data in loops.loops.values() {
        let incoming: Vec<_> = cfg.incoming(data.header).collect();
        let &[entry, back] = &incoming[..] else { continue };
        let integers_too = has_barriers && holds_barrier(func, data);
        for position in 0..func[data.header].params.len() {
            let Some(induction) = Induction::at(func, &cfg, data.header, position) else { continue };
            let Induction { param, start: Some(start), next, ref steps, .. } = induction else { continue };
            if func[start].op.is_constant() || !(integers_too || induction.is_pointer(func)) {
                continue;
            }
            let op = func[next].op;
            let ty = func.ty(param);
            let distance = func.add_value(Op::Param, ty, &[], Location::default());
            func[data.header].params[position] = distance;
            let current = prepend(func, data.header, |b| b.inst(op, ty, &[start, distance]));
            let mut b = Builder::new(func, back.0);
            let further = steps.iter().fold(distance, |sum, &step| b.binary(Binary::Add, sum, step));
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
