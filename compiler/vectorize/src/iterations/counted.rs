//! Loops whose iterations can be counted before they start.
//!
//! Such a loop has one way out, which every iteration comes to. Its test compares an invariant limit with a value that
//! moves toward it by a constant step. The count may fall short, as when the value could wrap before it reaches the
//! limit, since the original loop stays behind to run whatever is left.

use super::footprint::is_modest;
use super::nest::{Iteration, Nest};
use std::ops::RangeInclusive;
use weft_ir::analysis::Affine;
use weft_ir::*;

pub struct Counted {
    /// The block that tests, and its edge out of the loop.
    pub exit: (Block, usize),
    /// Whether the test comes after all of an iteration's work, and the loop's results are what it would hand to the
    /// next iteration. Then the iteration in which the test fails can run in a lane too.
    pub tests_last: bool,
    /// The loop goes on while `moving` is below `limit`, or above it if the step is negative.
    moving: Value,
    limit: Value,
    step: i64,
    test: Test,
    /// How `moving` is extended from 32 bits, if it is.
    extension: Option<Convert>,
}

#[derive(Clone, Copy)]
enum Test {
    Differs,
    Ordered { signed: bool, inclusive: bool },
}

impl Counted {
    pub fn of(func: &Function, nest: &Nest) -> Result<Self, &'static str> {
        let &[exit] = &nest.exits[..] else { return Err("it has more than one way out") };
        Self::with_exit(func, nest, exit).ok_or("its iterations cannot be counted")
    }

    fn with_exit(func: &Function, nest: &Nest, exit: (Block, usize)) -> Option<Self> {
        let Terminator::Branch(condition, edges) = &func[exit.0].terminator else { return None };
        let is_last = nest.into_latch == Some((exit.0, 1 - exit.1));
        let (Op::Compare(compare), &[x, y]) = (func[*condition].op, &func[*condition].args[..]) else { return None };
        if !(is_last || exit.0 == nest.header) || compare.is_float() {
            return None;
        }
        let stays_if_true = exit.1 == 1;
        let (low, high) = if stays_if_true { (x, y) } else { (y, x) };
        let test = match compare {
            Compare::Eq | Compare::Ne => ((compare == Compare::Ne) == stays_if_true).then_some(Test::Differs)?,
            _ => Test::Ordered {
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
        let approaches = match test {
            Test::Differs => step != 0 && extension.is_none(),
            Test::Ordered { .. } if moving == low => step > 0,
            Test::Ordered { .. } => step < 0 && extension.is_none(),
        };
        let is_handed_on = |result: &Value| !nest.defines(*result) || edges[1 - exit.1].args.contains(result);
        let tests_last = is_last && edges[exit.1].args.iter().all(is_handed_on);
        (approaches && nest.is_invariant(limit)).then_some(Self {
            exit,
            tests_last,
            moving,
            limit,
            step,
            test,
            extension,
        })
    }

    /// An `i64`: how many iterations, from `first` on, are sure to do all of their work.
    pub fn whole_iterations(&self, b: &mut Builder<'_>, first: &mut Iteration<'_>) -> Value {
        let start = first.value(b, self.moving);
        let mut limit = first.value(b, self.limit);
        let rises = self.step > 0;
        if let Test::Ordered { signed, inclusive } = self.test {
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
        let passed_tests = b.binary_imm(Binary::UDiv, rounded_up, step);
        b.binary_imm(Binary::Add, passed_tests, self.tests_last.into())
    }

    /// The most times that the test can let the loop go on. `range` bounds a sum in the first iteration.
    pub fn most_passed_tests(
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
        let Test::Ordered { signed, inclusive } = self.test else { return meets_the_limit.then_some(*distance.end()) };
        // A counter that can step over its limit, or start beyond it, must be far from wrapping.
        let is_clear = |limit: RangeInclusive<i64>| signed || (direction > 0 && *limit.start() >= 0);
        let cannot_wrap = meets_the_limit || range(Nest::sum(func, self.limit), ty).is_some_and(is_clear);
        cannot_wrap.then(|| ((distance.end() + i64::from(inclusive)).max(0) as u64).div_ceil(step as u64) as i64)
    }

    pub fn constant_trips(&self, scratch: &mut Function, nest: &Nest) -> Option<u64> {
        let mut first = Iteration::with(scratch, nest, &nest.starts);
        let count = self.whole_iterations(&mut Builder::new(scratch, nest.preheader), &mut first);
        scratch.as_const(count)
    }
}
