//! Estimates the cycles that a tile takes per work-item, on a wide out-of-order core.
//!
//! Each loop, and the code outside all loops, is a *scope*. One pass through a scope takes the longest of its
//! throughput, its recurrence, and the part of its critical path that the next pass is too far away to overlap.

use crate::Tile;
use crate::analysis::{Analysis, Body, Cluster, Layout, Rows, Stride, runs};
use crate::prepare::index::Site;
use weft_ir::*;

/// The iterations assumed of a loop.
const TRIPS: f32 = 24.0;
/// How many instructions the core looks ahead.
const WINDOW: f32 = 120.0;
const SCALAR_REGISTERS: f32 = 18.0;

#[derive(Clone, Default)]
struct Scope {
    weight: f32,
    critical_path: f32,
    recurrence: f32,
    /// Values as they come to life and die, in order.
    lifetimes: Vec<(usize, bool, Value)>,
}

#[derive(Clone, Copy, Default)]
struct Load {
    cycles: f32,
    instructions: f32,
    divergent: bool,
}

pub struct Model<'a> {
    body: &'a Body,
    lanes: u16,
    registers: f32,
    costs: Costs,
    /// The code outside loops, then each loop.
    scopes: Vec<Scope>,
}

fn scope_of(body: &Body, block: Block) -> usize {
    body.flow.loops.innermost(block).map_or(0, |id| id.index() + 1)
}

impl<'a> Model<'a> {
    pub fn new(body: &'a Body, target: &dyn Target) -> Self {
        let weight = |depth: u32| Scope { weight: TRIPS.powi(depth.min(4) as i32), ..Scope::default() };
        let scopes = [0].into_iter().chain(body.flow.loops.loops.values().map(|data| data.depth)).map(weight).collect();
        let description = target.description();
        let mut model = Self {
            body,
            lanes: target.lanes(),
            registers: description.vector_registers as f32 - 2.0,
            costs: description.costs,
            scopes,
        };
        model.trace_dependencies();
        model
    }

    fn trace_dependencies(&mut self) {
        #[derive(Clone, Copy, Default)]
        struct Trace {
            scope: usize,
            ready: f32,
            /// The latency from the scope's own parameters, if it depends on them.
            carried: Option<f32>,
            born: usize,
            last_use: usize,
        }
        let Body { func, flow, .. } = self.body;
        let mut traces = SecondaryMap::<Value, Option<Trace>>::new();
        let mut time = 0;
        for &block in &flow.order {
            let scope = scope_of(self.body, block);
            let mut read =
                |traces: &mut SecondaryMap<Value, Option<Trace>>, values: &mut dyn Iterator<Item = Value>, time| {
                    let mut result = Trace { scope, born: time, last_use: time, ..Trace::default() };
                    for value in values {
                        match &mut traces[value] {
                            Some(trace) if trace.scope == scope => {
                                trace.last_use = time;
                                result.ready = result.ready.max(trace.ready);
                                result.carried = [result.carried, trace.carried].into_iter().flatten().reduce(f32::max);
                            }
                            Some(_) => self.scopes[scope].lifetimes.push((0, true, value)),
                            None => {}
                        }
                    }
                    result
                };
            for &param in &func[block].params {
                let carried = flow.loops.headed_by(block).map(|_| 0.0);
                traces[param].get_or_insert(Trace { scope, carried, born: time, last_use: time, ready: 0.0 }).born =
                    time;
            }
            for &inst in &func[block].insts {
                time += 1;
                let (from, delay) =
                    (read(&mut traces, &mut func[inst].args.iter().copied(), time), latency(func, inst));
                traces[inst] =
                    Some(Trace { ready: from.ready + delay, carried: from.carried.map(|c| c + delay), ..from });
            }
            time += 1;
            let end = read(&mut traces, &mut func[block].terminator.uses(), time);
            for edge in func[block].terminator.edges().iter().filter(|edge| scope_of(self.body, edge.to) == scope) {
                if flow.loops.headed_by(edge.to).is_some() {
                    self.scopes[scope].recurrence = end.carried.unwrap_or(0.0);
                    continue;
                }
                for (&param, &arg) in func[edge.to].params.iter().zip(&edge.args) {
                    traces[param] = traces[arg].filter(|trace| trace.scope == scope).or(traces[param]);
                }
            }
        }
        for (value, trace) in traces.iter().filter_map(|(value, trace)| Some((value, (*trace)?))) {
            let scope = &mut self.scopes[trace.scope];
            scope.critical_path = scope.critical_path.max(trace.ready);
            if trace.last_use > trace.born {
                scope.lifetimes.extend([(trace.born, true, value), (trace.last_use, false, value)]);
            }
        }
        for scope in &mut self.scopes {
            scope.lifetimes.sort_unstable();
            scope.lifetimes.dedup();
        }
    }

