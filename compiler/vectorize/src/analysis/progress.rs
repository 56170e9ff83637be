//! Proves that a loop with atomics in it ends whatever other work-items do, so that it is no [wait](super::waits).
//!
//! The proof is that each way back to the loop's header passes one of these tests:
//!
//! | the loop repeats only if | example |
//! |---|---|
//! | a compare-exchange failed, though it expected the latest value seen | `do old = *p; while (old < x && atomic_cmpxchg(p, old, x) != old);` |
//! | a number drawn from an atomic counter has not passed a limit | `while ((i = atomic_inc(next)) < n) work(i);` |
//! | the loop's own counter has not passed a limit | `for (i = 0; i < n && !*found; i++) search(i);` |
//!
//! In the first, a failure means that another work-item has succeeded. A lock differs in that it expects a fixed
//! value. In the last, the counter must have some other use: a loop that only counts its polls is a wait with a
//! timeout.

use super::EdgeId;
use super::waits::{LoopView, is_poll};
use rustc_hash::FxHashSet;
use weft_ir::analysis::{Induction, split_offset, without_resizing};
use weft_ir::*;

/// How many instructions deep a condition or an operand is followed, and through how many edges into one block.
const MAX_DEPTH: u32 = 6;
const MAX_EDGES: usize = 4;

pub(super) fn always_progresses(view: LoopView<'_>) -> bool {
    let cfg = &view.graph.cfg;
    let mut prover = Prover { view, func: view.func, proven: FxHashSet::default() };
    for &block in &view.blocks()[1..] {
        let mut forward = view.edges_into(block).filter(|&(from, _)| cfg.position(from) < cfg.position(block));
        if forward.all(|edge| prover.edge_proves(edge, MAX_DEPTH)) {
            prover.proven.insert(block);
        }
    }
    view.edges_into(view.header()).all(|edge| prover.edge_proves(edge, MAX_DEPTH))
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Direction {
    Rising,
    Falling,
}

impl Direction {
    fn of(step: i64) -> Option<Self> {
        (step != 0).then_some(if step > 0 { Self::Rising } else { Self::Falling })
    }
}

struct Prover<'a> {
    view: LoopView<'a>,
    func: &'a Function,
    /// The blocks that an iteration reaches only after a test that shows progress.
    proven: FxHashSet<Block>,
}

