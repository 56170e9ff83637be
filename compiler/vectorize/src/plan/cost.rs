//! Estimates the cycles that a tile takes per work-item, on an out-of-order core with the target's [`Costs`].
//!
//! One pass through a [nest level](super::dependencies) is limited by three things:
//!
//! - *Throughput*: the sum of what its instructions cost, each times the registers and rows that it works on.
//! - *Latency*: its recurrence, or as much of its critical path as the core cannot overlap with the next pass. This does
//!   not grow with the tile, which is why larger tiles gain.
//! - *Registers*: the live values beyond those that fit are spilled, which is why they stop gaining.
//!
//! The levels are summed, with more weight for each loop around them. The estimate only has to rank tiles; the tuner
//! times the close calls.

use super::dependencies::{Level, level_of, levels};
use crate::Tile;
use crate::analysis::{
    AccessPattern, Body, Bulk, Cluster, Divergence, Method, Periodic, Rows, Side, Stride, adjacent_runs, lies_nearby,
};
use crate::components::{rows_follow_each_other, rows_to_join};
use crate::iterations::Trips;
use crate::prepare::index::Site;
use weft_ir::*;
use weft_opt::LaneBits;

/// The iterations assumed of a loop, and the depth beyond which nested loops add no weight.
const ASSUMED_TRIPS: f32 = 24.0;
const MAX_WEIGHTED_DEPTH: u32 = 4;
/// The vector registers that are left for masks, constants and temporaries.
const RESERVED_REGISTERS: f32 = 2.0;
/// A divergent loop runs until its last lane leaves. Each doubling of the lanes adds this share to its iterations.
const IDLING_PER_DOUBLING: f32 = 0.1;
/// How often the test of a likely stride is expected to fail.
const STRIDE_MISS_RATE: f32 = 0.1;
/// How often a store in a divergent branch is expected to have only some of its lanes.
const PARTIAL_SHARE: f32 = 0.5;
/// Lanes that retry a compare-exchange of one address succeed one at a time, unless they give up as a search for a
/// minimum does. Taking this share to go on leaves scalar and vector code close enough for the tuner to time both.
const CONTESTING_SHARE: f32 = 0.3;

pub struct CostModel<'a> {
    pub body: &'a Body,
    machine: &'a Description,
    levels: Vec<Level>,
    lane_bits: LaneBits,
    /// How often each level runs for one work-item.
    passes: Vec<f32>,
}

/// What one pass through a level asks of the core.
#[derive(Clone, Copy, Default)]
struct Work {
    cycles: f32,
    instructions: f32,
    /// The vector registers that one iteration hands to the next.
    carried_registers: f32,
    is_loop: bool,
    has_divergent_exit: bool,
    is_uneven_by_data: bool,
}

impl<'a> CostModel<'a> {
    pub fn new(body: &'a Body, machine: &'a Description) -> Self {
        let lane_bits = LaneBits::estimate(&body.func, machine);
        let depths = [0].into_iter().chain(body.flow.loops.loops.values().map(|data| data.depth));
        let passes = depths.map(|depth| ASSUMED_TRIPS.powi(depth.min(MAX_WEIGHTED_DEPTH) as i32)).collect();
        Self { body, machine, levels: levels(body, &machine.costs.latencies), lane_bits, passes }
    }

    /// For comparing code whose loops make different numbers of iterations.
    pub fn with_trips(mut self, trips: &Trips) -> Self {
        for (id, data) in &self.body.flow.loops.loops {
            let entries = self.passes[data.parent.map_or(0, |parent| parent.index() + 1)];
            self.passes[id.index() + 1] = entries * trips.get(&data.header).unwrap_or(&ASSUMED_TRIPS);
        }
        self
    }

    /// The cycles per work-item of the tile that `divergence` is for.
    pub fn cost(&self, divergence: &Divergence) -> f32 {
        let tile = divergence.tile();
        let Self { body, machine, lane_bits, .. } = self;
        let batch_rows = rows_to_join(body, divergence, machine) as f32;
        let estimate = Estimate { body, machine, lane_bits, divergence, tile, batch_rows };
        let levels = self.levels.iter().zip(estimate.work(self.levels.len())).zip(&self.passes);
        let levels = levels.filter(|((level, _), _)| !level.is_cold);
        let cycles: f32 = levels.map(|((level, work), passes)| passes * estimate.cycles(level, work)).sum();
        cycles / tile.size().iter().product::<u64>() as f32
    }
}

/// The model, applied to one tile.
struct Estimate<'a> {
    body: &'a Body,
    machine: &'a Description,
    lane_bits: &'a LaneBits,
    divergence: &'a Divergence,
    tile: Tile,
    /// How many rows lie side by side in the source's vectors.
    batch_rows: f32,
}

