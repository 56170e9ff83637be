//! Values that must be updated one iteration after another, such as a sum of floats or a random generator's state.
//!
//! The *inputs* of the updates are computed in lanes. Then the *steps* are taken in scalar code, once for each lane:
//!
//! ```text
//! sum += x[i] * x[i];     =>     squares = x[i + lane] * x[i + lane];
//!                                sum += squares[0]; sum += squares[1]; ...
//! ```
//!
//! Memory that iterations may share counts as such a value, and its loads and stores as steps. So in `bins[f(x[i])]++`, only
//! the increments are scalar.

use super::dataflow::{Dataflow, set_of};
use super::nest::{Iteration, Nest};
use super::of_lane;
use rustc_hash::FxHashMap;
use weft_ir::*;
use weft_opt::Duplicate;

/// Each is copied for every lane.
const MAX_STEPS: usize = 32;

#[derive(Default)]
pub struct Serial {
    /// Among the header's parameters.
    pub positions: Vec<usize>,
    /// The instructions that compute the next values from the present ones, in order.
    steps: Vec<Value>,
}

impl Serial {
    /// `accesses` are the loads and stores that must keep their order. Gives nothing unless the steps are few, and every
    /// iteration takes them all.
    pub fn of(flow: &Dataflow<'_>, positions: &[usize], accesses: &[Value]) -> Option<Self> {
        let Dataflow { func, nest, .. } = *flow;
        let params = positions.iter().map(|&position| flow.param(position));
        let needed = set_of(flow.sources_of(flow.next_values(positions).chain(accesses.iter().copied())));
        let links = flow.dependents(params.chain(accesses.iter().copied())).split_off(positions.len());
        let links: Vec<Value> = links.into_iter().filter(|&link| needed.contains(link)).collect();
        let is_step = |link: &Value| func[*link].op.effect() == Effect::Pure || accesses.contains(link);
        if links.len() > MAX_STEPS || !links.iter().all(is_step) {
            return None;
        }
        let (unavoidable, is_link) = (nest.unavoidable_blocks(func), set_of(links.iter().copied()));
        let steps = nest.insts(func).filter(|&(block, inst)| is_link.contains(inst) && unavoidable.contains(block));
        let steps: Vec<Value> = steps.map(|(_, inst)| inst).collect();
        (steps.len() == links.len()).then(|| Self { positions: positions.into(), steps })
    }

    /// Whether the loop has no use for these values other than to update them.
    pub fn is_unread(flow: &Dataflow<'_>, positions: &[usize], accesses: &[Value]) -> bool {
        let is_step = |link: &Value| flow.func[*link].op.effect() == Effect::Pure || accesses.contains(link);
        let params = positions.iter().map(|&position| flow.param(position));
        flow.dependents_in_any_case(params.chain(accesses.iter().copied())).is_some_and(|chain| {
            chain.iter().all(is_step) && flow.fed_by(&chain).iter().all(|fed| positions.contains(fed))
        })
    }

    /// What the steps take from the rest of the iteration.
    pub fn inputs(&self, flow: &Dataflow<'_>) -> Vec<Value> {
        let Dataflow { func, nest, .. } = *flow;
        let own = set_of(flow.cycle(&self.positions));
        let operands = self.steps.iter().flat_map(|&step| func[step].args.iter().copied());
        let results = flow.next_values(&self.positions);
        operands.chain(results).filter(|&value| !own.contains(value) && !nest.is_invariant(value)).collect()
    }

    /// Updates `carried` as the iteration in one lane does. `copy` has computed the inputs.
    pub fn take_steps(&self, b: &mut Builder<'_>, nest: &Nest, copy: &Duplicate, carried: &mut [Value], lane: u16) {
        let params = &b.func[nest.header].params;
        let mut own: FxHashMap<Value, Value> =
            self.positions.iter().map(|&position| (params[position], carried[position])).collect();
        let mut invariants = Iteration::with(b.func, nest, &nest.starts);
        let mut operand = |b: &mut Builder<'_>, own: &mut FxHashMap<Value, Value>, value: Value| {
            *own.entry(value).or_insert_with(|| match nest.is_invariant(value) {
                true => invariants.value(b, value),
                false => {
                    let lane = b.int(Type::I32, lane.into());
                    of_lane(b, copy.value(value), lane)
                }
            })
        };
        for &step in &self.steps {
            let Inst { op, ty, args, location } = b.func[step].clone();
            let args: Values = args.into_iter().map(|arg| operand(b, &mut own, arg)).collect();
            b.location = location;
            own.insert(step, b.inst(op, ty, &args));
        }
        for &position in &self.positions {
            let next = nest.next(b.func, position);
            carried[position] = operand(b, &mut own, next);
        }
    }
}
