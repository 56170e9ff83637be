//! Values that one iteration hands to the next, and that the rest of the loop reads.
//!
//! Each lane must start with the value that its iteration would have been given, so that must be found first:
//!
//! | kind | example | lane `k` gets |
//! |---|---|---|
//! | delay | `d[i] = x[i] - last; last = x[i]` | what lane `k - 1` computes |
//! | scan | `offset[i] = sum; sum += size[i]`, on integers | the total of the lanes before it |
//! | [serial](super::serial) | `seed = seed * a + c; y[i] = f(seed)` | the result of `k` scalar steps |
//!
//! To get at their inputs, a round first runs a *probe*: a copy of the body without its stores, up to where the inputs are
//! known. A scan's probe starts from a sum of zero, and so ends with what its iteration adds, whatever branches lie
//! between. The real iteration then reuses what the probe has computed. One value may need another, so there may be
//! several probes in turn.
//!
//! **Precondition.** In a probe, the values that are still to be found are wrong, and so is a load of what the same
//! iteration has stored. No input, and no branch on the way to one, may depend on these. The snapshot
//! `iterations_ahead.cl` shows that, and the text case `loops/carried_and_read.cl` checks the values.

use super::combiner::Combiner;
use super::dataflow::{Dataflow, set_of};
use super::nest::Nest;
use super::of_lane;
use super::serial::Serial;
use weft_ir::*;
use weft_opt::Duplicate;

pub struct Lookahead {
    kind: Kind,
    /// Where its probe stops. Every iteration comes there.
    pub last_block: Block,
    /// What the probe gets right, and computes in every iteration.
    pub results: Vec<Value>,
}

enum Kind {
    Delay(usize),
    Scan(usize, Combiner),
    Serial(Serial),
}

/// The header's parameters that are still to be found, and the loads that a probe would get wrong.
pub struct Unknown<'a> {
    pub positions: &'a [usize],
    pub rereads: &'a [Value],
}

impl Lookahead {
    /// The delay or the scan at `position`, if it is one that can be found now.
    pub fn in_parallel(flow: &Dataflow<'_>, position: usize, unknown: &Unknown<'_>) -> Option<Self> {
        let next = flow.nest.next(flow.func, position);
        let cycle = flow.cycle(&[position]);
        let kind = if cycle.contains(&next) {
            Kind::Scan(position, Combiner::of(flow, position, &cycle)?)
        } else {
            // Only the last lane matters of one that nothing reads.
            (!Serial::is_unread(flow, &[position], &[])).then_some(Kind::Delay(position))?
        };
        Self::new(flow, kind, &[next], unknown)
    }

    /// The serial value at `position`, with the unknown ones that it needs, if the loop reads them.
    pub fn step_by_step(flow: &Dataflow<'_>, position: usize, unknown: &Unknown<'_>) -> Option<Self> {
        let mut group = vec![position];
        loop {
            let needed = set_of(flow.sources_of(flow.next_values(&group)));
            let is_missing = |other: &&usize| needed.contains(flow.param(**other)) && !group.contains(other);
            let Some(&missing) = unknown.positions.iter().find(is_missing) else { break };
            group.push(missing);
        }
        let serial = Serial::of(flow, &group, &[]).filter(|_| !Serial::is_unread(flow, &group, &[]))?;
        let inputs = serial.inputs(flow);
        Self::new(flow, Kind::Serial(serial), &inputs, unknown)
    }

    /// Gives nothing unless a probe can compute what is `wanted`.
    fn new(flow: &Dataflow<'_>, kind: Kind, wanted: &[Value], unknown: &Unknown<'_>) -> Option<Self> {
        let Dataflow { func, nest, .. } = *flow;
        let wrong_given = |positions: &mut dyn Iterator<Item = &usize>| {
            let params = positions.map(|&position| flow.param(position));
            set_of(flow.dependents(params.chain(unknown.rereads.iter().copied())))
        };
        let wrong = wrong_given(&mut unknown.positions.iter());
        let unusable = wrong_given(&mut unknown.positions.iter().filter(|other| !kind.positions().contains(other)));
        let values = |block: Block| func[block].params.iter().chain(&func[block].insts).copied();

        let defining = nest.blocks.iter().rposition(|&block| values(block).any(|value| wanted.contains(&value)));
        let unavoidable = nest.unavoidable_blocks(func);
        let length = (defining.unwrap_or(0)..nest.blocks.len()).find(|&at| unavoidable.contains(nest.blocks[at]))?;
        let mut conditions = nest.blocks[..length].iter().filter_map(|&block| func[block].terminator.operand());
        if conditions.any(|condition| wrong.contains(condition)) || wanted.iter().any(|&value| unusable.contains(value))
        {
            return None;
        }
        let passed = nest.blocks[..=length].iter().filter(|&&block| unavoidable.contains(block));
        let is_result = |&value: &Value| !wrong.contains(value) && func[value].op.effect() < Effect::Writes;
        let results = passed.flat_map(|&block| values(block)).filter(is_result).collect();
        Some(Self { kind, last_block: nest.blocks[length], results })
    }

