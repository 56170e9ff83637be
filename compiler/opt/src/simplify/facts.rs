//! What is known of each value: from how it is computed, and from the branches that lead to the current block.
//!
//! A value that is computed under a branch keeps what the branch implied, as all its uses are under it too.

use super::{Bounds, Simplifier};
use weft_ir::*;

/// How many branches that say something of one value are looked through, and how deep in a chain of conditions.
const MAX_REFINEMENTS: usize = 4;
const MAX_CHAIN: u32 = 4;

#[derive(Clone, Copy)]
pub struct Facts {
    bounds: Bounds,
    pub block: Block,
    /// An estimate: the uses in the source of all that became this value.
    uses: u32,
    /// The latest of its refinements.
    refined: Option<u32>,
}

/// Tighter bounds, for the blocks that one block dominates. Those of a condition are its value.
pub struct Refinement {
    block: Block,
    bounds: Bounds,
    outer: Option<u32>,
}

/// A loop's parameter that moves by `step` in each iteration, while a test holds.
#[derive(Clone, Copy)]
pub struct Counter {
    pub step: i64,
    pub test: Test,
    /// The test is of the counter plus this.
    pub lead: i64,
}

/// That an order holds between some value and `limit`.
#[derive(Clone, Copy)]
pub struct Test {
    pub op: Compare,
    pub limit: Value,
    pub limit_is_first: bool,
}

impl Test {
    /// What it means for each operand that an integer comparison holds, or fails.
    pub fn of_operands(func: &Function, condition: Value, holds: bool) -> Option<[(Value, Self); 2]> {
        let Inst { op: Op::Compare(op), ref args, .. } = func[condition] else { return None };
        let (op, swapped) = if holds { (op, false) } else { super::logic::inverse(op)? };
        let test = |own: usize| (args[own], Self { op, limit: args[1 - own], limit_is_first: (own == 1) != swapped });
        (!op.is_float()).then(|| [test(0), test(1)])
    }
}

