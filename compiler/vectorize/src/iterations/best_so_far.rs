//! Keeps the best value of a search in a register, where the source keeps only its index.
//!
//! ```text
//! for (i = 1; i < n; i++)                       best = fabs(x[at]);
//!     if (fabs(x[i]) > fabs(x[at]))      =>     for (i = 1; i < n; i++)
//!         at = i;                                   if (fabs(x[i]) > best) best = fabs(x[i]), at = i;
//! ```
//!
//! As written, each iteration waits for a load whose address the one before it chose. Afterwards it is a
//! [search](super::search), and can run in lanes.
//!
//! **Precondition.** The loop writes nothing, and both sides of the comparison are the same function of their index,
//! which is a scalar. The snapshot `carried_loads.cl` and the text case `loops/carried_loads.cl` have loops that fail
//! each part.

use super::nest::Nest;
use crate::analysis::Flow;
use weft_ir::*;

/// How deep the two sides are compared.
const MAX_DEPTH: u32 = 10;
/// A longer loop is no simple search.
const MAX_SIZE: usize = 64;

/// Returns whether anything changed, and the function then needs a clean-up.
pub fn keep_best_so_far(func: &mut Function) -> bool {
    let chooses_an_index = |inst: Value| {
        let Inst { op, ty, ref args, .. } = func[inst];
        op == Op::Select && ty.is_int() && !ty.is_vector() && args[1..].iter().any(|&arm| func[arm].op == Op::Param)
    };
    if !func.insts().any(chooses_an_index) {
        return false;
    }
    let mut regular = func.clone();
    let flow = Flow::new(&mut regular);
    let mut renames = Renames::default();
    let mut changed = false;
    for id in flow.innermost_loops() {
        let mut nest = Nest::new(&regular, &flow, id);
        let only_reads = nest.insts(&regular).all(|(_, inst)| regular[inst].op.effect() <= Effect::Reads);
        let positions = (0..nest.starts.len()).filter(|_| only_reads && nest.insts(&regular).count() <= MAX_SIZE);
        let found = positions.filter_map(|position| Choice::at(&regular, &nest, position)).next();
        if let Some(Choice { update, arm, offer, best }) = found {
            let next = |b: &mut Builder<'_>, kept: Value| {
                let (yes, no) = if arm == 1 { (offer, kept) } else { (kept, offer) };
                b.select(b.func[update].args[0], yes, no)
            };
            renames.insert(best, nest.carry(&mut regular, best, next));
            changed = true;
        }
    }
    if changed {
        regular.rename(&renames);
        *func = regular;
    }
    changed
}

struct Choice {
    /// The select between the two indices.
    update: Value,
    /// Which of its operands is the new one.
    arm: usize,
    offer: Value,
    best: Value,
}

impl Choice {
    fn at(func: &Function, nest: &Nest, position: usize) -> Option<Self> {
        let (old, update) = (func[nest.header].params[position], nest.next(func, position));
        let (Op::Select, &[test, yes, no]) = (func[update].op, &func[update].args[..]) else { return None };
        if func.ty(update).is_vector() {
            return None;
        }
        let (arm, new) = if no == old { (1, yes) } else { (yes == old).then_some((2, no))? };
        let (Op::Compare(_), &[x, y]) = (func[test].op, &func[test].args[..]) else { return None };
        let sides = Sides { func, nest, new, old };
        let (offer, best) =
            [(x, y), (y, x)].into_iter().find(|&(offer, best)| sides.match_up(offer, best, MAX_DEPTH))?;
        let (block, _) = nest.insts(func).find(|&(_, inst)| inst == best)?;
        nest.is_sure_to_reach(func, block).then_some(Self { update, arm, offer, best })
    }
}

struct Sides<'a> {
    func: &'a Function,
    nest: &'a Nest,
    new: Value,
    old: Value,
}

impl Sides<'_> {
    /// Whether `offer` is what `best` would be with the new index for the old.
    fn match_up(&self, offer: Value, best: Value, depth: u32) -> bool {
        if best == self.old || self.nest.is_invariant(best) {
            return offer == if best == self.old { self.new } else { best };
        }
        let (one, other) = (&self.func[offer], &self.func[best]);
        let mut operands = one.args.iter().zip(&other.args);
        (one.op, one.ty) == (other.op, other.ty)
            && one.op != Op::Param
            && depth > 0
            && operands.all(|(&offer, &best)| self.match_up(offer, best, depth - 1))
    }
}
