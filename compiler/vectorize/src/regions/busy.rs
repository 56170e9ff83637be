//! Finds the work-items that have anything to do in a region, so that no tile is run for the others.
//!
//! A tree reduction has a region for each of its steps, in which ever fewer work-items are *busy*:
//!
//! | all the region's effects are under | the tiles run |
//! |---|---|
//! | `if (id < half)` | up to `half` |
//! | `if (id == 0)`, or there are none | that work-item alone |
//! | `if (id % (2 * gap) == 0)`, `if ((id & mask) == 0)` | as scalar code, in steps of that size |
//!
//! The test itself stays in the region, so running too many work-items does no harm. Work-item 0 runs in all three, so
//! the `if (id == 0)` that follows such a loop may share its region.
//!
//! The idle ones still store the group's uniform values and its next region. **This assumes that one work-item does that
//! for all**, so one always runs, and a kernel in which some return early is left alone. The snapshot `busy.cl` has both,
//! and the case `barriers/busy_items.cl` has limits and steps at and beyond both ends of a group.

use crate::MAX_GROUP_SIZE;
use crate::analysis::{Uniform, coordinate, offset_in_frame};
use crate::emit::Context;
use weft_ir::analysis::{Cfg, Dominators};
use weft_ir::*;

/// How deep a condition is taken apart.
const MAX_DEPTH: u32 = 6;
/// A step that is no constant is taken for that of a tree, whose levels have this share of a group's work-items on average.
const SHARE_IN_A_TREE: f32 = 1.0 / 8.0;

#[derive(Clone)]
pub struct Busy {
    /// The dimension whose local id is tested.
    pub axis: usize,
    test: Test,
    operand: Uniform,
    /// The region only steps the group's loops, so one work-item does it all.
    pub is_idle: bool,
}

/// What holds for a busy work-item's id and the operand. A later kind leaves fewer work-items.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Test {
    Below { is_signed: bool, or_equal: bool },
    IsMultiple,
    LacksBits,
    Equals,
}

/// The ids from `first` up to `end` in steps of `step`, all as `i64`. There is at least one.
pub struct Ids {
    pub first: Value,
    pub end: Value,
    pub step: Value,
}

impl Busy {
    /// `shared_cells` are the offsets in the frame to which all work-items store the same.
    pub fn of(func: &Function, shared_cells: &[i64]) -> Option<Self> {
        let is_own_effect = |&inst: &Value| match func[inst].op {
            Op::Store(_) => !offset_in_frame(func, func[inst].args[0]).is_some_and(|at| shared_cells.contains(&at)),
            op => op.effect() >= Effect::Writes,
        };
        if !func.insts().any(|inst| is_own_effect(&inst)) {
            return Some(Self { axis: 0, test: Test::Equals, operand: Uniform::zero(), is_idle: true });
        }
        if func.blocks.len() == 1 {
            return None;
        }
        let cfg = Cfg::new(func);
        let dominators = Dominators::new(&cfg);
        let mut tests = Vec::<Self>::new();
        // For each block, the position in `tests` of the best one that is passed on the way to it.
        let mut best = SecondaryMap::<Block, Option<usize>>::new();
        for &block in &cfg.order {
            let known = tests.len();
            let mut incoming = cfg.entries(block);
            if let (Some((from, side)), None) = (incoming.next(), incoming.next())
                && let Terminator::Branch(condition, _) = func[from].terminator
            {
                Self::collect(func, condition, side == 0, MAX_DEPTH, &mut tests);
            }
            let inherited = dominators.parent(block).and_then(|parent| best[parent]);
            best[block] = (known..tests.len()).chain(inherited).max_by_key(|&at| tests[at].test);
        }

        let with_effects = cfg.order.iter().copied().filter(|&block| func[block].insts.iter().any(is_own_effect));
        let is_for_first = |&block: &Block| best[block].is_some_and(|at| tests[at].is_first_only());
        let (for_first, others): (Vec<Block>, Vec<Block>) = with_effects.partition(is_for_first);
        let chosen = match others.into_iter().reduce(|one, other| dominators.common(one, other)) {
            Some(guarded) => best[guarded]?,
            None => best[*for_first.first()?]?,
        };
        let axis = tests[chosen].axis;
        let takes_in_first = tests[chosen].test != Test::Equals || tests[chosen].is_first_only();
        let is_covered = |&block: &Block| takes_in_first && best[block].is_some_and(|at| tests[at].axis == axis);
        for_first.iter().all(is_covered).then(|| tests.swap_remove(chosen))
    }

    fn is_first_only(&self) -> bool {
        self.test == Test::Equals && self.operand.op == Op::Const(0)
    }

