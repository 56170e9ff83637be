//! Loops whose iterations can be counted before they start.
//!
//! Each test that can end such a loop compares an invariant limit with a value that moves toward it by a constant step,
//! as in `i < end && i < n`. The count may fall short, as when a value could wrap before it reaches its limit, since the
//! original loop stays behind to run whatever is left.

use super::footprint::is_modest;
use super::nest::{Iteration, Nest};
use std::ops::RangeInclusive;
use weft_ir::analysis::Affine;
use weft_ir::*;

const MAX_TESTS: usize = 6;

pub struct Counted {
    /// Whether there is one way out, which comes after all of an iteration's work, and the loop's results are what it
    /// would hand to the next iteration. Then the iteration in which a test fails can run in a lane too.
    pub tests_last: bool,
    pub tests: Vec<Test>,
}

/// The loop goes on while `moving` is below `limit`, or above it if the step is negative.
pub struct Test {
    /// The block that branches on it.
    pub block: Block,
    moving: Value,
    limit: Value,
    step: i64,
    kind: Kind,
    /// How `moving` is extended from 32 bits, if it is.
    extension: Option<Convert>,
}

#[derive(Clone, Copy)]
enum Kind {
    Differs,
    Ordered { signed: bool, inclusive: bool },
}

impl Counted {
    pub fn of(func: &Function, nest: &Nest) -> Result<Self, &'static str> {
        Self::tests(func, nest).map(|tests| Self { tests_last: tests_last(func, nest), tests }).ok_or(
            match nest.exits[..] {
                [] | [_] => "its iterations cannot be counted",
                _ => "one of its ways out depends on more than a counter",
            },
        )
    }

    fn tests(func: &Function, nest: &Nest) -> Option<Vec<Test>> {
        let mut tests = Vec::new();
        for &(block, exit) in &nest.exits {
            let Terminator::Branch(condition, _) = func[block].terminator else { return None };
            let mut pending = vec![(condition, exit == 1)];
            while let Some((condition, stays_if_true)) = pending.pop() {
                let joiner = if stays_if_true { Binary::And } else { Binary::Or };
                match (func[condition].op, &func[condition].args[..]) {
                    _ if tests.len() + pending.len() >= MAX_TESTS => return None,
                    (Op::Binary(op), &[x, y]) if op == joiner => {
                        pending.extend([x, y].map(|part| (part, stays_if_true)))
                    }
                    (Op::Binary(Binary::Xor), &[x, y]) if func.as_const(y) == Some(1) => {
                        pending.push((x, !stays_if_true))
                    }
                    _ => tests.push(Test::of(func, nest, block, condition, stays_if_true)?),
                }
            }
        }
        Some(tests).filter(|tests| !tests.is_empty())
    }

    /// An `i64`: how many iterations, from `first` on, are sure to do all of their work.
    pub fn whole_iterations(&self, b: &mut Builder<'_>, first: &mut Iteration<'_>) -> Value {
        let passes: Values = self.tests.iter().map(|test| test.passes(b, first)).collect();
        let fewest = passes[1..].iter().fold(passes[0], |fewest, &own| b.binary(Binary::UMin, fewest, own));
        b.binary_imm(Binary::Add, fewest, self.tests_last.into())
    }

    pub fn constant_trips(&self, scratch: &mut Function, nest: &Nest) -> Option<u64> {
        let mut first = Iteration::with(scratch, nest, &nest.starts);
        let count = self.whole_iterations(&mut Builder::new(scratch, nest.preheader), &mut first);
        scratch.as_const(count)
    }
}

fn tests_last(func: &Function, nest: &Nest) -> bool {
    let &[(block, exit)] = &nest.exits[..] else { return false };
    let edges = func[block].terminator.edges();
    let is_handed_on = |result: &Value| !nest.defines(*result) || edges[1 - exit].args.contains(result);
    nest.into_latch == Some((block, 1 - exit)) && edges[exit].args.iter().all(is_handed_on)
}