    pub fn cost(&self, analysis: &Analysis) -> f32 {
        let Body { func, flow, clusters, .. } = self.body;
        let tile = analysis.view.tile().unwrap_or(Tile::SCALAR);
        let sizes = Sizes { func, analysis, tile, lanes: self.lanes, costs: &self.costs };
        let mut loads = vec![Load::default(); self.scopes.len()];
        for (position, &block) in flow.order.iter().enumerate().filter(|&(_, &block)| func[block].hint != Hint::Cold) {
            let load = &mut loads[scope_of(self.body, block)];
            for &inst in &func[block].insts {
                let copies = sizes.rows(inst) * sizes.registers(inst).max(1.0);
                load.instructions += copies;
                load.cycles += copies * sizes.arithmetic(inst);
            }
            load.cycles += clusters[position].iter().map(|cluster| sizes.memory(self.body, cluster)).sum::<f32>();
            if analysis.nodes[position].divergent {
                load.cycles += 1.5 * f32::from(tile.lanes / self.lanes);
                load.divergent |= func.successors(block).any(|to| flow.exits(block, to));
            }
        }
        let registers = if tile.lanes > 1 { self.registers } else { SCALAR_REGISTERS };
        let cycles = self.scopes.iter().zip(loads).enumerate().map(|(index, (scope, load))| {
            let change =
                |&(_, born, value): &(usize, bool, Value)| sizes.pressure(value) * if born { 1.0 } else { -1.0 };
            let live =
                scope.lifetimes.iter().scan(0.0, |live, event| Some(*live + change(event)).inspect(|&now| *live = now));
            let spilled = (1.0 - registers / live.fold(registers, f32::max)) * load.instructions * 0.75;
            let unhidden = scope.critical_path * (load.instructions / WINDOW).min(1.0);
            let overhead = if index == 0 { 2.0 } else { 0.5 };
            // Lanes that have left a loop idle until the last one does.
            let idling = if load.divergent { 1.0 + 0.1 * f32::from(tile.lanes).log2() } else { 1.0 };
            // Bounds that are close get in each other's way.
            let busy = load.cycles.hypot(scope.recurrence.max(unhidden));
            scope.weight * idling * (overhead + spilled + busy)
        });
        cycles.sum::<f32>() / f32::from(tile.width * tile.rows)
    }
}

fn latency(func: &Function, inst: Value) -> f32 {
    use Binary::*;
    match func[inst].op {
        Op::Binary(FDiv | SDiv | UDiv | SRem | URem) | Op::Unary(Unary::Sqrt) => 13.0,
        Op::Fma | Op::Convert(Convert::SToF | Convert::UToF | Convert::FToSOrMin | Convert::FToUOrMax) => 4.0,
        Op::Convert(Convert::FToS | Convert::FToU) => 6.0,
        Op::Binary(FAdd | FSub | FMul | Mul) | Op::Compare(_) => 3.0,
        Op::Load(_) | Op::Gather(..) => 6.0,
        Op::Query(_) | Op::Global(_) | Op::Argument(_) | Op::Convert(Convert::Bitcast) => 0.0,
        _ => 1.5,
    }
}

/// What a tile multiplies each instruction by.
struct Sizes<'a> {
    func: &'a Function,
    analysis: &'a Analysis,
    tile: Tile,
    lanes: u16,
    costs: &'a Costs,
}