    /// Those of the header's parameters that it finds.
    pub fn positions(&self) -> &[usize] {
        self.kind.positions()
    }

    pub fn is_serial(&self) -> bool {
        matches!(self.kind, Kind::Serial(_))
    }

    pub fn scan(&self) -> Option<(usize, Combiner)> {
        if let Kind::Scan(position, combiner) = self.kind { Some((position, combiner)) } else { None }
    }

    /// What the header's parameters start as in the probe, given what is known of each lane's `own`.
    pub fn probe_arguments(&self, func: &mut Function, own: &[Value]) -> Vec<Value> {
        let mut arguments = own.to_vec();
        if let Some((position, combiner)) = self.scan() {
            arguments[position] = combiner.identity(func, func.ty(own[position]));
        }
        arguments
    }

    /// After the probe: gives each lane its `own` values, and moves the `carried` ones on past the round.
    pub fn find(&self, round: &mut Round<'_, '_>, probe: &Duplicate, own: &mut [Value], carried: &mut [Value]) {
        let nest = round.nest;
        match self.kind {
            Kind::Delay(position) => {
                let next = probe.value(nest.next(round.b.func, position));
                own[position] = round.shifted_up(next, carried[position]);
                carried[position] = round.of_last_lane(next);
            }
            Kind::Scan(position, combiner) => {
                let (term, b) = (probe.value(nest.next(round.b.func, position)), &mut *round.b);
                let (ty, word) = (b.ty(term), b.pack(term));
                let totals = b.inst(Op::SubGroup(Collective::InclusiveScan(combiner.op)), b.ty(word), &[word]);
                let totals = b.unpack(ty, totals);
                let before = if combiner.op == Binary::Add {
                    b.binary(Binary::Sub, totals, term)
                } else {
                    let nothing = combiner.identity(b.func, ty);
                    round.shifted_up(totals, nothing)
                };
                own[position] = combiner.apply(round.b, carried[position], before);
                let total = round.of_last_lane(totals);
                carried[position] = combiner.apply(round.b, carried[position], total);
            }
            Kind::Serial(ref serial) => {
                for lane in 0..round.lanes {
                    let is_own = round.b.compare_imm(Compare::Eq, round.lane, lane.into());
                    for &position in &serial.positions {
                        own[position] = round.b.select(is_own, carried[position], own[position]);
                    }
                    serial.take_steps(round.b, nest, probe, carried, lane);
                }
            }
        }
    }
}

impl Kind {
    fn positions(&self) -> &[usize] {
        match self {
            Self::Delay(position) | Self::Scan(position, _) => std::slice::from_ref(position),
            Self::Serial(serial) => &serial.positions,
        }
    }
}

/// One vector's worth of iterations, as it is being emitted.
pub struct Round<'a, 'f> {
    pub b: &'a mut Builder<'f>,
    pub nest: &'a Nest,
    pub lanes: u16,
    /// The number of the lane, as an `i32`.
    pub lane: Value,
}

impl Round<'_, '_> {
    /// The value that the lane before has. The first lane gets `first`.
    fn shifted_up(&mut self, value: Value, first: Value) -> Value {
        let before = self.b.binary_imm(Binary::Add, self.lane, -1);
        let shifted = of_lane(self.b, value, before);
        let is_first = self.b.compare_imm(Compare::Eq, self.lane, 0);
        self.b.select(is_first, first, shifted)
    }

    fn of_last_lane(&mut self, value: Value) -> Value {
        let last = self.b.int(Type::I32, i64::from(self.lanes) - 1);
        of_lane(self.b, value, last)
    }
}
