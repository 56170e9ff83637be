//! Induction variables: the parameters of a loop's header that each iteration only adds to.
//!
//! ```text
//! b1(v1: i32):           ; entered with v0
//!   v2: i32 = add v1, 4
//!   v3: i32 = add v2, v9
//!   jump b1(v3)
//! ```
//!
//! Here `v1` starts at `v0`, its next value is `v3`, and its steps are `4` and `v9`. A step may itself change in the
//! loop; a pass that needs it invariant checks that.

use super::{Cfg, edge, unanimous};
use crate::{Binary, Block, Function, Op, Value, Values};

/// Longer chains of additions are not followed.
const MAX_STEPS: usize = 4;

#[derive(Clone, Debug)]
pub struct Induction {
    pub param: Value,
    /// Its place among the header's parameters.
    pub position: usize,
    /// Its first value, if all the ways into the loop give the same.
    pub start: Option<Value>,
    /// Its value in the next iteration.
    pub next: Value,
    /// What is added on the way to `next`, in order. A pointer is stepped by `ptr_add`.
    pub steps: Values,
}

impl Induction {
    /// The induction variables of the loop with this header.
    pub fn all(func: &Function, cfg: &Cfg, header: Block) -> impl Iterator<Item = Self> {
        (0..func[header].params.len()).filter_map(move |position| Self::at(func, cfg, header, position))
    }

    pub fn at(func: &Function, cfg: &Cfg, header: Block, position: usize) -> Option<Self> {
        let param = func[header].params[position];
        let passed = |incoming| passed_value(func, cfg, incoming, position);
        let next = unanimous(cfg.back_edges(header).map(passed))?;
        let steps = steps_to(func, param, next).filter(|steps| !steps.is_empty())?;
        Some(Self { param, position, start: unanimous(cfg.entries(header).map(passed)), next, steps })
    }

    /// The step, if there is only one.
    pub fn step(&self) -> Option<Value> {
        (self.steps.len() == 1).then(|| self.steps[0])
    }

    /// The sum of the steps, if all are constants.
    pub fn constant_step(&self, func: &Function) -> Option<i64> {
        self.lead(func, self.next)
    }

    /// How far `value` is ahead of the variable, if it is the variable plus a constant.
    pub fn lead(&self, func: &Function, value: Value) -> Option<i64> {
        let steps = steps_to(func, self.param, value)?;
        let sum = steps.iter().try_fold(0u64, |sum, &step| Some(sum.wrapping_add(func.as_const(step)?)))?;
        Some(func.ty(value).signed(sum))
    }

    pub fn is_pointer(&self, func: &Function) -> bool {
        func[self.next].op == Op::PtrAdd
    }
}

/// An edge's argument. A preheader or a latch may only pass on what its one predecessor gave it.
fn passed_value(func: &Function, cfg: &Cfg, incoming: (Block, usize), position: usize) -> Value {
    let value = edge(func, incoming).args[position];
    let mut sources = cfg.incoming(incoming.0);
    if func[value].op == Op::Param
        && let (Some(source), None) = (sources.next(), sources.next())
        && let Some(own) = func[incoming.0].params.iter().position(|&param| param == value)
    {
        return edge(func, source).args[own];
    }
    value
}

/// The values that are added to `from`, in order, to give `to`. All additions are `add`, or all are `ptr_add`.
pub fn steps_to(func: &Function, from: Value, mut to: Value) -> Option<Values> {
    let (op, mut steps) = (func[to].op, Values::new());
    while to != from {
        if func[to].op != op || !matches!(op, Op::PtrAdd | Op::Binary(Binary::Add)) || steps.len() == MAX_STEPS {
            return None;
        }
        let (x, y) = (func[to].args[0], func[to].args[1]);
        let step;
        (to, step) = if y == from && op != Op::PtrAdd { (y, x) } else { (x, y) };
        steps.insert(0, step);
    }
    Some(steps)
}