impl Sizes<'_> {
    fn rows(&self, value: Value) -> f32 {
        if self.analysis.shape(value).rows == Rows::Same { 1.0 } else { self.tile.rows.into() }
    }

    fn vectors(&self, ty: Type) -> f32 {
        f32::from(self.tile.lanes / self.lanes) * if ty.lane_bits() == 64 { 2.0 } else { 1.0 }
    }

    /// The vector registers in one row of a value.
    fn registers(&self, value: Value) -> f32 {
        if self.analysis.stride(value).is_exact() { 0.0 } else { self.vectors(self.func.ty(value)) }
    }

    fn pressure(&self, value: Value) -> f32 {
        self.rows(value) * if self.tile.lanes > 1 { self.registers(value) } else { 1.0 }
    }

    /// The throughput of one copy of an instruction, not counting its access to memory.
    fn arithmetic(&self, inst: Value) -> f32 {
        use Binary::*;
        let Inst { op, ty, ref args, .. } = self.func[inst];
        let by_constant = args.get(1).is_some_and(|&arg| self.func.as_const(arg).is_some());
        let (scalar, vector) = match op {
            _ if op.access().is_some() => (0.0, 0.0),
            Op::Query(_) | Op::Slot(_) | Op::Global(_) | Op::Argument(_) | Op::Convert(Convert::Bitcast) => (0.0, 0.0),
            Op::Binary(SDiv | UDiv | SRem | URem) if by_constant => (1.0, 3.0),
            Op::Binary(SDiv | UDiv | SRem | URem) if ty == Type::I64 => (9.0, self.costs.vector_long_division),
            Op::Binary(SDiv | UDiv | SRem | URem) => (6.0, 12.0),
            Op::Binary(FDiv) | Op::Unary(Unary::Sqrt) => (4.0, 4.5),
            Op::Atomic(_, Space::Local, _) if self.analysis.stride(args[0]) != Stride::UNIFORM => {
                (1.5, 1.5 * f32::from(self.lanes))
            }
            Op::Atomic(_, Space::Local, _) => (1.0, 8.0),
            Op::Atomic(..) if self.analysis.stride(args[0]) == Stride::UNIFORM => (20.0, 28.0),
            Op::Atomic(..) | Op::CallHost => (20.0, 22.0 * f32::from(self.lanes)),
            Op::Fma | Op::Binary(FMul) => (0.45, 0.5),
            _ if ty.is_float() => (0.3, 0.3),
            _ => (0.17, 0.3),
        };
        let test = if self.analysis.guessed.contains(inst) { 0.7 } else { 0.0 };
        test + if self.analysis.stride(inst).is_exact() { scalar } else { vector }
    }

    fn memory(&self, body: &Body, cluster: &Cluster) -> f32 {
        match cluster.across_rows(body, self.analysis, self.lanes) {
            Some(joined) => self.transfer(&joined),
            None => self.rows(cluster.sites[0].inst) * self.transfer(cluster),
        }
    }

    fn transfer(&self, cluster: &Cluster) -> f32 {
        let (site, members) = (&cluster.sites[0], cluster.sites.len() as f32);
        let each = if site.stored.is_some() { 1.0 } else { 0.5 };
        let vectors = self.vectors(site.ty);
        let per_lane =
            |run: &[Site]| if run.len() > 2 { 1.2 + 0.1 * run.len() as f32 } else { 1.5 + 0.5 * run.len() as f32 };
        let scattered =
            2.0 * each * f32::from(self.tile.lanes) * runs(&cluster.sites, self.lanes).map(per_lane).sum::<f32>();
        let regular = match Layout::of(cluster, self.analysis, self.lanes) {
            Layout::Same => each * members,
            // A whole vector is a cache line or two, which is seldom at hand.
            Layout::Contiguous => 2.0 * each * members * vectors,
            Layout::Reversed => 3.0 * each * members * vectors,
            Layout::Interleaved(fields) => (2.0 * each + 0.5 * members.log2() + 0.5) * fields as f32 * vectors,
            Layout::Table(registers) => (1.0 + 0.5 * registers as f32) * members * vectors,
            Layout::Scattered => scattered,
        };
        let is_tested = matches!(self.analysis.stride(site.driver().0), Stride::Likely(_));
        if is_tested { scattered.min(regular + 2.0 * vectors + 0.1 * scattered) } else { regular }
    }
}
