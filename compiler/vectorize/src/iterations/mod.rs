//! Lanes from the iterations of a work-item's own loops.
//!
//! A kernel written for CPUs has one work-item for each core, and a long loop in each. There are then no neighbouring
//! work-items to fill a vector with. But a loop whose iterations are independent is a range of work-items by another
//! name, so this module rewrites it for one work-item that has all the lanes to itself:
//!
//! ```text
//! for (i = first; i < end; i++)          sums = 0;
//!     sum += in[i];                =>    for (i = first; 8 more iterations are left; i += 8)
//!                                            sums += in[i + lane];
//!                                        sum += reduce_add(sums);
//!                                        for (; i < end; i++)
//!                                            sum += in[i];
//! ```
//!
//! The result is still scalar code, in which `lane` is the sub-group's local id. The usual analysis finds that whatever
//! does not depend on `lane` is uniform, and the usual emitter does the rest. So the body may have branches, inner loops
//! and inlined math, as a kernel may.
//!
//! A loop qualifies if these hold. Each module says more.
//!
//! 1. It is [`counted`]: only tests of induction variables end it.
//! 2. Every other value that one iteration hands to the next is a [`recurrence`] of a kind that lanes can share.
//! 3. Its iterations are [`independent`] in memory, as far as the launch tells or a test ahead of the loop shows.
//!
//! A loop whose iterations only read, until one finds something, has a way of its own: see [`early_exit`].
//!
//! If the body computes on [vectors of its own](crate::components), the iterations become the tile's rows instead. That
//! interleaves their chains of dependent instructions, which the core would otherwise wait for.
//!
//! No float operation changes its place in a sum, so the results have the same bits as the scalar loop's.

mod best_so_far;
mod collapse;
mod combiner;
mod conditional_sums;
mod counted;
mod dataflow;
mod early_exit;
mod flags;
mod footprint;
mod forwarding;
mod independent;
mod lookahead;
mod nest;
mod recurrence;
mod search;
mod serial;
mod strip_mine;

pub use best_so_far::keep_best_so_far;
pub use collapse::collapse_nests;
pub use conditional_sums::make_sums_unconditional;
pub use flags::spell_out_flags;
pub use forwarding::forward_stores;

use crate::Tile;
use crate::analysis::{Body, Origins};
use crate::tile::MAX_LANES;
use combiner::Combiner;
use counted::Counted;
use early_exit::EarlyExit;
use footprint::Counters;
use independent::Independence;
use lookahead::Lookahead;
use nest::Nest;
use recurrence::Recurrences;
use rustc_hash::FxHashMap;
use strip_mine::Parallel;
use weft_ir::analysis::Loop;
use weft_ir::*;
use weft_opt::Known;

/// The iterations that a loop is expected to make when they are no constant: an outermost one, an inner one that can be
/// counted, and any other.
const OUTER_TRIPS: f32 = 1024.0;
const INNER_TRIPS: f32 = 64.0;
const UNCOUNTED_TRIPS: f32 = 16.0;

/// A shorter loop is not worth skipping through.
const MIN_SKIPPED: u64 = 64;
/// More iterations than this would seldom all be idle, if any are busy.
const MAX_LANES_AMONG_BUSY: u16 = 32;

/// The iterations that are expected of each loop, by its header.
pub type Trips = FxHashMap<Block, f32>;

/// A loop whose iterations can run in lanes.
pub struct Candidate {
    pub id: Loop,
    nest: Nest,
    kind: Kind,
}

enum Kind {
    Parallel(Box<Parallel>),
    EarlyExit(EarlyExit),
}

impl Candidate {
    /// Rows, unlike lanes, cannot combine their values.
    pub fn takes(&self, tile: Tile) -> bool {
        let count = tile.lanes * tile.rows;
        match &self.kind {
            Kind::Parallel(parallel) => {
                let Parallel { independence, trips, .. } = &**parallel;
                let carries_only_inductions = self.nest.inductions.len() == self.nest.starts.len();
                count <= independence.max_lanes
                    && trips.is_none_or(|trips| trips >= count.into())
                    && (tile.rows == 1 || (carries_only_inductions && independence.in_order.is_empty()))
            }
            Kind::EarlyExit(_) => {
                tile.rows == 1 && (count <= MAX_LANES_AMONG_BUSY || !self.hopes_for_idle_iterations())
            }
        }
    }

    pub fn header(&self) -> Block {
        self.nest.header
    }

