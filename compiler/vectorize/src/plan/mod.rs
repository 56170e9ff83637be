//! Chooses the tiles for a body.
//!
//! The best tile depends on the kernel. `a[y * n + x]` wants its lanes along x, and `a[x * n + y]` along y. A long chain
//! of dependent operations wants several registers in flight, and a matrix product wants rows that share their loads.
//! Too large a tile runs out of registers, and takes long to compile. The search is greedy:
//!
//! 1. List the possible general tiles: one register of lanes along each dimension, and scalar code.
//! 2. Grow each into a fast tile, by doubling its lanes or its rows for as long as the [cost model](cost) sees a clear
//!    gain. For a matrix product that may go 8×1, 16×1, 16×2, 16×4.
//! 3. Take the general tile whose largest fast tile is the cheapest.
//! 4. If work-items are few, see whether one of them does better alone, with the [`iterations`] of its loops in lanes.

mod cost;
mod dependencies;
mod iterations;
mod refill;
mod remarks;
mod strips;
mod style;

pub use remarks::remarks;
pub use style::{Preference, Style};

use crate::analysis::{Body, Callees, Divergence, View, coordinate, waiting_blocks};
use crate::components::has_vectors;
use crate::prepare::index::object_size;
use crate::prepare::{Geometry, has_loops, uses_sub_groups};
use crate::regions::Busy;
use crate::tile::MAX_LANES;
use crate::{Range, Remark, Request, Tile};
use cost::CostModel;
use rustc_hash::FxBuildHasher;
use std::hash::BuildHasher;
use weft_ir::*;

/// A doubling must bring the cost down to this share, to be worth the longer compile.
const WORTHWHILE: f32 = 0.93;
/// The factor by which the cost model can be wrong.
const MODEL_ERROR: f32 = 3.0;
/// The most instructions in a fast tile, counting one for each register: at first, and if large tiles are allowed.
const MAX_FAST_SIZE: usize = 1600;
const MAX_LARGE_FAST_SIZE: usize = 4 * MAX_FAST_SIZE;
const MAX_ROWS: u16 = 16;
const MIN_BUSY_LANES: u32 = 4;
/// A region is sparse if at most this share of its work-items are [busy](Busy).
const SPARSE: f32 = 0.25;
/// With more private memory than this, a work-item runs alone.
const MAX_PRIVATE_BYTES: u64 = 1 << 20;
/// How many fast tiles along a dimension are expected to give up: at the range's edge, and if there are guesses too.
const TILES_LOST_AT_EDGE: f32 = 0.2;
const TILES_LOST_TO_GUESSES: f32 = 0.5;

/// The chosen tiles, each with its analysis.
pub struct Plan {
    pub general: Divergence,
    pub fast: Option<Divergence>,
    /// For the work-items of a fast tile whose guess has failed, if they are not left to general tiles at once.
    pub edge: Option<Divergence>,
    /// In cycles per work-item.
    pub cost: f32,
    /// What the loops whose iterations are in lanes do besides, if the request asks for remarks.
    loop_remarks: Vec<Remark>,
}

impl Plan {
    /// One without a fast tile.
    pub fn general(general: Divergence, cost: f32) -> Self {
        Self { general, fast: None, edge: None, cost, loop_remarks: Vec::new() }
    }

    pub fn general_tile(&self) -> Tile {
        self.general.tile()
    }

    /// What most work-items run.
    pub fn main(&self) -> &Divergence {
        self.fast.as_ref().unwrap_or(&self.general)
    }

    pub fn main_tile(&self) -> Tile {
        self.main().tile()
    }
}

pub struct Planner<'a> {
    pub module: &'a Module,
    pub request: &'a Request<'a>,
    pub machine: Description,
    pub geometry: Geometry,
    pub calls: Callees,
    /// Some part of the kernel [may wait](crate::Needs::waits). All its tiles are then one row along dimension 0, so
    /// that work-items draw their tickets in the order in which they will wait.
    pub waits: bool,
}

/// A tile, with its analysis and its cost in cycles per work-item.
struct Rated {
    tile: Tile,
    cost: f32,
    divergence: Divergence,
}

/// A general tile, and the fast tiles that grew from it.
struct Candidate {
    general: Rated,
    /// Each is twice the size of the one before. The first is as large as the general tile.
    fast: Vec<Rated>,
}

impl Candidate {
    fn largest(&self) -> &Rated {
        self.fast.last().unwrap_or(&self.general)
    }
}