impl Estimate<'_> {
    /// The work of each level.
    fn work(&self, levels: usize) -> Vec<Work> {
        let Body { func, flow, clusters, .. } = self.body;
        let mut all = vec![Work { is_loop: true, ..Work::default() }; levels];
        all[0].is_loop = false;
        for (position, &block) in flow.order.iter().enumerate().filter(|&(_, &block)| func[block].hint != Hint::Cold) {
            let work = &mut all[level_of(self.body, block)];
            for &inst in &func[block].insts {
                let registers = self.vector_registers(inst);
                let instructions = self.rows(inst) * if registers > 0.0 { registers } else { 1.0 };
                work.instructions += instructions;
                work.cycles += instructions * self.arithmetic(inst);
                work.cycles += Bulk::of(func, inst).map_or(0.0, |bulk| self.bulk(&bulk, position));
            }
            work.cycles += clusters[position].iter().map(|cluster| self.memory(cluster)).sum::<f32>();
            work.cycles += clusters[position].iter().map(|cluster| self.masks(cluster, position)).sum::<f32>();
            if flow.loops.headed_by(block).is_some() {
                let registers = |&param: &Value| self.rows(param) * self.vector_registers(param);
                work.carried_registers = func[block].params.iter().map(registers).sum();
            }
            if self.divergence.blocks[position].is_uneven {
                work.cycles += self.machine.costs.integer.scalar * f32::from(self.tile.rows);
                let condition = func[block].terminator.operand();
                work.is_uneven_by_data =
                    condition.is_some_and(|test| self.divergence.variation(test).rows == Rows::ByData);
            }
            if self.divergence.blocks[position].diverges {
                work.cycles += self.machine.costs.divergent_branch * self.registers_for(Type::BOOL);
                work.has_divergent_exit |= flow.is_exiting(func, block);
            }
        }
        all
    }

    /// The cycles of one pass through a level.
    fn cycles(&self, level: &Level, work: Work) -> f32 {
        let costs = &self.machine.costs;
        let overhead = if work.is_loop { costs.loop_overhead } else { costs.tile_overhead };
        let spills = self.share_spilled(level) * work.instructions * costs.spill;
        // The longer a pass is, the less of the next one the core can see.
        let exposed_path = level.critical_path * (work.instructions / costs.instruction_window).min(1.0);
        let carries_on_stack = work.carried_registers > self.machine.vector_registers as f32 - RESERVED_REGISTERS;
        let recurrence = level.recurrence + if carries_on_stack { costs.latencies.store_to_load } else { 0.0 };
        // Like `max`, but two limits that are close get in each other's way.
        let busy_with = |chains: f32| work.cycles.hypot(chains * recurrence.max(exposed_path));
        // The more rows there are whose data decides when they leave, the more of the loop they run one after another.
        let rows = f32::from(self.tile.rows);
        let together = if work.is_uneven_by_data { rows.sqrt().recip() } else { 1.0 };
        let busy = together * busy_with(1.0) + (1.0 - together) * busy_with(rows);

        let doublings = if work.has_divergent_exit { f32::from(self.tile.lanes).log2() } else { 0.0 };
        (1.0 + IDLING_PER_DOUBLING * doublings) * (overhead + spills + busy)
    }

    /// The share of the values that do not fit in registers, when the most are live.
    fn share_spilled(&self, level: &Level) -> f32 {
        let is_scalar =
            self.tile.lanes == 1 && !level.events.iter().any(|event| self.body.func.ty(event.value).is_vector());
        let available = match is_scalar {
            true => self.machine.costs.scalar_registers,
            false => self.machine.vector_registers as f32 - RESERVED_REGISTERS,
        };
        let mut live = 0.0;
        let mut peak = available;
        for event in &level.events {
            let held = self.rows(event.value) * self.vector_registers(event.value).max(is_scalar.into());
            live += if event.is_start { held } else { -held };
            peak = peak.max(live);
        }
        1.0 - available / peak
    }

    fn rows(&self, value: Value) -> f32 {
        self.divergence.copies(value) as f32
    }

    /// The registers in one row of a vector of this type.
    fn registers_for(&self, ty: Type) -> f32 {
        f32::from(self.tile.lanes / self.machine.lanes) * words(ty)
    }

    /// The same for an instruction on that type, whose lanes may be narrowed as long as they still fill a register.
    fn narrowed_registers(&self, inst: Value, ty: Type) -> f32 {
        let whole = self.registers_for(ty);
        self.lane_bits.of(inst).map_or(whole, |bits| (whole * bits as f32 / 32.0).max(whole.min(1.0)))
    }

    /// The same for a value, which needs none if it is kept as a scalar.
    fn vector_registers(&self, value: Value) -> f32 {
        match self.body.func.ty(value) {
            _ if let ty = self.body.func.data_type(value)
                && ty.is_vector() =>
            {
                let rows = self.batch_rows.min(self.rows(value));
                let lane_words = self.lane_bits.of(value).map_or(words(ty), |bits| bits as f32 / 32.0);
                (rows * f32::from(ty.lanes) * lane_words / f32::from(self.machine.lanes)).ceil() / rows
            }
            _ if self.divergence.stride(value).is_exact() => 0.0,
            ty => self.narrowed_registers(value, ty),
        }
    }

    /// The cycles of an instruction on one scalar or one register. Loads and stores are counted by [`Self::memory`].
    fn arithmetic(&self, inst: Value) -> f32 {
        use Binary::*;
        let costs = &self.machine.costs;
        let func = &self.body.func;
        let Inst { op, ty, ref args, .. } = func[inst];
        let has_one_address = || self.divergence.stride(args[0]) == Stride::UNIFORM;
        let has_components = func.is_on_vectors(inst);
        let throughput = match op {
            // Rows that lie apart are moved one by one, and shuffled.
            Op::Load(_) | Op::Store(_)
                if self.batch_rows > 1.0
                    && has_components
                    && self.rows(inst) > 1.0
                    && !rows_follow_each_other(self.body, self.divergence, inst) =>
            {
                let access = if ty == Type::VOID { costs.memory.store } else { costs.memory.load };
                return (access.scalar + costs.memory.shuffle) / self.vector_registers(inst).min(1.0);
            }
            Op::Load(_) if has_components => costs.memory.load,
            Op::Store(_) if has_components => costs.memory.store,
            Op::Splat | Op::Extract(_) | Op::Insert(_) | Op::Shuffle(_) | Op::Permute => return costs.memory.shuffle,
            Op::SubGroup(Collective::InclusiveScan(_) | Collective::ExclusiveScan(_)) => {
                return f32::from(self.tile.lanes).log2() * (costs.memory.shuffle + costs.integer.vector);
            }
            // One lane of an integer must also move to a register of another kind.
            Op::SubGroup(Collective::Shuffle) if ty.is_int() && self.divergence.stride(inst).is_exact() => {
                return 2.0 * costs.memory.shuffle;
            }
            Op::SubGroup(Collective::Shuffle) => return costs.memory.shuffle,
            _ if op.access().is_some() => Throughput::FREE,
            Op::Query(_) | Op::Slot(_) | Op::Global(_) | Op::Argument(_) => Throughput::FREE,
            Op::Convert(Convert::Bitcast) => Throughput::FREE,
            Op::Binary(SDiv | UDiv | SRem | URem) if func.as_const(args[1]).is_some() => costs.division_by_constant,
            Op::Binary(SDiv | UDiv | SRem | URem) if ty == Type::I64 => costs.long_division,
            Op::Binary(SDiv | UDiv | SRem | URem) => costs.division,
            Op::Binary(FDiv) | Op::Unary(Unary::Sqrt) => costs.float_division,
            Op::Atomic(_, Space::Local, _) if has_one_address() => costs.local_atomic_at_one_address,
            Op::Atomic(_, Space::Local, _) => costs.local_atomic,
            Op::Atomic(Atomic::Update(_), ..) if has_one_address() => {
                // Each register is combined, but one locked instruction serves them all.
                let Throughput { scalar: locked, vector } = costs.atomic_at_one_address;
                Throughput { scalar: locked, vector: vector - locked + locked / self.vector_registers(inst).max(1.0) }
            }
            Op::Atomic(Atomic::CompareExchange, ..) if has_one_address() => {
                Throughput { vector: CONTESTING_SHARE * costs.atomic.vector, ..costs.atomic }
            }
            Op::Atomic(..) if has_one_address() => costs.atomic_at_one_address,
            Op::Atomic(..) | Op::CallHost => costs.atomic,
            Op::Fma | Op::Binary(FMul) => costs.float_multiplication,
            _ if ty.is_float() => costs.float,
            _ => costs.integer,
        };
        let test = if self.divergence.guessed.contains(inst) { costs.guess_test } else { 0.0 };
        test + if self.divergence.stride(inst).is_exact() && !has_components {
            throughput.scalar
        } else {
            throughput.vector
        }
    }

    /// The cycles of a copy or a fill, for all rows. One of contiguous memory takes as long in any tile, so only that of
    /// an interleaved variable counts. Its memory is at hand, so a store is no dearer than a scalar's.
    fn bulk(&self, bulk: &Bulk, position: usize) -> f32 {
        let costs = &self.machine.costs.memory;
        let Some(bytes) = bulk.interleaving.and(self.body.func.as_const(bulk.bytes)) else { return 0.0 };
        let Method::Grains(interleaving) = bulk.method(self.body, self.divergence, position) else {
            return costs.store.scalar * bytes as f32 * self.tile.items() as f32 / self.machine.register_bytes() as f32;
        };
        let is_gathered = |side: &Side| side.space.is_some() && self.divergence.stride(side.operand) != Stride::UNIFORM;
        let gathers = [bulk.to, bulk.from].into_iter().filter(is_gathered).count() as f32;
        let stores = self.registers_for(weft_opt::integer_for(interleaving.grain_bytes)).max(1.0);
        let per_grain = stores * costs.store.scalar + gathers * costs.gathered_lane * f32::from(self.tile.lanes);
        f32::from(self.tile.rows) * per_grain * bytes as f32 / interleaving.grain_bytes as f32
    }

    /// The cycles of a cluster, for all rows.
    fn memory(&self, cluster: &Cluster) -> f32 {
        match cluster.across_rows(self.body, self.divergence, self.machine) {
            Some(joined) => self.transfer(&joined),
            None => self.rows(cluster.sites[0].inst) * self.transfer(cluster),
        }
    }

    /// What a cluster's masks add, on a machine whose masked stores are slow.
    fn masks(&self, cluster: &Cluster, position: usize) -> f32 {
        let (site, per_register) = (&cluster.sites[0], cluster.masked_store_cost(self.machine));
        if per_register == 0.0 || self.divergence.blocks[position].parked.is_empty() {
            return 0.0;
        }
        let vectors = match AccessPattern::of(cluster, self.divergence, self.machine) {
            AccessPattern::Strided(stride) => stride,
            pattern if pattern.is_whole_vectors() => cluster.sites.len(),
            _ => 0,
        };
        PARTIAL_SHARE * per_register * vectors as f32 * self.registers_for(site.ty)
    }

    fn transfer(&self, cluster: &Cluster) -> f32 {
        let costs = &self.machine.costs.memory;
        let site = &cluster.sites[0];
        let members = cluster.sites.len() as f32;
        let registers = self.narrowed_registers(site.inst, site.ty);
        let access = if site.stored.is_some() { costs.store } else { costs.load };

        if let Some(Periodic { window, .. }) = Periodic::of(&self.body.func, cluster, self.divergence) {
            let vectors = (registers * window.length as f32 / f32::from(self.tile.lanes)).ceil();
            let shuffles = vectors.max(members * registers) * (1.0 + members.log2());
            return self.machine.costs.guess_test + access.vector * vectors + costs.shuffle * shuffles;
        }
        // A run of one or two words is gathered, and a longer one is transposed.
        let per_lane = |run: &[Site]| match run.len().div_ceil((4 / site.bytes() as usize).max(1)) {
            words @ ..=2 => costs.gathered_lane + costs.gathered_word * words as f32,
            words => costs.transposed_lane + costs.transposed_word * words as f32,
        };
        let all_runs = adjacent_runs(&cluster.sites, self.machine).map(per_lane).sum::<f32>();
        let scattered = access.vector * f32::from(self.tile.lanes) * all_runs;
        let expected = match AccessPattern::of(cluster, self.divergence, self.machine) {
            AccessPattern::Uniform => access.scalar * members,
            AccessPattern::Contiguous => access.vector * members * registers,
            AccessPattern::Reversed => access.vector * costs.reversal_factor * members * registers,
            AccessPattern::Strided(stride) => {
                (access.vector + costs.shuffle * members.log2() + costs.shuffle) * stride as f32 * registers
            }
            AccessPattern::Table(size) => (costs.table_lookup + costs.shuffle * size as f32) * members * registers,
            AccessPattern::ByteTable(entries) => {
                let per_group = costs.shuffle + self.machine.costs.integer.vector;
                per_group * usize::from(entries).div_ceil(self.machine.costs.picked_bytes) as f32 * members * registers
            }
            AccessPattern::Scattered if lies_nearby(&self.body.func, cluster, self.divergence, self.machine) => {
                let per_register = costs.stride_test + (costs.table_lookup + access.vector) * members;
                scattered.min(per_register * self.registers_for(site.ty) + STRIDE_MISS_RATE * scattered)
            }
            AccessPattern::Scattered => scattered,
        };
        match self.divergence.stride(site.position()) {
            Stride::Likely(_) => scattered.min(expected + costs.stride_test * registers + STRIDE_MISS_RATE * scattered),
            _ => expected,
        }
    }
}

/// The 32-bit words in one lane.
fn words(ty: Type) -> f32 {
    if ty.lane_bits() == 64 { 2.0 } else { 1.0 }
}
