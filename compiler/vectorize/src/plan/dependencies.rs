//! The part of the [cost model](super::cost) that is the same for all tiles: chains of dependent instructions, and how
//! long values live.
//!
//! Each loop, without its inner loops, is a *nest level*, and so is the code outside all loops. For
//!
//! ```c
//! for (...) sum += a[i] * b[i];
//! ```
//!
//! the *critical path* of the loop is a load, a multiplication and an addition. Its *recurrence* is the addition alone:
//! the part that the next iteration must wait for.

use crate::analysis::Body;
use weft_ir::*;

#[derive(Clone, Default)]
pub struct Level {
    /// It is a loop that rarely runs.
    pub is_cold: bool,
    /// In cycles.
    pub critical_path: f32,
    pub recurrence: f32,
    /// In order of time.
    pub events: Vec<Event>,
}

/// The start or the end of a value's life. At one time, ends sort first, since a result can take an operand's register.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Event {
    time: usize,
    pub is_start: bool,
    pub value: Value,
}

/// The index of a block's level. The code outside loops comes first.
pub fn level_of(body: &Body, block: Block) -> usize {
    body.flow.loops.innermost(block).map_or(0, |id| id.index() + 1)
}

pub fn levels(body: &Body, latencies: &Latencies) -> Vec<Level> {
    let headers = body.flow.loops.loops.values().map(|data| &body.func[data.header]);
    let of_loops = headers.map(|header| Level { is_cold: header.hint == Hint::Cold, ..Level::default() });
    let levels = [Level::default()].into_iter().chain(of_loops).collect();
    let mut walk = Walk { body, levels, timings: SecondaryMap::new(), time: 0 };
    let warm = body.flow.order.iter().filter(|&&block| body.func[block].hint != Hint::Cold);
    warm.for_each(|&block| walk.block(block, latencies));
    walk.finish()
}

/// What is known of one value.
#[derive(Clone, Copy, Default)]
struct Timing {
    level: usize,
    /// The cycles from the start of its level until it is ready.
    ready: f32,
    /// The same from the parameters of its loop's header, if it depends on them.
    carried: Option<f32>,
    /// As times, which count instructions.
    defined: usize,
    last_used: usize,
}

struct Walk<'a> {
    body: &'a Body,
    levels: Vec<Level>,
    timings: SecondaryMap<Value, Option<Timing>>,
    time: usize,
}

impl Walk<'_> {
    fn block(&mut self, block: Block, latencies: &Latencies) {
        let Body { func, flow, .. } = self.body;
        let level = level_of(self.body, block);
        let carried = flow.loops.headed_by(block).map(|_| 0.0);
        for &param in &func[block].params {
            let fresh = Timing { level, ready: 0.0, carried, defined: self.time, last_used: self.time };
            self.timings[param].get_or_insert(fresh).defined = self.time;
        }
        for &inst in &func[block].insts {
            let operands = self.read(level, func[inst].args.iter().copied());
            let latency = latency(func[inst].op, latencies);
            let carried = operands.carried.map(|cycles| cycles + latency);
            self.timings[inst] = Some(Timing { ready: operands.ready + latency, carried, ..operands });
        }
        let passed = self.read(level, func[block].terminator.uses());
        for edge in func[block].terminator.edges().iter().filter(|edge| level_of(self.body, edge.to) == level) {
            if flow.loops.headed_by(edge.to).is_some() {
                self.levels[level].recurrence = passed.carried.unwrap_or(0.0);
                continue;
            }
            for (&param, &arg) in func[edge.to].params.iter().zip(&edge.args) {
                self.timings[param] = self.timings[arg].filter(|timing| timing.level == level).or(self.timings[param]);
            }
        }
    }

    /// Takes a step in time to use `values`, and returns when all of them are ready.
    fn read(&mut self, level: usize, values: impl Iterator<Item = Value>) -> Timing {
        self.time += 1;
        let mut all = Timing { level, defined: self.time, last_used: self.time, ..Timing::default() };
        for value in values {
            match &mut self.timings[value] {
                Some(timing) if timing.level == level => {
                    timing.last_used = self.time;
                    all.ready = all.ready.max(timing.ready);
                    all.carried = [all.carried, timing.carried].into_iter().flatten().reduce(f32::max);
                }
                // A value from another level holds a register throughout this one.
                Some(_) => self.levels[level].events.push(Event { time: 0, is_start: true, value }),
                None => {}
            }
        }
        all
    }

    fn finish(mut self) -> Vec<Level> {
        for (value, timing) in self.timings.iter().filter_map(|(value, timing)| Some((value, (*timing)?))) {
            let level = &mut self.levels[timing.level];
            level.critical_path = level.critical_path.max(timing.ready);
            if timing.last_used > timing.defined {
                level.events.push(Event { time: timing.defined, is_start: true, value });
                level.events.push(Event { time: timing.last_used, is_start: false, value });
            }
        }
        for level in &mut self.levels {
            level.events.sort_unstable();
            level.events.dedup();
        }
        self.levels
    }
}

fn latency(op: Op, latencies: &Latencies) -> f32 {
    use Binary::*;
    match op {
        Op::Query(_) | Op::Global(_) | Op::Argument(_) | Op::Convert(Convert::Bitcast) => 0.0,
        Op::Binary(FDiv | SDiv | UDiv | SRem | URem) | Op::Unary(Unary::Sqrt) => latencies.division,
        Op::Fma => latencies.fused_multiply_add,
        Op::Convert(Convert::SToF | Convert::UToF | Convert::FToSOrMin | Convert::FToUOrMax) => latencies.conversion,
        Op::Convert(Convert::FToS | Convert::FToU) => latencies.saturating_conversion,
        Op::Binary(FAdd | FSub | FMul | Mul) | Op::Compare(_) => latencies.arithmetic,
        Op::Load(_) | Op::Gather(..) => latencies.load,
        _ => latencies.simple,
    }
}
