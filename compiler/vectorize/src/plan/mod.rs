//! Chooses the tiles for a body.
//!
//! Each candidate starts one register wide, along some dimension or scalar, and is doubled, in lanes or in rows, for
//! as long as the [cost model](cost) sees a gain worth the longer compile.

mod cost;
mod remarks;
mod strips;

pub use remarks::remarks;

use crate::analysis::{Analysis, Body, Callees, View, coordinate, waiting_blocks};
use crate::prepare::index::extent;
use crate::prepare::{Geometry, uses_sub_groups};
use crate::{Range, Request, Tile};
use cost::Model;
use rustc_hash::FxBuildHasher;
use std::hash::BuildHasher;
use weft_ir::*;

/// A doubling must bring the cost down to this share.
const WORTHWHILE: f32 = 0.93;
/// How far off the cost model can be.
const MODEL_ERROR: f32 = 3.0;
/// The most instructions, times registers, in a fast tile.
const MAX_FAST_SIZE: usize = 1600;
/// Masks travel as 64 bits.
const MAX_LANES: u16 = 64;
const MAX_ROWS: u16 = 16;
/// With more private memory than this, a work-item runs alone.
const MAX_PRIVATE_BYTES: u64 = 1 << 20;

/// Choices that the cost model cannot be sure of. All give the same results, so a caller may time them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Style {
    pub lean: Lean,
    /// Tiles of one doubling more, or less, than seems best.
    pub doublings: i8,
    /// Tiles may be several times as large as suits a first launch.
    pub lavish: bool,
    pub prefetches: bool,
    /// Stores may bypass the caches.
    pub streams: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Lean {
    #[default]
    Cheapest,
    Scalar,
    Vector,
    /// The least code, whatever it costs to run: one work-item at a time, or one sub-group if the kernel uses them.
    Plain,
    /// Tiles picked by a hash, for tests.
    Arbitrary,
}

impl Style {
    fn bias(self, seed: Tile) -> f32 {
        match (self.lean, seed.lanes) {
            (Lean::Scalar, 1) | (Lean::Vector, 2..) => 1.0 / MODEL_ERROR,
            _ => 1.0,
        }
    }
}

pub struct Plan {
    pub general: Analysis,
    pub fast: Option<Analysis>,
}

impl Plan {
    pub fn general_tile(&self) -> Tile {
        self.general.view.tile().unwrap_or(Tile::SCALAR)
    }

    /// What most work-items run.
    pub fn main(&self) -> &Analysis {
        self.fast.as_ref().unwrap_or(&self.general)
    }

    pub fn main_tile(&self) -> Tile {
        self.main().view.tile().unwrap_or(Tile::SCALAR)
    }
}

pub struct Planner<'a> {
    pub module: &'a Module,
    pub request: &'a Request<'a>,
    pub geometry: Geometry,
    pub calls: Callees,
    /// Some part of the kernel [may wait](crate::Needs::waits). All its tiles are then one row along dimension 0, so
    /// that work-items draw their tickets in the order in which they will wait.
    pub waits: bool,
}