impl Test {
    fn of(func: &Function, nest: &Nest, block: Block, condition: Value, stays_if_true: bool) -> Option<Self> {
        let (Op::Compare(compare), &[x, y]) = (func[condition].op, &func[condition].args[..]) else { return None };
        let (low, high) = if stays_if_true { (x, y) } else { (y, x) };
        let kind = match compare {
            _ if compare.is_float() => return None,
            Compare::Eq | Compare::Ne => ((compare == Compare::Ne) == stays_if_true).then_some(Kind::Differs)?,
            _ => Kind::Ordered {
                signed: matches!(compare, Compare::SLt | Compare::SLe),
                inclusive: matches!(compare, Compare::SLe | Compare::ULe) == stays_if_true,
            },
        };
        let (moving, limit) = if nest.is_invariant(high) { (low, high) } else { (high, low) };
        let extension = match func[moving].op {
            Op::Convert(extension @ (Convert::SExt | Convert::ZExt)) => Some(extension),
            _ => None,
        };
        let unextended = extension.map_or(moving, |_| func[moving].args[0]);
        let step = nest.growth(func, &Nest::sum(func, unextended), func.ty(unextended))?;
        let approaches = match kind {
            Kind::Differs => step != 0 && extension.is_none(),
            Kind::Ordered { .. } if moving == low => step > 0,
            Kind::Ordered { .. } => step < 0 && extension.is_none(),
        };
        (approaches && nest.is_invariant(limit)).then_some(Self { block, moving, limit, step, kind, extension })
    }

    /// An `i64`: in how many iterations in a row, from `first` on, it is sure to pass.
    fn passes(&self, b: &mut Builder<'_>, first: &mut Iteration<'_>) -> Value {
        let start = first.value(b, self.moving);
        let mut limit = first.value(b, self.limit);
        let rises = self.step > 0;
        if let Kind::Ordered { signed, inclusive } = self.kind {
            let (min, max) = if signed { (Binary::SMin, Binary::SMax) } else { (Binary::UMin, Binary::UMax) };
            let further = if rises { max } else { min };
            if inclusive {
                // At the end of the type's range the limit stays where it is.
                let beyond = b.binary_imm(Binary::Add, limit, self.step.signum());
                limit = b.binary(further, limit, beyond);
            }
            if let Some(extension) = self.extension {
                let (_, before_wrapping) = Type::I32.range(extension == Convert::SExt);
                limit = b.binary_imm(min, limit, before_wrapping as i64);
            }
            limit = b.binary(further, limit, start);
        }
        let distance = if rises { b.binary(Binary::Sub, limit, start) } else { b.binary(Binary::Sub, start, limit) };
        let distance = b.resize(distance, Scalar::I64, false);
        let step = self.step.unsigned_abs() as i64;
        // If this wraps, the count only falls short.
        let rounded_up = b.binary_imm(Binary::Add, distance, step.wrapping_sub(1));
        b.binary_imm(Binary::UDiv, rounded_up, step)
    }

    /// The most times that it can let the loop go on. `range` bounds a sum in the first iteration.
    pub fn most_passes(
        &self,
        func: &Function,
        range: impl Fn(Affine, Type) -> Option<RangeInclusive<i64>>,
    ) -> Option<i64> {
        let (ty, direction, step) = (func.ty(self.limit), self.step.signum(), self.step.wrapping_abs());
        if !is_modest(step) {
            return None;
        }
        let mut distance = Affine::default();
        Nest::add_to(&mut distance, func, self.limit, direction, ty);
        Nest::add_to(&mut distance, func, self.moving, -direction, ty);
        let distance = range(distance, ty)?;
        let meets_the_limit = step == 1 && *distance.start() >= 0;
        let Kind::Ordered { signed, inclusive } = self.kind else { return meets_the_limit.then_some(*distance.end()) };
        // A counter that can pass its limit, or start beyond it, must be far from wrapping: an unsigned `i >= 0` never fails.
        let is_clear = |limit: RangeInclusive<i64>| match direction > 0 {
            _ if signed => true,
            true => *limit.start() >= 0,
            false => meets_the_limit && *limit.start() > 0,
        };
        let cannot_wrap =
            (meets_the_limit && !inclusive) || range(Nest::sum(func, self.limit), ty).is_some_and(is_clear);
        cannot_wrap.then(|| ((distance.end() + i64::from(inclusive)).max(0) as u64).div_ceil(step as u64) as i64)
    }
}
