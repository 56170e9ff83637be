//! Which instructions get which size of lane.
//!
//! Halving a value's lanes halves its registers, and so saves one instruction for each that is left. A conversion costs
//! about three. A *web* is a set of instructions that could be halved and that use each other. It is halved as a whole,
//! if it saves more than it takes to convert what enters and leaves it.

use super::dot::operand_bits;
use super::step::{Action, Step, Steps, is_repeatable_load, is_uniform};
use crate::lanes::demand::{Demand, roots};
use crate::lanes::ranges::Ranges;
use crate::lanes::{Homes, frequency, has_narrow_memory, parameter_homes};
use rustc_hash::FxHashMap;
use weft_ir::analysis::{Cfg, Dominators, Loops, defining_blocks, edge};
use weft_ir::*;

/// The instructions that it takes to convert two registers to one, or one to two.
const CONVERSION: f32 = 3.0;

/// The size of lane that each value of a work-item would get, in a tile that is wide enough.
#[derive(Default)]
pub struct LaneBits(FxHashMap<Value, u32>);

impl LaneBits {
    /// Takes scalar form.
    pub fn estimate(func: &Function, target: &Description) -> Self {
        if !target.has_narrow_lanes || !func.insts().any(|inst| has_narrow_memory(func, inst)) {
            return Self::default();
        }
        let plan = Plan::new(func, &Cfg::new(func), &|_, _| true);
        let mut sizes: FxHashMap<Value, u32> = plan.steps.iter().map(|(&value, step)| (value, step.bits)).collect();
        for step in plan.steps.values() {
            for &load in step.operands.iter().filter(|&&operand| is_repeatable_load(func, operand, step.bits)) {
                sizes.entry(load).and_modify(|bits| *bits = step.bits.min(*bits)).or_insert(step.bits);
            }
        }
        Self(sizes)
    }

    /// 8 or 16, unless the value stays as it is. That of a store or a comparison is the size of its operands.
    pub fn of(&self, value: Value) -> Option<u32> {
        self.0.get(&value).copied()
    }
}

type StepMap = FxHashMap<Value, Step>;

pub struct Plan {
    steps: StepMap,
    ranges: Ranges,
}

impl Plan {
    /// `allows` says whether a type may have lanes of so many bits.
    pub fn new(func: &Function, cfg: &Cfg, allows: &dyn Fn(Type, u32) -> bool) -> Self {
        let ranges = Ranges::new(func, cfg);
        let demand = Demand::new(func, cfg, &ranges);
        let graph = Graph::new(func, cfg);
        let mut taken = StepMap::default();
        for bits in [16, 8] {
            let steps = Steps { func, ranges: &ranges, demand: &demand, bits };
            let is_allowed = |ty: Type| ty == Type::BOOL || allows(ty, bits);
            let candidate = |value: Value| {
                let step = allows(func.data_type(value), bits).then(|| steps.of(value))??;
                step.operands.iter().all(|&operand| is_allowed(func.ty(operand))).then_some(step)
            };
            let (candidates, uses) = graph.explore(candidate, &taken);
            taken.extend(graph.profitable(candidates, &uses, bits));
        }
        Self { steps: taken, ranges }
    }

    pub fn step(&self, value: Value) -> Option<&Step> {
        self.steps.get(&value)
    }

    pub fn bits(&self, value: Value) -> u32 {
        self.step(value).map_or(32, |step| step.bits)
    }

    /// Whether it is its sign that extends a narrow value. If its range does not fit, no use can tell.
    pub fn is_signed(&self, value: Value) -> bool {
        !self.ranges.of(value).is_natural() && self.ranges.fits(value, self.bits(value), true)
    }
}

struct Use {
    user: Value,
    operand: Value,
    /// How often a conversion between the two would run.
    weight: f32,
}

struct Graph<'a> {
    func: &'a Function,
    cfg: &'a Cfg,
    loops: Loops,
    blocks: SecondaryMap<Value, PackedOption<Block>>,
    homes: Homes,
}

impl<'a> Graph<'a> {
    fn new(func: &'a Function, cfg: &'a Cfg) -> Self {
        let loops = Loops::new(cfg, &Dominators::new(cfg));
        Self { func, cfg, loops, blocks: defining_blocks(func, cfg), homes: parameter_homes(func, cfg) }
    }

    fn weight(&self, value: Value) -> f32 {
        self.blocks[value].expand().map_or(0.0, |block| frequency(self.func, &self.loops, block))
    }

