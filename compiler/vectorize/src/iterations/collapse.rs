//! Makes one long loop of a short one and the loop around it, where together they count through an array.
//!
//! ```text
//! for (x = 0; x < width; x++)              for (x = 0; x < width; x += n) {
//!     for (c = 0; c < 3; c++)        =>        n = min(width - x, 65536);
//!         out[3 * x + c] = ...;                for (c = 0; c < 3 * n; c++) out[3 * x + c] = ...;
//!                                          }
//! ```
//!
//! Three iterations fill no vector, and lanes of `x` would have to pick every third byte.
//!
//! **Precondition.** Whatever the inner loop does must be the same for one more `x` as for three more `c`. So it may use
//! the counters only in sums such as `3 * x + c`, and the outer loop may do nothing else. The snapshot `iterations_nested.cl`
//! and the text case `loops/channels.cl` have nests that fail each part.

use super::counted::Counted;
use super::nest::{Iteration, Nest, advanced};
use crate::analysis::Body;
use weft_ir::analysis::Linear;
use weft_ir::*;

/// A longer inner loop fills vectors by itself.
const MAX_TRIPS: u64 = 64;
/// How many of the outer loop's iterations become one, so that the inner counter cannot wrap.
const MAX_MERGED: i64 = 1 << 16;

/// The function with such loops collapsed, if it has any.
pub fn collapse_nests(body: &Body) -> Option<Function> {
    let loops = &body.flow.loops.loops;
    let mut inner_loops = SecondaryMap::<_, u32>::new();
    loops.values().filter_map(|data| data.parent).for_each(|parent| inner_loops[parent] += 1);
    let mut collapsed = None;
    for (id, data) in loops.iter().filter(|&(id, _)| inner_loops[id] == 0) {
        let Some(parent) = data.parent.filter(|&parent| inner_loops[parent] == 1) else { continue };
        if let Some(pair) =
            Pair::of(&body.func, Nest::new(&body.func, &body.flow, parent), Nest::new(&body.func, &body.flow, id))
        {
            pair.collapse(collapsed.get_or_insert_with(|| body.func.clone()));
        }
    }
    collapsed
}

struct Pair {
    outer: Nest,
    counted: Counted,
    inner: Nest,
    /// The inner loop's test, which is `counter < trips`.
    test: Value,
    trips: i64,
}

impl Pair {
    fn of(func: &Function, outer: Nest, inner: Nest) -> Option<Self> {
        let Terminator::Branch(test, _) = func[inner.header].terminator else { return None };
        let (Op::Compare(Compare::SLt | Compare::ULt), &[counter, limit]) = (func[test].op, &func[test].args[..])
        else {
            return None;
        };
        let trips = func.as_const(limit).filter(|trips| (2..=MAX_TRIPS).contains(trips))? as i64;
        let counts_from_zero = matches!(&inner.inductions[..], [only] if only.param == counter && only.constant_step(func) == Some(1))
            && inner.starts.iter().map(|&start| func.as_const(start)).eq([Some(0)]);
        if !counts_from_zero || inner.exits != [(inner.header, 1)] || outer.inductions.len() != outer.starts.len() {
            return None;
        }
        let counted =
            Counted::of(func, &outer).ok().filter(|_| outer.exits.iter().all(|exit| exit.0 == outer.header))?;
        let is_idle = |&block: &Block| {
            func[block].insts.iter().all(|&inst| func[inst].op.effect() == Effect::Pure)
                && (block == outer.header || func.successors(block).count() == 1)
        };
        let does_nothing_else = outer.blocks.iter().filter(|&&block| outer.own_blocks.contains(block)).all(is_idle);
        Some(Self { outer, counted, inner, test, trips }).filter(|pair| does_nothing_else && pair.is_seamless(func))
    }

    /// Whether all that the inner loop computes with goes on from one of its runs to the next as it does within one.
    fn is_seamless(&self, func: &Function) -> bool {
        let inner = &self.inner;
        let is_sum = |inst: Value| Linear::of(func, inst).is_some() || func[inst].op == Op::Convert(Convert::Wrap);
        let others = inner.insts(func).map(|(_, inst)| inst).filter(|&inst| inst != self.test && !is_sum(inst));
        let branching = inner.blocks[1..]
            .iter()
            .filter(|&&block| block != inner.latch && Some(block) != inner.into_latch.map(|edge| edge.0));
        let passed = branching.flat_map(|&block| func[block].terminator.uses());
        let ends_plainly = inner.into_latch.is_some_and(|(last, _)| func.successors(last).count() == 1);
        let header_passes_nothing = func[inner.header].terminator.edges().iter().all(|edge| edge.args.is_empty());
        let mut used = others.flat_map(|inst| func[inst].args.iter().copied()).chain(passed);
        ends_plainly
            && header_passes_nothing
            && used.all(|value| value != self.test && self.jump_at_seam(func, value) == Some(0))
    }

    /// How much more `value` grows from the last iteration of one run to the first of the next, than within a run.
    fn jump_at_seam(&self, func: &Function, value: Value) -> Option<i64> {
        let Self { outer, inner, .. } = self;
        let jump_of = |&(term, factor): &(Value, i64)| {
            let own = match outer.inductions.iter().find(|induction| induction.param == term) {
                Some(induction) => induction.constant_step(func)?,
                None if term == inner.inductions[0].param => -self.trips,
                // Its own operands are looked at too, unless it is a sum that was too deep to take apart.
                None if inner.defines(term)
                    && Linear::of(func, term).is_none()
                    && func[term].op != Op::Convert(Convert::Wrap) =>
                {
                    0
                }
                None => outer.is_invariant(term).then_some(0)?,
            };
            Some(own.wrapping_mul(factor))
        };
        let terms = Nest::sum(func, value).terms;
        terms.iter().try_fold(0i64, |sum, term| Some(sum.wrapping_add(jump_of(term)?)))
    }

    fn collapse(&self, func: &mut Function) {
        let Self { outer, counted, inner, test, trips } = self;
        let params = func[outer.header].params.clone();
        let b = &mut Builder::new(func, inner.preheader);
        let mut present = Iteration::with(b.func, outer, &params);
        let left = counted.whole_iterations(b, &mut present);
        let left = b.binary_imm(Binary::UMax, left, 1);
        let merged = b.binary_imm(Binary::UMin, left, MAX_MERGED);
        let limit = b.binary_imm(Binary::Mul, merged, *trips);
        b.func[*test].args[1] = b.resize(limit, b.ty(inner.starts[0]).scalar, true);
        let steps = outer.steps(b);
        let next = advanced(b, outer, &params, &steps, merged);
        b.func[outer.latch].terminator = Terminator::Jump(Edge::new(outer.header, &next));
    }
}
