//! Counts a loop's iterations by running the few instructions that its test depends on.

use crate::flow::Flow;
use smallvec::SmallVec;
use weft_ir::analysis::{Loop, edge, unanimous};
use weft_ir::*;

const MAX_STEPS: usize = 24;

#[derive(Clone, Copy)]
pub struct TripCount {
    /// A block that every iteration runs before the next, and its edge out of the loop.
    pub exit: (Block, usize),
    /// That edge is taken the `count`th time that the block runs, unless the loop ends earlier by another.
    pub count: usize,
}

pub fn trip_count(func: &Function, flow: &Flow, id: Loop, limit: usize) -> Option<TripCount> {
    flow.tests(func, id).find_map(|(condition, exit)| {
        let mut slice = Slice { func, flow, id, steps: SmallVec::new(), carried: SmallVec::new() };
        let condition = slice.add(condition, MAX_STEPS)?;
        let mut updates = SmallVec::<[(usize, usize); 2]>::new();
        while let Some((param, next)) = slice.carried.pop() {
            updates.push((param, slice.add(next, MAX_STEPS)?));
        }
        for count in 1..=limit {
            slice.run()?;
            if (slice.steps[condition].bits == 1) == (exit.1 == 0) {
                return Some(TripCount { exit, count });
            }
            let next: SmallVec<[u64; 2]> = updates.iter().map(|&(_, next)| slice.steps[next].bits).collect();
            updates.iter().zip(next).for_each(|(&(param, _), bits)| slice.steps[param].bits = bits);
        }
        None
    })
}

/// The header of each loop that has one exit and a constant trip count of at most `limit`, and how often it runs.
pub fn trip_counts(func: &Function, limit: usize) -> Vec<(Block, usize)> {
    let Some(flow) = Flow::of_loops(func) else { return Vec::new() };
    let simple = flow.loops.loops.iter().filter(|&(id, _)| flow.exits(func, id).count() == 1);
    simple.filter_map(|(id, data)| Some((data.header, trip_count(func, &flow, id, limit)?.count))).collect()
}

struct Step {
    value: Value,
    /// Earlier steps. A constant or a parameter has none.
    operands: SmallVec<[usize; 3]>,
    bits: u64,
}

struct Slice<'a> {
    func: &'a Function,
    flow: &'a Flow,
    id: Loop,
    steps: SmallVec<[Step; 8]>,
    /// Parameters, each with what the next iteration gives it, that is not among the steps yet.
    carried: SmallVec<[(usize, Value); 2]>,
}

impl Slice<'_> {
    fn add(&mut self, value: Value, depth: usize) -> Option<usize> {
        if let Some(known) = self.steps.iter().position(|step| step.value == value) {
            return Some(known);
        }
        let Self { func, flow, id, .. } = *self;
        let depth = depth.checked_sub(1).filter(|_| self.steps.len() < MAX_STEPS && !func.ty(value).is_vector())?;
        let mut step = Step { value, operands: SmallVec::new(), bits: 0 };
        match func[value].op {
            Op::Const(bits) => step.bits = bits,
            Op::Param => {
                let position = func[flow.loops[id].header].params.iter().position(|&param| param == value)?;
                let arg = |incoming| edge(func, incoming).args[position];
                step.bits = func.as_const(unanimous(flow.entries(id).map(arg))?)?;
                self.carried.push((self.steps.len(), unanimous(flow.back_edges(id).map(arg))?));
            }
            Op::Unary(_) | Op::Binary(_) | Op::Compare(_) | Op::Select | Op::Convert(_) => {
                step.operands = func[value].args.iter().map(|&arg| self.add(arg, depth)).collect::<Option<_>>()?;
            }
            _ => return None,
        }
        self.steps.push(step);
        Some(self.steps.len() - 1)
    }

    fn run(&mut self) -> Option<()> {
        for index in 0..self.steps.len() {
            let Step { value, ref operands, .. } = self.steps[index];
            if let Inst { op, ty, ref args, .. } = self.func[value]
                && let Some(&first) = args.first()
            {
                let bits: SmallVec<[u64; 3]> = operands.iter().map(|&operand| self.steps[operand].bits).collect();
                self.steps[index].bits = eval::fold(op, ty, self.func.ty(first), &bits)?;
            }
        }
        Some(())
    }
}