    /// Adds what follows from `condition` being `holds`.
    fn collect(func: &Function, condition: Value, holds: bool, depth: u32, found: &mut Vec<Self>) {
        match (func[condition].op, &func[condition].args[..]) {
            _ if depth == 0 => {}
            (Op::Binary(op @ (Binary::And | Binary::Or)), parts) if holds == (op == Binary::And) => {
                parts.iter().for_each(|&part| Self::collect(func, part, holds, depth - 1, found));
            }
            (Op::Binary(Binary::Xor), &[x, y]) if func.as_const(y) == Some(1) => {
                Self::collect(func, x, !holds, depth - 1, found);
            }
            (Op::Compare(compare), &[x, y]) => found.extend(Self::of_comparison(func, compare, holds, [x, y])),
            _ => {}
        }
    }

    fn of_comparison(func: &Function, compare: Compare, holds: bool, [x, y]: [Value; 2]) -> Option<Self> {
        use Compare::*;
        let with = |id: Value, test: Test, operand: Value| {
            Some(Self {
                axis: coordinate(func, id)?.into(),
                test,
                operand: Uniform::of(func, operand)?,
                is_idle: false,
            })
        };
        let either_way = |test: Test, x: Value, y: Value| with(x, test, y).or_else(|| with(y, test, x));
        match compare {
            SLt | SLe | ULt | ULe => {
                let or_equal = matches!(compare, SLe | ULe) == holds;
                let test = Test::Below { is_signed: matches!(compare, SLt | SLe), or_equal };
                if holds { with(x, test, y) } else { with(y, test, x) }
            }
            Eq | Ne if holds == (compare == Eq) => match (func[x].op, &func[x].args[..], func.as_const(y)) {
                (Op::Binary(Binary::And), &[x, y], Some(0)) => either_way(Test::LacksBits, x, y),
                (Op::Binary(Binary::URem | Binary::SRem), &[id, period], Some(0)) => with(id, Test::IsMultiple, period),
                _ => either_way(Test::Equals, x, y),
            },
            _ => None,
        }
    }

    /// The share of a row of `extent` work-items that scalar code is expected to run, where vector code would run all.
    pub fn share_in_scalar_code(&self, extent: u32) -> f32 {
        let step = match (self.test, self.operand.op) {
            (Test::Below { .. }, _) => 1,
            (Test::Equals, _) => extent.into(),
            (Test::IsMultiple, Op::Const(period)) => period,
            (Test::LacksBits, Op::Const(mask)) => mask.wrapping_add(1) & !mask,
            _ => return SHARE_IN_A_TREE,
        };
        1.0 / step.clamp(1, extent.into()) as f32
    }

    /// Whether such code can skip any work-items.
    pub fn narrows(&self, is_scalar: bool) -> bool {
        is_scalar || matches!(self.test, Test::Below { .. } | Test::Equals)
    }

    /// Emits the ids that take in the busy ones, in a row of `size`. Only scalar code can start anywhere, or take steps.
    pub fn ids(&self, b: &mut Builder<'_>, context: &Context<'_>, size: Value, is_scalar: bool) -> Ids {
        use Binary::*;
        let [zero, one] = [0, 1].map(|number| b.int(Type::I64, number));
        let all = Ids { first: zero, end: size, step: one };
        let operand = self.operand.emit(b, &|b, op| context.answer(b, op));
        let is_signed = matches!(self.test, Test::Below { is_signed: true, .. });
        let operand = b.resize(operand, Scalar::I64, is_signed);
        let is_negative = b.compare_imm(Compare::SLt, operand, 0);
        let natural = if is_signed { b.select(is_negative, zero, operand) } else { operand };
        let bounded = b.binary_imm(UMin, natural, MAX_GROUP_SIZE.into());
        match self.test {
            Test::Below { or_equal: false, .. } => {
                let some = b.binary(UMax, bounded, one);
                Ids { end: b.binary(UMin, some, size), ..all }
            }
            Test::Below { .. } | Test::Equals => {
                let next = b.binary(Add, bounded, one);
                let end = b.binary(UMin, next, size);
                let first = if is_scalar && self.test == Test::Equals { b.binary(Sub, end, one) } else { zero };
                Ids { first, end, ..all }
            }
            _ if !self.narrows(is_scalar) => all,
            Test::LacksBits => {
                let bits = b.binary_imm(And, operand, i64::from(MAX_GROUP_SIZE) - 1);
                let (next, clear) = (b.binary(Add, bits, one), b.not(bits));
                Ids { step: b.binary(And, next, clear), ..all }
            }
            Test::IsMultiple => {
                // A period of zero divides like one, and a huge one may be negative.
                let less = b.binary(Sub, operand, one);
                let is_usual = b.compare_imm(Compare::ULt, less, MAX_GROUP_SIZE.into());
                Ids { step: b.select(is_usual, operand, one), ..all }
            }
        }
    }
}