impl Planner<'_> {
    /// Analyzes `func`, after [unrolling](strips) the loops that would otherwise need gathers.
    pub fn body(&self, func: Function, owns_private_memory: bool) -> Body {
        let body = self.body_as_written(func, owns_private_memory);
        if body.flow.loops.loops.is_empty() || matches!(self.preference(), Preference::Scalar | Preference::Plain) {
            return body;
        }
        let tile = self.general_tiles(std::slice::from_ref(&body))[0];
        let regroups = matches!(self.preference(), Preference::Vector | Preference::Arbitrary);
        let unroll = || strips::unroll_strips(&body, &body.analyze(View::General(tile)), &self.machine, regroups);
        let unrolled = (tile.lanes > 1).then(unroll).flatten();
        unrolled.map_or(body, |func| self.body_as_written(func, owns_private_memory))
    }

    fn body_as_written(&self, func: Function, owns_private_memory: bool) -> Body {
        let size_of = |func: &Function, base: Value| object_size(func, base, self.module, self.request.arguments);
        Body::new(func, owns_private_memory, &self.request.aliasing(), size_of)
    }

    /// Plans a function that calls no other.
    pub fn plan(&self, func: Function, busy: Option<&Busy>, owns_private_memory: bool) -> (Body, Plan) {
        let with_loops = has_loops(&func).then(|| func.clone());
        let body = self.body(func, owns_private_memory);
        let across = self.plan_across_items(&body, busy);
        let alone =
            with_loops.filter(|_| self.tries_iterations(&body, &across)).and_then(|func| self.plan_iterations(&func));
        // Strips make a body's loops seem longer, so each plan is measured against scalar code for its own body.
        let share_across =
            || across.cost / self.rate(&CostModel::new(&body, &self.machine), View::General(Tile::SCALAR)).cost;
        let is_better = |&(_, _, share): &(Body, Plan, f32)| match self.preference() {
            Preference::Iterations => true,
            Preference::Arbitrary => body.size.is_multiple_of(2),
            _ => share < share_across() * self.bias(across.general_tile()),
        };
        alone.filter(is_better).map_or((body, across), |(body, plan, _)| (body, plan))
    }

    fn plan_across_items(&self, body: &Body, busy: Option<&Busy>) -> Plan {
        let model = CostModel::new(body, &self.machine);
        let share = busy.map_or(1.0, |busy| busy.share_in_scalar_code(self.geometry.extents()[busy.axis]));
        let candidate = |tile: Tile| {
            if share > SPARSE {
                return self.grow(&model, tile);
            }
            // Only one work-item at a time can skip those that are idle. A fast tile would guess that all of its own are.
            let all = self.rate(&model, View::General(tile));
            let cost = if tile == Tile::SCALAR { share * all.cost } else { all.cost };
            Candidate { general: Rated { cost, ..all }, fast: Vec::new() }
        };
        let candidates = self.general_tiles(std::slice::from_ref(body)).into_iter().map(candidate);
        let cost = |candidate: &Candidate| candidate.largest().cost * self.bias(candidate.general.tile);
        // On a tie, fewer lanes leave more tasks for the threads.
        let order = |x: &Candidate, y: &Candidate| {
            cost(x).total_cmp(&cost(y)).then(x.general.tile.lanes.cmp(&y.general.tile.lanes))
        };
        let mut best = candidates.min_by(order).expect("some tile is always possible");
        match self.request.style.doublings {
            1.. if !best.fast.is_empty() => best.fast.extend(self.doubled(&model, &best)),
            ..=-1 => drop(best.fast.pop()),
            _ => {}
        }
        let cost = best.largest().cost;
        // One work-item alone has nothing to guess.
        let fast = best.fast.pop().filter(|fast| fast.tile != Tile::SCALAR);
        let edge = fast.as_ref().and_then(|fast| self.rate_edge(&model, &fast.divergence, &best.general));
        Plan {
            edge: edge.map(|edge| edge.divergence),
            general: best.general.divergence,
            fast: fast.map(|fast| fast.divergence),
            cost,
            loop_remarks: Vec::new(),
        }
    }

    /// Gives all of `bodies` the one general tile that is best for them.
    pub fn plan_together(&self, bodies: Vec<Body>) -> Vec<(Body, Plan)> {
        let models: Vec<_> = bodies.iter().map(|body| CostModel::new(body, &self.machine)).collect();
        let cost = |tile: Tile| models.iter().map(|model| self.rate(model, View::General(tile)).cost).sum::<f32>();
        let rated = self.general_tiles(&bodies).into_iter().map(|tile| (cost(tile) * self.bias(tile), tile));
        let tile = rated.min_by(|x, y| x.0.total_cmp(&y.0)).map_or(Tile::SCALAR, |(_, tile)| tile);
        let plan = |Rated { divergence, cost, .. }| Plan::general(divergence, cost);
        let plans: Vec<Plan> = models.iter().map(|model| plan(self.rate(model, View::General(tile)))).collect();
        bodies.into_iter().zip(plans).collect()
    }

    fn preference(&self) -> Preference {
        self.request.style.preference
    }

    /// The factor on a tile's cost that favours the preferred kind of code.
    fn bias(&self, tile: Tile) -> f32 {
        match (self.preference(), tile.lanes) {
            (Preference::Scalar, 1) | (Preference::Vector, 2..) => 1.0 / MODEL_ERROR,
            _ => 1.0,
        }
    }

    /// The general tiles that are worth a look, with those that have vectors first.
    fn general_tiles(&self, bodies: &[Body]) -> Vec<Tile> {
        let lanes = self.machine.lanes;
        let is_aligned = !matches!(self.geometry.range, Range::Items(_));
        if bodies.iter().any(|body| uses_sub_groups(&body.func)) {
            let width = self.request.sub_group_size;
            let is_collective = |body: &Body| body.insts().any(|inst| body.func[inst].op.is_convergent());
            // Code that only asks for its place in the sub-group needs no neighbours.
            let scalar = (!self.waits && !bodies.iter().any(is_collective)).then_some(Tile::SCALAR);
            return [Tile { width, is_aligned, ..Tile::row(lanes.max(width), 0) }].into_iter().chain(scalar).collect();
        }
        if self.obstacle(bodies).is_some() {
            return vec![Tile::SCALAR];
        }
        let extents = self.geometry.extents();
        let axes = (0..3).filter(|&axis| axis == 0 || (extents[usize::from(axis)] > 1 && !self.waits));
        let rows = axes.map(|axis| {
            let extent = extents[usize::from(axis)];
            let is_short = matches!(self.geometry.range, Range::Groups(_)) && extent < lanes.into();
            Tile { width: if is_short { extent as u16 } else { lanes }, is_aligned, ..Tile::row(lanes, axis) }
        });
        rows.chain([Tile::SCALAR]).collect()
    }

    /// What rules out vectors, if anything does.
    fn obstacle(&self, bodies: &[Body]) -> Option<&'static str> {
        let slots = bodies.iter().flat_map(|body| body.func.slots.values());
        let private_bytes = slots.fold(0u64, |bytes, slot| bytes.saturating_add(slot.size));
        let waits = |body: &Body| !waiting_blocks(&body.func, self.calls).is_empty();
        if self.machine.lanes == 1 {
            Some("this back end has no vectors")
        } else if self.preference() == Preference::Plain {
            Some("optimization is off, or vector code would pass the compiler's budget")
        } else if bodies.iter().any(|body| has_vectors(&body.func)) {
            Some("the lanes hold the components of its own vectors")
        } else if private_bytes > MAX_PRIVATE_BYTES {
            Some("a work-item has too much private memory")
        } else {
            (self.waits && bodies.iter().any(waits)).then_some("a loop may wait for another work-item")
        }
    }

    fn grow(&self, model: &CostModel<'_>, general: Tile) -> Candidate {
        let mut candidate = Candidate { general: self.rate(model, View::General(general)), fast: Vec::new() };
        if self.preference() != Preference::Plain && self.is_allowed(model.body, general, general) {
            candidate.fast.push(self.rate_fast(model, general, &candidate.general));
            while let Some(next) = self.doubled(model, &candidate)
                && next.cost < WORTHWHILE * candidate.largest().cost
            {
                candidate.fast.push(next);
            }
        }
        candidate
    }

    /// The best tile of twice the size of the candidate's largest.
    fn doubled(&self, model: &CostModel<'_>, candidate: &Candidate) -> Option<Rated> {
        let tile = candidate.largest().tile;
        let may_widen = tile.lanes > 1 && tile.width == tile.lanes && !uses_sub_groups(&model.body.func);
        let wider = may_widen.then_some(Tile { lanes: 2 * tile.lanes, width: 2 * tile.width, ..tile });
        let row_axes = (0..3).filter(|&axis| !self.waits && (tile.rows == 1 || axis == tile.row_axis));
        let taller = row_axes.map(|row_axis| Tile { rows: 2 * tile.rows, row_axis, ..tile });
        (wider.into_iter().chain(taller))
            .filter(|&tile| self.is_allowed(model.body, tile, candidate.general.tile))
            .map(|tile| self.rate_fast(model, tile, &candidate.general))
            // All rows share one mask, so they cannot take different ways.
            .filter(|rated| !rated.divergence.parts_rows())
            .min_by(|x, y| x.cost.total_cmp(&y.cost))
    }

    /// Whether a fast tile keeps to the limits on size, and fits the range or the work-group.
    fn is_allowed(&self, body: &Body, tile: Tile, general: Tile) -> bool {
        let instructions = body.size * (tile.items() / general.items()) as usize;
        let fits = |(size, extent): (u64, u32)| match self.geometry.range {
            Range::Groups(_) if tile != general => u64::from(extent) % size == 0,
            _ => size <= extent.into(),
        };
        tile.lanes <= MAX_LANES
            && tile.rows <= MAX_ROWS
            && instructions <= self.max_size()
            && tile.size().into_iter().zip(self.geometry.extents()).all(fits)
    }

    fn max_size(&self) -> usize {
        if self.request.style.allows_large_tiles { MAX_LARGE_FAST_SIZE } else { MAX_FAST_SIZE }
    }

    fn rate(&self, model: &CostModel<'_>, view: View) -> Rated {
        let divergence = model.body.analyze(view);
        let tile = divergence.tile();
        let cost = if self.preference() == Preference::Arbitrary {
            arbitrary_cost(tile, model.body)
        } else {
            let extent = self.geometry.extents()[usize::from(tile.lane_axis)];
            // Two busy lanes gain nothing that two scalar rows would not.
            let busy_lanes = if extent < MIN_BUSY_LANES.min(tile.width.into()) { 1 } else { extent };
            let share_in_use = (busy_lanes as f32 / f32::from(tile.width)).min(1.0);
            model.cost(&divergence) / share_in_use
        };
        Rated { tile, cost, divergence }
    }

    /// Also counts the work-items that a fast tile leaves to general ones.
    fn rate_fast(&self, model: &CostModel<'_>, tile: Tile, general: &Rated) -> Rated {
        let mut rated = self.rate(model, View::Fast(tile));
        if self.preference() != Preference::Arbitrary {
            let share = self.share_given_up(model.body, &rated.divergence);
            let fallback = self.rate_edge(model, &rated.divergence, general).map_or(general.cost, |edge| edge.cost);
            rated.cost += share * (fallback - rated.cost).max(0.0);
        }
        rated
    }

    /// The best tile for what a `fast` one gives up, if the style wants one and it beats general tiles. It either masks what
    /// that one guessed, or is so much smaller that most of its guesses hold.
    fn rate_edge(&self, model: &CostModel<'_>, fast: &Divergence, general: &Rated) -> Option<Rated> {
        if !self.request.style.masks_edges {
            return None;
        }
        let tile = fast.tile();
        let guesses_less = |edge: &Rated| {
            model.body.insts().any(|inst| fast.guessed.contains(inst) && !edge.divergence.guessed.contains(inst))
        };
        let masked =
            [tile, general.tile].map(|tile| self.rate(model, View::Edge(tile))).into_iter().filter(guesses_less);
        let smaller = (tile != general.tile).then(|| {
            let rated = self.rate(model, View::Fast(general.tile));
            let share_lost = f32::from(general.tile.lanes) / f32::from(tile.lanes);
            Rated { cost: rated.cost + share_lost * (general.cost - rated.cost).max(0.0), ..rated }
        });
        (masked.chain(smaller))
            .filter(|edge| !edge.divergence.parts_rows() && edge.cost < WORTHWHILE * general.cost)
            .min_by(|x, y| x.cost.total_cmp(&y.cost))
    }

    /// The share of all work-items that are expected to lie in fast tiles that give up.
    fn share_given_up(&self, body: &Body, divergence: &Divergence) -> f32 {
        let mut guesses = body.insts().filter(|&inst| divergence.guessed.contains(inst)).peekable();
        let mut lost_tiles = [0.0; 3];
        if let Range::Items(_) = self.geometry.range {
            lost_tiles = [if guesses.peek().is_some() { TILES_LOST_TO_GUESSES } else { TILES_LOST_AT_EDGE }; 3];
        } else {
            // Fast tiles divide a work-group evenly, but a test of a local id, such as `id < 4`, fails in every group.
            let operands = guesses.flat_map(|inst| &body.func[inst].args);
            let tested_axes = operands.filter_map(|&arg| coordinate(&body.func, arg));
            tested_axes.for_each(|axis| lost_tiles[usize::from(axis)] = TILES_LOST_TO_GUESSES);
        }
        let size = divergence.tile().size();
        let extents = self.geometry.extents();
        (0..3).map(|axis| lost_tiles[axis] * (size[axis] - 1) as f32 / extents[axis] as f32).sum::<f32>().min(1.0)
    }
}

/// A cost that varies threefold by a hash, and falls with the tile's size so that large tiles get their turn.
fn arbitrary_cost(tile: Tile, body: &Body) -> f32 {
    const LEAST: u64 = 512;
    let noise = FxBuildHasher.hash_one((tile.size(), tile.lanes, body.size)) % (2 * LEAST);
    (LEAST + noise) as f32 / (tile.items() as f32).sqrt()
}
