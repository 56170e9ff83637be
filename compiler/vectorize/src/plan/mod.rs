//! Chooses the tiles for a body.
//!
//! Each candidate starts one register wide, along some dimension or scalar, and is doubled, in lanes or in rows, for
//! as long as the [cost model](cost) sees a gain worth the longer compile.

mod cost;
mod remarks;

pub use remarks::remarks;

use crate::analysis::{Analysis, Body, View};
use crate::prepare::Geometry;
use crate::{Range, Request, Tile};
use cost::Model;
use weft_ir::*;

/// A doubling must bring the cost down to this share.
const WORTHWHILE: f32 = 0.93;
/// The most instructions, times registers, in a fast tile.
const MAX_FAST_SIZE: usize = 1600;
/// Masks travel as 64 bits.
const MAX_LANES: u16 = 64;
const MAX_ROWS: u16 = 16;
/// With more private memory than this, a work-item runs alone.
const MAX_PRIVATE_BYTES: u64 = 1 << 20;

/// Which kind of code to make. All give the same results, so a caller may time them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Style {
    #[default]
    Cheapest,
    Scalar,
    Vector,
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
    pub request: &'a Request<'a>,
    pub geometry: Geometry,
}

impl Planner<'_> {
    pub fn plan(&self, body: &Body) -> Plan {
        let model = Model::new(body, self.request.target);
        let seeds = self.seeds(&[body]);
        let grown = seeds.iter().map(|&seed| (seed, self.grow(body, &model, seed)));
        let (seed, (_, fast)) = grown.min_by(|x, y| x.1.0.total_cmp(&y.1.0)).unwrap_or((Tile::SCALAR, (0.0, None)));
        Plan { general: body.analyze(View::General(seed)), fast }
    }

    /// Functions that call each other pass values lane for lane, so they share one general tile.
    pub fn plan_together(&self, bodies: &[&Body]) -> Tile {
        let models: Vec<_> = bodies.iter().map(|body| Model::new(body, self.request.target)).collect();
        let cost = |tile: Tile| -> f32 {
            bodies.iter().zip(&models).map(|(body, model)| model.cost(&body.analyze(View::General(tile)))).sum()
        };
        let seeds = self.seeds(bodies).into_iter().map(|tile| (cost(tile), tile));
        seeds.min_by(|x, y| x.0.total_cmp(&y.0)).map_or(Tile::SCALAR, |(_, tile)| tile)
    }

    /// The general tiles that are worth a look.
    fn seeds(&self, bodies: &[&Body]) -> Vec<Tile> {
        let lanes = self.request.target.lanes();
        if bodies.iter().any(|body| uses_sub_groups(body)) {
            let width = self.request.sub_group_size;
            return vec![Tile { width, ..Tile::row(lanes.max(width), 0) }];
        }
        let extents = self.geometry.extents();
        let axes = (0..3).filter(|&axis| axis == 0 || extents[usize::from(axis)] > 1);
        let rows = axes.map(|axis| {
            let extent = extents[usize::from(axis)];
            let is_short = matches!(self.geometry.range, Range::Groups(_)) && extent < lanes.into();
            Tile { width: if is_short { extent as u16 } else { lanes }, ..Tile::row(lanes, axis) }
        });
        let private: u64 =
            bodies.iter().flat_map(|body| body.func.slots.values()).map(|slot| slot.size.min(1 << 40)).sum();
        let vectors_allowed = lanes > 1 && private <= MAX_PRIVATE_BYTES && !bodies.iter().any(|body| may_spin(body));
        match self.request.style {
            Style::Vector if vectors_allowed => rows.collect(),
            Style::Cheapest if vectors_allowed => rows.chain([Tile::SCALAR]).collect(),
            _ => vec![Tile::SCALAR],
        }
    }

    /// The cost of the best tile that grows from `seed`, and its analysis if it is a fast one.
    fn grow(&self, body: &Body, model: &Model<'_>, seed: Tile) -> (f32, Option<Analysis>) {
        let rate = |tile: Tile| {
            let analysis = body.analyze(View::Fast(tile));
            (tile.rows == 1 || !analysis.has_divergence()).then(|| (model.cost(&analysis), tile, analysis))
        };
        let fits = |tile: &Tile| {
            let registers = usize::from(tile.rows) * usize::from(tile.lanes / seed.lanes);
            let extents = tile.size().into_iter().zip(self.geometry.extents().map(u64::from));
            let mut extents = extents.map(|(size, extent)| match self.geometry.range {
                Range::Groups(_) if *tile != seed => extent % size == 0,
                _ => size <= extent,
            });
            tile.lanes <= MAX_LANES
                && tile.rows <= MAX_ROWS
                && registers * body.size <= MAX_FAST_SIZE
                && extents.all(|fits| fits)
        };
        let Some(mut best) = Some(seed).filter(fits).and_then(rate) else {
            let filled = (self.geometry.extents()[usize::from(seed.lane_axis)] as f32 / f32::from(seed.width)).min(1.0);
            return (model.cost(&body.analyze(View::General(seed))) / filled, None);
        };
        let may_widen = seed.lanes > 1 && seed.width == seed.lanes && !uses_sub_groups(body);
        loop {
            let tile = best.1;
            let wider = may_widen.then_some(Tile { lanes: 2 * tile.lanes, width: 2 * tile.width, ..tile });
            let axes = (0..3).filter(|&axis| tile.rows == 1 || axis == tile.row_axis);
            let taller = axes.map(|row_axis| Tile { rows: 2 * tile.rows, row_axis, ..tile });
            match wider.into_iter().chain(taller).filter(fits).filter_map(rate).min_by(|x, y| x.0.total_cmp(&y.0)) {
                Some(next) if next.0 < WORTHWHILE * best.0 => best = next,
                _ => return (best.0, (best.1 != Tile::SCALAR).then_some(best.2)),
            }
        }
    }
}

fn uses_sub_groups(body: &Body) -> bool {
    body.insts()
        .any(|inst| matches!(body.func[inst].op, Op::SubGroup(_) | Op::Query(Query::Fact(Fact::SubGroupLocalId))))
}

/// Whether a loop may wait for a lock, which in lockstep another lane could hold for ever.
fn may_spin(body: &Body) -> bool {
    let looping = body.flow.order.iter().filter(|&&block| body.flow.loops.depth(block) > 0);
    let mut ops = looping.flat_map(|&block| &body.func[block].insts).map(|&inst| body.func[inst].op);
    ops.any(|op| matches!(op, Op::Atomic(Atomic::Exchange | Atomic::CompareExchange, _)))
}