impl Prover<'_> {
    fn edge_proves(&self, (from, index): EdgeId, depth: u32) -> bool {
        let condition = self.func[from].terminator.operand();
        self.proven.contains(&from) || condition.is_some_and(|condition| self.proves(condition, index == 0, depth))
    }

    /// Whether there is progress whenever `condition` has this `outcome`.
    fn proves(&self, condition: Value, outcome: bool, depth: u32) -> bool {
        let Some(depth) = depth.checked_sub(1) else { return false };
        let proves = |condition: Value, outcome: bool| self.proves(condition, outcome, depth);
        match (self.func[condition].op, &self.func[condition].args[..]) {
            // The outcome never happens.
            (Op::Const(bit), _) => (bit == 1) != outcome,
            (Op::Binary(Binary::Xor), &[x, one]) if self.func.as_const(one) == Some(1) => proves(x, !outcome),
            (Op::Binary(op @ (Binary::And | Binary::Or)), &[x, y]) => {
                let both_have_outcome = (op == Binary::And) == outcome;
                if both_have_outcome {
                    proves(x, outcome) || proves(y, outcome)
                } else {
                    proves(x, outcome) && proves(y, outcome)
                }
            }
            (Op::Select, &[choice, x, y]) => {
                (proves(choice, true) || proves(x, outcome)) && (proves(choice, false) || proves(y, outcome))
            }
            (Op::Param, _) => {
                self.all_arguments(condition, |edge, value| self.edge_proves(edge, depth) || proves(value, outcome))
            }
            (Op::Compare(compare @ (Compare::Eq | Compare::Ne)), &[x, y]) => {
                let is_unfinished = |x: Value, y: Value| self.counts(x).is_some() && self.is_limit(y);
                let shows_progress = |x: Value, y: Value| self.is_retry(x, y) || is_unfinished(x, y);
                (compare == Compare::Ne) == outcome && (shows_progress(x, y) || shows_progress(y, x))
            }
            (Op::Compare(compare), &[x, y]) if !compare.is_float() => {
                let (low, high) = if outcome { (x, y) } else { (y, x) };
                let direction = |value: Value| self.counts(value).or_else(|| self.draws(value, MAX_DEPTH));
                (direction(low) == Some(Direction::Rising) && self.is_limit(high))
                    || (direction(high) == Some(Direction::Falling) && self.is_limit(low))
            }
            _ => false,
        }
    }

    /// Whether `test` holds for all that `param` is given from within the loop.
    fn all_arguments(&self, param: Value, test: impl Fn(EdgeId, Value) -> bool) -> bool {
        (1..=MAX_EDGES).contains(&self.view.arguments(param).take(MAX_EDGES + 1).count())
            && self.view.arguments(param).all(|(edge, value)| test(edge, value))
    }

    /// `value` without bit casts, and without block parameters that only pass it on.
    fn origin(&self, mut value: Value) -> Value {
        loop {
            let is_passed_on = self.func[value].op == Op::Param && self.view.home(value) != Some(self.view.header());
            let mut arguments = self.view.arguments(value);
            value = match self.func[value].op {
                Op::Convert(Convert::Bitcast) => self.func[value].args[0],
                _ if is_passed_on && let (Some((_, only)), None) = (arguments.next(), arguments.next()) => only,
                _ => return value,
            };
        }
    }

    /// Whether `found` is the result of a compare-exchange that expected `expected`, the latest value seen.
    fn is_retry(&self, found: Value, expected: Value) -> bool {
        let exchange = self.origin(found);
        self.view.home(exchange).is_some()
            && self.expects(exchange, expected)
            && self.is_latest(expected, exchange, MAX_DEPTH)
    }

    fn expects(&self, exchange: Value, expected: Value) -> bool {
        matches!(self.func[exchange].op, Op::Atomic(Atomic::CompareExchange, ..))
            && self.origin(self.func[exchange].args[1]) == self.origin(expected)
    }

    /// Whether `value` was read from the address of `exchange` during or since its last failure.
    fn is_latest(&self, value: Value, exchange: Value, depth: u32) -> bool {
        let value = self.origin(value);
        let is_latest = |value: Value| depth > 0 && self.is_latest(value, exchange, depth - 1);
        match (self.func[value].op, &self.func[value].args[..]) {
            _ if self.view.home(value).is_none() => false,
            (Op::Load(_) | Op::Atomic(..), &[address, ..]) => address == self.func[exchange].args[0],
            (Op::Param, _) => self.all_arguments(value, |_, argument| is_latest(argument)),
            // C11's compare-exchange keeps the expected value if it succeeds, and only a failure matters here.
            (Op::Select, &[condition, x, y]) => match self.outcome_on_failure(condition, exchange) {
                Some(outcome) => is_latest(if outcome { x } else { y }),
                None => is_latest(x) && is_latest(y),
            },
            _ => false,
        }
    }

    /// If `condition` tests whether `exchange` has failed, what it gives when that is so.
    fn outcome_on_failure(&self, condition: Value, exchange: Value) -> Option<bool> {
        let (Op::Compare(compare @ (Compare::Eq | Compare::Ne)), &[x, y]) =
            (self.func[condition].op, &self.func[condition].args[..])
        else {
            return None;
        };
        let tests = |found: Value, expected: Value| self.origin(found) == exchange && self.expects(exchange, expected);
        (tests(x, y) || tests(y, x)).then_some(compare == Compare::Ne)
    }

    /// Whether a loop can be expected to come to an end at `value`. A plain load counts, as in `j < starts[row + 1]`.
    fn is_limit(&self, value: Value) -> bool {
        let Inst { op, ref args, .. } = self.func[value];
        match op {
            _ if self.view.home(value).is_none() => true,
            Op::Convert(_) => self.is_limit(args[0]),
            _ => op.effect() == Effect::Reads && !is_poll(op),
        }
    }

    /// `value` without what leaves its direction as it is: conversions, and adding a constant.
    fn core(&self, value: Value) -> Value {
        let inner = without_resizing(self.func, self.origin(split_offset(self.func, value).0));
        if inner == value { value } else { self.core(inner) }
    }

    /// The direction of `value`, if it is an induction variable that serves more than its own tests.
    fn counts(&self, value: Value) -> Option<Direction> {
        let value = self.core(value);
        let mut inductions = Induction::all(self.func, &self.view.graph.cfg, self.view.header());
        let induction = inductions.find(|induction| [induction.param, induction.next].contains(&value))?;
        let Induction { param, next, ref steps, .. } = induction;
        let serves = |inst: Value| {
            let Inst { op, ref args, .. } = self.func[inst];
            inst != next && !matches!(op, Op::Compare(_)) && args.iter().any(|&arg| arg == param || arg == next)
        };
        if steps.iter().any(|&step| self.view.home(step).is_some()) || !self.view.insts().any(serves) {
            return None;
        }
        induction.constant_step(self.func).map_or(Some(Direction::Rising), Direction::of)
    }

    /// The direction of `value`, if each iteration draws it from an atomic counter that it never winds back.
    fn draws(&self, value: Value, depth: u32) -> Option<Direction> {
        let value = self.core(value);
        let Inst { op, ref args, .. } = self.func[value];
        self.view.home(value).filter(|_| depth > 0)?;
        match op {
            Op::Atomic(Atomic::Update(Binary::Add), ..) => {
                let is_rival = |inst: Value| {
                    inst != value && matches!(self.func[inst].op, Op::Atomic(..)) && self.func[inst].args[0] == args[0]
                };
                Direction::of(self.func.as_signed(args[1])?).filter(|_| !self.view.insts().any(is_rival))
            }
            Op::Binary(Binary::Mul | Binary::Shl) if self.func.as_signed(args[1])? > 0 => {
                self.draws(args[0], depth - 1)
            }
            Op::Param => [Direction::Rising, Direction::Falling].into_iter().find(|&direction| {
                self.all_arguments(value, |_, argument| self.draws(argument, depth - 1) == Some(direction))
            }),
            _ => None,
        }
    }
}