    /// What of the loop stays scalar, for a remark.
    pub fn caveat(&self) -> Option<&'static str> {
        match &self.kind {
            Kind::Parallel(parallel) if !parallel.independence.in_order.is_empty() => {
                Some("makes some accesses one at a time, since an iteration may touch what another writes")
            }
            Kind::Parallel(parallel) => {
                let Recurrences { serial, lookaheads, .. } = &parallel.recurrences;
                (!serial.positions.is_empty() || lookaheads.iter().any(Lookahead::is_serial))
                    .then_some("takes some steps one at a time, since each needs the one before it")
            }
            Kind::EarlyExit(_) => Some("uses its lanes only to skip the iterations that have nothing to do"),
        }
    }

    /// Whether it gains only if the data leave most of its iterations nothing to do.
    pub fn hopes_for_idle_iterations(&self) -> bool {
        matches!(&self.kind, Kind::EarlyExit(early_exit) if early_exit.has_busy_iterations)
    }

    /// Whether it updates a private array that this many lanes would not cover, and so could not keep in registers.
    pub fn outgrows(&self, func: &Function, lanes: u16) -> bool {
        let Kind::Parallel(parallel) = &self.kind else { return false };
        let is_private_store =
            |op: Op| op.effect() == Effect::Writes && op.access().is_some_and(|at| at.space == Space::Private);
        parallel
            .trips
            .is_some_and(|trips| trips.is_power_of_two() && (u64::from(lanes) + 1..=MAX_LANES.into()).contains(&trips))
            && self.nest.insts(func).any(|(_, inst)| is_private_store(func[inst].op))
    }

    /// Whether it does nothing but add up what it computes from bytes or shorts.
    pub fn sums_narrow_terms(&self, func: &Function) -> bool {
        let Kind::Parallel(parallel) = &self.kind else { return false };
        let recurrences = &parallel.recurrences;
        let is_sum = |(_, combiner): &(usize, Combiner)| combiner.op == Binary::Add;
        let mut accesses = self.nest.insts(func).filter(|&(_, inst)| func[inst].op.effect() != Effect::Pure);
        let is_narrow_load =
            |op: Op| op.effect() == Effect::Reads && op.access().is_some_and(|at| at.width != Width::Full);
        self.nest.inductions.len() + recurrences.reductions.len() == self.nest.starts.len()
            && recurrences.reductions.iter().all(is_sum)
            && accesses.all(|(block, inst)| is_narrow_load(func[inst].op) && self.nest.own_blocks.contains(block))
    }

    pub fn has_inner_loops(&self) -> bool {
        !self.nest.blocks.iter().all(|&block| self.nest.own_blocks.contains(block))
    }

    /// The instructions in it.
    pub fn size(&self, func: &Function) -> usize {
        self.nest.insts(func).count()
    }

    /// Rewrites the loop in a copy of the surveyed function, and `trips` to match. No loop in it or around it may be
    /// rewritten too.
    pub fn put_in_lanes(&self, func: &mut Function, lanes: u16, trips: &mut Trips) {
        match &self.kind {
            Kind::Parallel(parallel) => parallel.strip_mine(func, &self.nest, lanes, trips),
            Kind::EarlyExit(early_exit) => early_exit.skip_ahead(func, &self.nest, lanes, trips),
        }
    }
}

/// What a body's loops allow.
pub struct Survey {
    /// An outer loop comes before its inner ones.
    pub candidates: Vec<Candidate>,
    /// The header of each other loop, with the reason.
    pub obstacles: Vec<(Block, &'static str)>,
    pub trips: Trips,
}

/// `known` says which pointers reach memory that no other does.
pub fn survey(body: &Body, known: &Known) -> Survey {
    let func = &body.func;
    // Counting emits instructions, which fold to a number if all that they need is constant.
    let mut scratch = func.clone();
    let mut survey = Survey { candidates: Vec::new(), obstacles: Vec::new(), trips: Trips::default() };
    let loops = &body.flow.loops;
    let nests: PrimaryMap<Loop, Nest> = loops.loops.keys().map(|id| Nest::new(func, &body.flow, id)).collect();
    let counters = Counters::of(func, loops, &nests);
    let origins = Origins::new(func, &body.flow.order);
    let mut kinds = Vec::new();
    for (data, nest) in loops.loops.values().zip(nests.values()) {
        let counted = Counted::of(func, nest);
        let trips = counted.as_ref().ok().and_then(|counted| counted.constant_trips(&mut scratch, nest));
        let guess = match (data.parent, &counted) {
            (None, _) => OUTER_TRIPS,
            (_, Ok(_)) => INNER_TRIPS,
            (_, Err(_)) => UNCOUNTED_TRIPS,
        };
        survey.trips.insert(data.header, trips.map_or(guess, |trips| trips as f32));
        let parallel = counted.and_then(|counted| {
            let independence = Independence::of(func, nest, &counters, &origins, known)?;
            let recurrences = Recurrences::of(func, nest, &independence)?;
            Ok(Kind::Parallel(Box::new(Parallel { counted, recurrences, independence, trips })))
        });
        let skipping =
            || EarlyExit::of(func, nest, &counters).filter(|_| trips.is_none_or(|trips| trips >= MIN_SKIPPED));
        kinds.push(parallel.or_else(|obstacle| skipping().map(Kind::EarlyExit).ok_or(obstacle)));
    }
    for ((id, nest), kind) in nests.into_iter().zip(kinds) {
        match kind {
            Ok(kind) => survey.candidates.push(Candidate { id, nest, kind }),
            Err(obstacle) => survey.obstacles.push((nest.header, obstacle)),
        }
    }
    survey
}

/// The number of the lane, as an `i64`.
fn lane_id(b: &mut Builder<'_>) -> Value {
    b.query(Query::Fact(Fact::SubGroupLocalId))
}

/// Combines the values of all lanes.
fn reduce(b: &mut Builder<'_>, op: Binary, value: Value) -> Value {
    b.inst(Op::SubGroup(Collective::Reduce(op, MAX_LANES as u8)), b.ty(value), &[value])
}

/// The value that another lane has, whose number is an `i32`.
fn of_lane(b: &mut Builder<'_>, value: Value, lane: Value) -> Value {
    let word = b.pack(value);
    let word = b.inst(Op::SubGroup(Collective::Shuffle), b.ty(word), &[word, lane]);
    b.unpack(b.ty(value), word)
}
