//! Finds the instructions that a fast tile may guess at.
//!
//! When a guess fails, the tile is abandoned and its work-items start again in general tiles. **That is right only if
//! the tile has had no side effect yet**, so guesses stop at the first store, atomic or call. The snapshot `guesses.cl`
//! has a test on each side of a store.
//!
//! ```c
//! out[id] = 0;
//! if (id < n) ...     // Too late to guess, unless `id < n` is computed first.
//! ```
//!
//! So arithmetic on ids and arguments is first moved to the start of the region.

use super::odds::{folded_indices, holds_inside, is_choice, wandering_values};
use super::{Butterfly, Flow, Stride, Variation, View};
use rustc_hash::FxHashMap;
use weft_ir::analysis::{Cfg, Induction, without_resizing};
use weft_ir::*;

/// The most instructions that move, which bounds the registers that they hold.
const MAX_HOISTED: usize = 96;

/// Moves integer arithmetic on ids and arguments to the very start, ahead of every side effect and out of every loop.
pub fn hoist_early_values(func: &mut Function) {
    let mut hoisted = Vec::new();
    let mut is_hoisted = EntitySet::new();
    for block in Cfg::new(func).order {
        let mut insts = std::mem::take(&mut func[block].insts);
        insts.retain(|&inst| {
            let Inst { op, ty, ref args, .. } = func[inst];
            let is_ready = args.iter().all(|&arg| is_hoisted.contains(arg) || func[arg].op.is_constant());
            let moves = is_ready && op.effect() == Effect::Pure && !ty.is_float() && hoisted.len() < MAX_HOISTED;
            if moves {
                is_hoisted.insert(inst);
                hoisted.push(inst);
            }
            !moves
        });
        func[block].insts = insts;
    }
    func[Function::ENTRY].insts.splice(..0, hoisted);
}

/// The instructions that run before any side effect, less those at which a guess would usually fail.
pub struct Guessable {
    always: EntitySet<Value>,
    /// The comparisons that end a loop.
    exit_tests: EntitySet<Value>,
    /// Those of them that scalar rows [need not agree on](Flow::may_be_uneven).
    uneven_tests: EntitySet<Value>,
    /// See [`wandering_values`].
    wandering: EntitySet<Value>,
    /// The first values and the limits of loops' counters.
    loop_bounds: EntitySet<Value>,
    /// See [`folded_indices`].
    folded_indices: EntitySet<Value>,
    /// See [`Butterfly::keeps_stride`].
    mixers: FxHashMap<Value, bool>,
}

impl Guessable {
    /// Some iteration of `for (j = 0; j < id; j++)` splits every tile. None of `for (j = id - r; j <= id + r; j++)` does,
    /// since both sides vary alike. A limit that wanders, as in a binary search for the id, ends up within every tile.
    pub fn allows(&self, func: &Function, inst: Value, view: View, variation_of: impl Fn(Value) -> Variation) -> bool {
        let args = &func[inst].args;
        let wanders = |&arg: &Value| self.wandering.contains(arg) && variation_of(arg) == Variation::UNIFORM;
        if self.exit_tests.contains(inst) {
            return variation_of(args[0]) == variation_of(args[1])
                && !(view.has_scalar_items() && self.uneven_tests.contains(inst));
        }
        let moving = args.iter().filter(|&&arg| variation_of(arg).stride != Stride::UNIFORM).count();
        if is_choice(func, inst) && moving > 1 && !self.folded_indices.contains(inst) {
            return false;
        }
        self.always.contains(inst)
            && !args.iter().any(wanders)
            && !(matches!(view, View::Edge(_)) && matches!(func[inst].op, Op::Compare(_)) && moving > 0)
    }

    /// The stride of a bitwise operation on an id and a large span.
    pub fn with_large_span(&self, func: &Function, inst: Value, stride_of: impl Fn(Value) -> Stride) -> Option<Stride> {
        let (Op::Binary(Binary::And | Binary::Or | Binary::Xor), &[x, y]) = (func[inst].op, &func[inst].args[..])
        else {
            return None;
        };
        let keeps_stride = *self.mixers.get(&inst)?;
        match [stride_of(x), stride_of(y)] {
            [Stride::UNIFORM, id @ Stride::Exact(1 | 2 | 4 | 8)]
            | [id @ Stride::Exact(1 | 2 | 4 | 8), Stride::UNIFORM] => {
                Some(if keeps_stride { id } else { Stride::UNIFORM })
            }
            _ => None,
        }
    }