impl Planner<'_> {
    /// The body, or one that suits vectors better.
    pub fn adapt(&self, func: Function, scratch: bool) -> Body {
        let extent = |func: &Function, base: Value| extent(func, base, self.module, self.request.arguments);
        let body = Body::new(func, scratch, extent);
        let seed = self.seeds(&[&body])[0];
        let may_gain = seed.lanes > 1
            && !matches!(self.request.style.lean, Lean::Scalar | Lean::Plain)
            && !body.flow.loops.loops.is_empty();
        let unroll = || strips::unroll_strips(&body, &body.analyze(View::General(seed)), self.request.target.lanes());
        may_gain.then(unroll).flatten().map_or(body, |func| Body::new(func, scratch, extent))
    }

    pub fn plan(&self, body: &Body) -> Plan {
        let model = Model::new(body, self.request.target);
        let grown = self.seeds(&[body]).into_iter().map(|seed| (seed, self.grow(body, &model, seed)));
        let biased =
            |(seed, growth): &(Tile, Vec<Rated>)| growth[growth.len() - 1].cost * self.request.style.bias(*seed);
        let (_, mut growth) = grown.min_by(|x, y| biased(x).total_cmp(&biased(y))).expect("there is always a seed");
        match self.request.style.doublings {
            1.. if growth.len() > 1 => growth.extend(self.doubled(body, &model, &growth)),
            ..=-1 if growth.len() > 1 => drop(growth.pop()),
            _ => {}
        }
        let fast = growth.drain(1..).next_back().filter(|fast| fast.tile != Tile::SCALAR).map(|fast| fast.analysis);
        Plan { general: growth.remove(0).analysis, fast }
    }

    /// Functions that call each other pass values lane for lane, so they share one general tile.
    pub fn plan_together(&self, bodies: &[&Body]) -> Tile {
        let models: Vec<_> = bodies.iter().map(|body| Model::new(body, self.request.target)).collect();
        let cost = |tile: Tile| -> f32 {
            bodies.iter().zip(&models).map(|(body, model)| self.rate(body, model, View::General(tile)).cost).sum()
        };
        let seeds = self.seeds(bodies).into_iter().map(|tile| (cost(tile) * self.request.style.bias(tile), tile));
        seeds.min_by(|x, y| x.0.total_cmp(&y.0)).map_or(Tile::SCALAR, |(_, tile)| tile)
    }

    /// The general tiles that are worth a look.
    fn seeds(&self, bodies: &[&Body]) -> Vec<Tile> {
        let lanes = self.request.target.lanes();
        if bodies.iter().any(|body| uses_sub_groups(&body.func)) {
            let width = self.request.sub_group_size;
            return vec![Tile { width, ..Tile::row(lanes.max(width), 0) }];
        }
        let extents = self.geometry.extents();
        let axes = (0..3).filter(|&axis| axis == 0 || (extents[usize::from(axis)] > 1 && !self.waits));
        let rows = axes.map(|axis| {
            let extent = extents[usize::from(axis)];
            let is_short = matches!(self.geometry.range, Range::Groups(_)) && extent < lanes.into();
            Tile { width: if is_short { extent as u16 } else { lanes }, ..Tile::row(lanes, axis) }
        });
        let vectors_allowed = self.obstacle(bodies).is_none();
        rows.filter(|_| vectors_allowed).chain([Tile::SCALAR]).collect()
    }

    /// What rules out vectors, if anything does.
    fn obstacle(&self, bodies: &[&Body]) -> Option<&'static str> {
        let private: u64 =
            bodies.iter().flat_map(|body| body.func.slots.values()).map(|slot| slot.size.min(1 << 40)).sum();
        if self.request.target.lanes() == 1 {
            Some("this back end has no vectors")
        } else if self.request.style.lean == Lean::Plain {
            Some("optimization is off, or vector code would pass the compiler's budget")
        } else if private > MAX_PRIVATE_BYTES {
            Some("a work-item has too much private memory")
        } else {
            let waits = |body: &&Body| !waiting_blocks(&body.func, self.calls).is_empty();
            (self.waits && bodies.iter().any(waits)).then_some("a loop may wait for another work-item")
        }
    }

    /// The general tile, then fast tiles of rising size, each better than the last.
    fn grow(&self, body: &Body, model: &Model<'_>, seed: Tile) -> Vec<Rated> {
        let mut growth = vec![self.rate(body, model, View::General(seed))];
        if self.request.style.lean != Lean::Plain && self.fits(body, seed, seed) {
            growth.push(self.rate_fast(body, model, seed, &growth[0]));
            while let Some(next) = self.doubled(body, model, &growth)
                && next.cost < WORTHWHILE * growth[growth.len() - 1].cost
            {
                growth.push(next);
            }
        }
        growth
    }

    /// The best tile of twice the last one's size.
    fn doubled(&self, body: &Body, model: &Model<'_>, growth: &[Rated]) -> Option<Rated> {
        let (general, tile) = (&growth[0], growth[growth.len() - 1].tile);
        let may_widen = tile.lanes > 1 && tile.width == tile.lanes && !uses_sub_groups(&body.func);
        let wider = may_widen.then_some(Tile { lanes: 2 * tile.lanes, width: 2 * tile.width, ..tile });
        let axes = (0..3).filter(|&axis| !self.waits && (tile.rows == 1 || axis == tile.row_axis));
        let taller = axes.map(|row_axis| Tile { rows: 2 * tile.rows, row_axis, ..tile });
        (wider.into_iter().chain(taller))
            .filter(|&tile| self.fits(body, tile, general.tile))
            .map(|tile| self.rate_fast(body, model, tile, general))
            .filter(|rated| rated.tile.rows == 1 || !rated.analysis.has_divergence())
            .min_by(|x, y| x.cost.total_cmp(&y.cost))
    }

    fn fits(&self, body: &Body, tile: Tile, seed: Tile) -> bool {
        let size = body.size * (tile.items() / seed.items()) as usize;
        let limit = if self.request.style.lavish { 4 * MAX_FAST_SIZE } else { MAX_FAST_SIZE };
        let within = |(size, extent): (u64, u32)| match self.geometry.range {
            Range::Groups(_) if tile != seed => u64::from(extent) % size == 0,
            _ => size <= extent.into(),
        };
        tile.lanes <= MAX_LANES
            && tile.rows <= MAX_ROWS
            && size <= limit
            && tile.size().into_iter().zip(self.geometry.extents()).all(within)
    }

    fn rate(&self, body: &Body, model: &Model<'_>, view: View) -> Rated {
        let (tile, analysis) = (view.tile().unwrap_or(Tile::SCALAR), body.analyze(view));
        let filled = (self.geometry.extents()[usize::from(tile.lane_axis)] as f32 / f32::from(tile.width)).min(1.0);
        let cost = match self.request.style.lean {
            Lean::Arbitrary => {
                let noise = FxBuildHasher.hash_one((tile.size(), tile.lanes, body.size)) % 1024;
                (512 + noise) as f32 / (tile.items() as f32).sqrt()
            }
            _ => model.cost(&analysis) / filled,
        };
        Rated { tile, cost, analysis }
    }

    /// Also counts the work-items that a fast tile leaves to the general one, at the edges and at boundaries.
    fn rate_fast(&self, body: &Body, model: &Model<'_>, tile: Tile, general: &Rated) -> Rated {
        let mut rated = self.rate(body, model, View::Fast(tile));
        let mut guesses = body.insts().filter(|&inst| rated.analysis.guessed.contains(inst)).peekable();
        let mut lost_tiles = [0.0; 3];
        if let Range::Items(_) = self.geometry.range {
            // The extents are lower bounds.
            lost_tiles = [if guesses.peek().is_some() { 0.5 } else { 0.2 }; 3];
        } else {
            let compared =
                guesses.flat_map(|inst| &body.func[inst].args).filter_map(|&arg| coordinate(&body.func, arg));
            compared.for_each(|axis| lost_tiles[usize::from(axis)] = 0.5);
        }
        let (sizes, extents) = (tile.size(), self.geometry.extents());
        let lost = (0..3).map(|axis| lost_tiles[axis] * (sizes[axis] - 1) as f32 / extents[axis] as f32).sum::<f32>();
        if self.request.style.lean != Lean::Arbitrary {
            rated.cost += lost.min(1.0) * (general.cost - rated.cost).max(0.0);
        }
        rated
    }
}

struct Rated {
    tile: Tile,
    /// In cycles per work-item.
    cost: f32,
    analysis: Analysis,
}