impl Simplifier<'_> {
    /// Every new value passes through here, to get its facts.
    pub(super) fn noted(&mut self, value: Value) -> Value {
        while self.facts.len() <= value.index() {
            let bounds = self.derive_bounds(Value::new(self.facts.len()));
            self.facts.push(Facts { bounds, block: self.block, uses: 0, refined: None });
        }
        value
    }

    /// Forgets what only held in the block that the instruction has left.
    pub(super) fn move_facts(&mut self, inst: Value, to: Block) {
        let current = std::mem::replace(&mut self.block, to);
        self.facts[inst.index()] = Facts { bounds: self.derive_bounds(inst), block: to, ..self.facts[inst.index()] };
        self.block = current;
    }

    fn derive_bounds(&self, value: Value) -> Bounds {
        let Inst { op, ty, .. } = self.func[value];
        match op {
            Op::Slot(_) | Op::Global(_) | Op::Argument(_) => Bounds { min: 1, ..Bounds::any(ty) },
            Op::Query(query) => {
                let range = self.known.query(query);
                let (min, max) = (*range.start(), *range.end());
                if min == max { Bounds::exactly(ty, min) } else { Bounds::new(ty, min.into(), max.into(), u64::MAX) }
            }
            _ => Bounds::derive(&self.func, value, |operand| self.bounds(operand)),
        }
    }

    /// The refinement that holds in the current block.
    fn refinement(&self, value: Value) -> Option<u32> {
        let outward =
            std::iter::successors(self.facts[value.index()].refined, |&at| self.refinements[at as usize].outer);
        outward.take(MAX_REFINEMENTS).find(|&at| self.tree.dominates(self.refinements[at as usize].block, self.block))
    }

    pub(super) fn bounds(&self, value: Value) -> Bounds {
        self.refinement(value).map_or(self.facts[value.index()].bounds, |at| self.refinements[at as usize].bounds)
    }

    fn refine(&mut self, value: Value, bounds: Bounds) {
        let outer = self.refinement(value);
        self.facts[value.index()].refined = Some(self.refinements.len() as u32);
        self.refinements.push(Refinement { block: self.block, bounds, outer });
    }

    /// Notes that a scalar condition has this value in all that the current block dominates.
    pub fn assume(&mut self, condition: Value, holds: bool) {
        self.assume_parts(condition, holds, MAX_CHAIN);
    }

    fn assume_parts(&mut self, condition: Value, holds: bool, depth: u32) {
        self.refine(condition, Bounds::exactly(Type::BOOL, holds.into()));
        if let Some((x, y)) = self.operands_of(condition, if holds { Binary::And } else { Binary::Or })
            && depth > 0
        {
            [x, y].into_iter().for_each(|part| self.assume_parts(part, holds, depth - 1));
        }
        for (value, test) in Test::of_operands(&self.func, condition, holds).into_iter().flatten() {
            let (before, ty) = (self.bounds(value), self.ty(value));
            if let Some(after) = self.passing(ty, before, test).filter(|&after| after != before)
                && !self.func[value].op.is_constant()
            {
                self.refine(value, after);
            }
        }
    }

    /// The part of `bounds` that passes a test, if any does.
    fn passing(&self, ty: Type, bounds: Bounds, test: Test) -> Option<Bounds> {
        let limit = self.bounds(test.limit);
        let [mut min, mut max, least, most] = [bounds.min, bounds.max, limit.min, limit.max].map(i128::from);
        let gap = i128::from(matches!(test.op, Compare::SLt | Compare::ULt));
        match (test.op, test.limit_is_first) {
            (Compare::Eq, _) => (min, max) = (min.max(least), max.min(most)),
            (Compare::Ne, _) if least == most => {
                (min, max) = (min + i128::from(min == least), max - i128::from(max == most))
            }
            (Compare::SLt | Compare::SLe, false) => max = max.min(most - gap),
            (Compare::SLt | Compare::SLe, true) => min = min.max(least + gap),
            (Compare::ULt | Compare::ULe, false) if limit.is_natural() => {
                (min, max) = (min.max(0), max.min(most - gap))
            }
            (Compare::ULt | Compare::ULe, true) if bounds.is_natural() => min = min.max(least.max(0) + gap),
            _ => {}
        }
        (min <= max).then(|| Bounds::new(ty, min, max, bounds.bits))
    }

    /// A constant if a dominating branch has decided the condition, and otherwise the value.
    pub fn as_assumed(&mut self, value: Value) -> Value {
        if self.facts[value.index()].refined.is_none() || self.ty(value) != Type::BOOL {
            return value;
        }
        self.refinement(value).map_or(value, |at| self.constant(Type::BOOL, self.refinements[at as usize].bounds.bits))
    }

    /// Bounds a parameter of the current block by the values that it receives.
    pub fn bound_merge(&mut self, param: Value, values: &[Value]) {
        self.facts[param.index()].bounds = self.union(values);
    }

    /// Bounds a loop's parameter, given its first values and the bounds of all `later` ones.
    pub fn bound_carried(&mut self, param: Value, first: &[Value], later: Bounds) {
        self.facts[param.index()].bounds = self.union(first).union(later);
    }

    /// Bounds a loop's counter, given its first values, unless it may wrap.
    pub fn bound_counter(&mut self, param: Value, first: &[Value], Counter { step, test, lead }: Counter) {
        let (ty, first) = (self.ty(param), self.union(first));
        let any = Bounds::any(ty);
        let moved = |bounds: Bounds, by: i128| {
            let (min, max) = (i128::from(bounds.min) + by, i128::from(bounds.max) + by);
            (min >= any.min.into() && max <= any.max.into()).then(|| Bounds::new(ty, min, max, u64::MAX))
        };
        let all = moved(first, lead.into()).and_then(|tested| {
            let ahead = if step > 0 { Bounds { min: tested.min, ..any } } else { Bounds { max: tested.max, ..any } };
            let all = first.union(moved(self.passing(ty, ahead, test)?, i128::from(step) - i128::from(lead))?);
            moved(all, lead.into()).map(|_| all)
        });
        if let Some(Bounds { min, max, .. }) = all {
            let bits = u64::MAX << (first.bits | step as u64).trailing_zeros();
            self.facts[param.index()].bounds = Bounds::new(ty, min.into(), max.into(), bits);
        }
    }

    fn union(&self, values: &[Value]) -> Bounds {
        values.iter().fold(self.bounds(values[0]), |all, &value| all.union(self.bounds(value)))
    }

    pub fn count_uses(&mut self, value: Value, uses: u32) {
        let total = &mut self.facts[value.index()].uses;
        *total = total.saturating_add(uses);
    }

    /// Whether taking the value apart would leave it to be computed anyway.
    pub(super) fn is_shared(&self, value: Value) -> bool {
        self.facts[value.index()].uses > 1
    }
}