    /// The steps of the values that would be live if all were taken, and those values' uses of each other.
    fn explore(&self, candidate: impl Fn(Value) -> Option<Step>, taken: &StepMap) -> (StepMap, Vec<Use>) {
        let (mut candidates, mut uses, mut seen) = (FxHashMap::default(), Vec::new(), EntitySet::new());
        let mut pending: Vec<Value> = roots(self.func, self.cfg).collect();
        while let Some(user) = pending.pop() {
            if !seen.insert(user) {
                continue;
            }
            let mut note = |operand: Value, weight: f32| {
                uses.push(Use { user, operand, weight: weight.min(self.weight(operand)) });
                pending.push(operand);
            };
            if let Some((block, position)) = self.homes[user] {
                for incoming in self.cfg.incoming(block) {
                    note(edge(self.func, incoming).args[position], frequency(self.func, &self.loops, incoming.0));
                }
            }
            let step =
                candidate(user).filter(|_| self.blocks[user] != Function::ENTRY.into() || self.homes[user].is_none());
            let operands = step.as_ref().or(taken.get(&user)).map_or(&self.func[user].args, |step| &step.operands);
            operands.iter().for_each(|&operand| note(operand, self.weight(user)));
            candidates.extend(step.map(|step| (user, step)));
        }
        (candidates, uses)
    }

    /// The steps of the webs that pay.
    fn profitable(&self, mut candidates: StepMap, uses: &[Use], bits: u32) -> StepMap {
        let is_candidate = |value: Value| candidates.contains_key(&value);
        let mut webs = Webs::default();
        for link in uses.iter().filter(|link| is_candidate(link.user) && is_candidate(link.operand)) {
            webs.join(link.user, link.operand);
        }
        // For each web, what each value at its edge adds to the gain. One conversion serves all uses.
        let mut edges = FxHashMap::<(Value, Value), f32>::default();
        for &Use { user, operand, weight } in uses {
            let (member, gain) = match (is_candidate(user), is_candidate(operand)) {
                (true, false) if is_repeatable_load(self.func, operand, bits) => (user, weight),
                (true, false) if is_uniform(self.func, operand) => continue,
                // The condition of a select may be a scalar.
                (true, false) if self.func.ty(operand) == Type::BOOL && self.func.ty(user).is_vector() => continue,
                (true, false) => (user, -CONVERSION * weight),
                (false, true) if operand_bits(self.func[user].op).is_some_and(|wanted| wanted <= bits) => {
                    (operand, CONVERSION * weight)
                }
                (false, true) if !matches!(self.func[user].op, Op::Any | Op::MaskBits) => {
                    (operand, -CONVERSION * weight)
                }
                _ => continue,
            };
            let known = edges.entry((webs.find(member), operand)).or_insert(gain);
            *known = known.min(gain);
        }
        let mut gains = FxHashMap::<Value, f32>::default();
        // The webs that a value enters share its conversion, as the three vectors of an interleaved RGB store do.
        let mut entered = FxHashMap::<Value, f32>::default();
        let is_entering = |value: Value, gain: f32| gain < 0.0 && !is_candidate(value);
        for (&(_, value), _) in edges.iter().filter(|&(&(_, value), &gain)| is_entering(value, gain)) {
            *entered.entry(value).or_default() += 1.0;
        }
        for ((web, value), gain) in edges {
            *gains.entry(web).or_default() += if is_entering(value, gain) { gain / entered[&value] } else { gain };
        }
        for (&value, step) in &candidates {
            *gains.entry(webs.find(value)).or_default() += saving(step) * self.weight(value);
        }
        candidates.retain(|&value, _| gains[&webs.find(value)] > 0.0);
        candidates
    }
}

/// The instructions that a step saves for each register that it yields.
fn saving(step: &Step) -> f32 {
    match step.action {
        Action::Plain(Op::Param) => 0.0,
        Action::Access(Op::LookUpByte(entries)) => 3.0 * f32::from(entries) / BYTE_GROUP as f32,
        Action::Plain(Op::Unary(Unary::Popcount)) => 2.0 * CONVERSION,
        // A store would have to convert, and that is better done a whole register at a time.
        Action::Access(_) => CONVERSION + 1.0,
        // No target multiplies bytes, so it takes two products of shorts and their masks.
        Action::Plain(Op::Binary(Binary::Mul)) if step.bits == 8 => -CONVERSION,
        Action::Plain(Op::Binary(Binary::Mul) | Op::Shuffle(_)) => 2.0,
        Action::Plain(Op::NonWrapping(_)) | Action::AddNegative | Action::Distance => 3.0,
        Action::ExtendSign { .. } | Action::MultiplyHigh { .. } => 3.0,
        Action::Divide { .. } | Action::PickInGroup => 4.0 * CONVERSION,
        Action::Plain(_) | Action::Shift(..) | Action::Clamping { .. } => 1.0,
    }
}

/// Disjoint sets of values.
#[derive(Default)]
struct Webs(SecondaryMap<Value, PackedOption<Value>>);

impl Webs {
    fn find(&mut self, mut value: Value) -> Value {
        while let Some(parent) = self.0[value].expand() {
            self.0[value] = self.0[parent].expand().or(Some(parent)).into();
            value = parent;
        }
        value
    }

    fn join(&mut self, x: Value, y: Value) {
        let (x, y) = (self.find(x), self.find(y));
        if x != y {
            self.0[x] = y.into();
        }
    }
}