    /// Which operand of a minimum, a maximum or a select is expected, of one that moves with the id and one that does not.
    ///
    /// Mostly it is the one that moves, as a clamp changes nothing away from the edge. The bounds of a loop over offsets are the
    /// other way round: `max(-r, -x)` and `x - r < 0 ? r - x : 0` move only at the edge.
    pub fn expects_uniform(&self, func: &Function, inst: Value, variation_of: impl Fn(Value) -> Variation) -> bool {
        let step_of = |value: Value| variation_of(value).stride.step().unwrap_or(0);
        let Inst { op, ref args, .. } = func[inst];
        self.loop_bounds.contains(inst)
            && args.iter().filter(|&&arg| step_of(arg) != 0).count() == 1
            && match op {
                Op::Binary(Binary::SMin | Binary::SMax) => args.iter().any(|&arg| step_of(arg) < 0),
                Op::Select => {
                    holds_inside(func, args[0], step_of).is_some_and(|holds| step_of(args[2 - usize::from(holds)]) == 0)
                }
                _ => false,
            }
    }
}

pub fn guessable(
    func: &Function,
    flow: &Flow,
    inductions: &FxHashMap<Value, Induction>,
    owns_private_memory: bool,
) -> Guessable {
    let is_private = |op: Op| op.access().is_some_and(|access| access.space == Space::Private);
    let has_side_effect = |&inst: &Value| match func[inst].op {
        Op::SubGroup(_) | Op::Prefetch => false,
        Op::Copy(to, _) | Op::Fill(to) => !(owns_private_memory && to == Space::Private),
        op if op.effect() == Effect::Writes => !(owns_private_memory && is_private(op)),
        op => op.effect() == Effect::Ordered,
    };
    // A side effect in a loop comes before the whole of the next iteration, so none of that loop is early enough.
    let first_effect = flow.order.iter().find(|&&block| func[block].insts.iter().any(has_side_effect));
    let loop_with_effect = first_effect.and_then(|&block| flow.loops.around(block).last());
    let its_header = loop_with_effect.map(|id| flow.loops[id].header);
    let early_blocks = flow.order.iter().take_while(|&&block| Some(block) != its_header);
    let insts = early_blocks.flat_map(|&block| func[block].insts.iter().map(move |&inst| (block, inst)));

    let mut guessable = EntitySet::new();
    for (block, inst) in insts.take_while(|(_, inst)| !has_side_effect(inst)) {
        // In `for (j...) if (j == id)`, some iteration splits every tile.
        let searches = matches!(func[inst].op, Op::Compare(Compare::Eq | Compare::Ne)) && flow.loops.depth(block) > 0;
        // And `get_sub_group_local_id() == 0` splits every row.
        let is_lane =
            |&arg: &Value| func[without_resizing(func, arg)].op == Op::Query(Query::Fact(Fact::SubGroupLocalId));
        let splits_rows = matches!(func[inst].op, Op::Compare(_)) && func[inst].args.iter().any(is_lane);
        if !searches && !splits_rows && !func.is_on_vectors(inst) {
            guessable.insert(inst);
        }
    }
    let (mut exit_tests, mut uneven_tests, mut loop_bounds) = (EntitySet::new(), EntitySet::new(), EntitySet::new());
    loop_bounds.extend(inductions.values().filter_map(|induction| induction.start));
    for &block in flow.order.iter().filter(|&&block| flow.is_exiting(func, block)) {
        let may_be_uneven = flow.may_be_uneven(func, block);
        let mut conditions = Vec::from_iter(func[block].terminator.operand());
        while let Some(condition) = conditions.pop() {
            if guessable.remove(condition) {
                let args = &func[condition].args;
                if let Op::Compare(_) = func[condition].op {
                    exit_tests.insert(condition);
                    uneven_tests.extend(may_be_uneven.then_some(condition));
                    loop_bounds.extend(args.iter().copied());
                }
                conditions.extend(args.iter().filter(|&&arg| func.ty(arg).is_bool()));
            }
        }
    }
    let wandering = wandering_values(func, flow, inductions);
    Guessable {
        always: guessable,
        exit_tests,
        uneven_tests,
        wandering,
        loop_bounds,
        folded_indices: folded_indices(func, flow),
        mixers: Butterfly::all(func).iter().map(|found| (found.mixer, found.keeps_stride)).collect(),
    }
}
