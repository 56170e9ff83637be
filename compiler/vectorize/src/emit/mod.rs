//! Writes a body's code for one tile.
//!
//! Each scalar value becomes one value per row, or one for all if the rows agree. That value is a scalar, the first
//! lane, where the stride is exact, and a vector otherwise.

mod butterfly;
mod collective;
mod control;
mod guess;
mod lookup;
mod memory;
mod prefetch;
mod scattered;
mod serial;
mod shuffles;

pub use serial::SCRATCH_BYTES;

use crate::analysis::{Analysis, Body, Rows, Stride};
use crate::{Frame, Tile};
use rustc_hash::FxHashMap;
use weft_ir::*;

/// Where a tile runs. All values belong to the function being written.
#[derive(Clone, Copy)]
pub struct Place<'a> {
    pub frame: Value,
    pub layout: &'a Frame,
    pub group_id: [Value; 3],
    pub local_size: [Value; 3],
    /// The offsets of the body's private variables, and of some memory for passing lanes through.
    pub slots: &'a PrimaryMap<Slot, i64>,
    pub scratch: i64,
    pub register_lanes: u16,
    /// Every coordinate fits an `i32`.
    pub small_coordinates: bool,
    /// If accesses are to be prefetched: the id that tells the next tiles from this one.
    pub ahead: Option<Axis>,
    /// Emitting stops short once the function has more values than this, and the caller must then discard it.
    pub max_values: usize,
    /// The coordinates of the tile's first work-item.
    pub origin: [Value; 3],
}

/// Leaves the builder where the tile has ended. `mask` names the lanes that hold work-items, of which there is at
/// least one. A failed guess leads to `give_up`.
pub fn tile(
    b: &mut Builder<'_>,
    body: &Body,
    analysis: &Analysis,
    place: Place<'_>,
    mask: Value,
    give_up: Option<Block>,
) {
    let tile = analysis.view.tile().unwrap_or(Tile::SCALAR);
    let mut values = SecondaryMap::new();
    values.resize(body.func.values.len());
    Emitter { b, body, func: &body.func, analysis, tile, place, mask, give_up, values }.run();
}

struct Emitter<'a, 'f> {
    b: &'a mut Builder<'f>,
    body: &'a Body,
    func: &'a Function,
    analysis: &'a Analysis,
    tile: Tile,
    place: Place<'a>,
    /// The lanes that are active in the current block. Tiles with several rows do not diverge, so rows share it.
    mask: Value,
    give_up: Option<Block>,
    values: SecondaryMap<Value, Values>,
}

impl Emitter<'_, '_> {
    fn rows(&self, value: Value) -> usize {
        if self.analysis.shape(value).rows == Rows::Same { 1 } else { self.tile.rows.into() }
    }

    /// `value` as it is kept.
    fn get(&mut self, value: Value, row: usize) -> Value {
        let copies = &self.values[value];
        self.b.func.import_constant(self.func, value).unwrap_or_else(|| copies[row.min(copies.len() - 1)])
    }

    fn vector(&mut self, value: Value, row: usize) -> Value {
        let kept = self.get(value, row);
        match self.analysis.stride(value) {
            Stride::Exact(step) => ramp(self.b, kept, step, self.tile.lanes),
            _ => kept,
        }
    }

    /// `value` in the form in which `like` is kept.
    fn as_form_of(&mut self, value: Value, like: Value, row: usize) -> Value {
        if self.analysis.stride(like).is_exact() { self.get(value, row) } else { self.vector(value, row) }
    }

    fn kept_type(&self, value: Value) -> Type {
        let ty = self.func.ty(value);
        if self.analysis.stride(value).is_exact() { ty } else { ty.by(self.tile.lanes) }
    }

    fn block(&mut self, position: usize) {
        let body = self.body;
        let clusters: FxHashMap<_, _> = body.clusters[position].iter().map(|cluster| (cluster.at, cluster)).collect();
        for &inst in &body.func[body.flow.order[position]].insts {
            self.b.location = body.func[inst].location;
            if body.func[inst].op.access().is_some() {
                clusters.get(&inst).into_iter().for_each(|cluster| self.cluster(cluster));
            } else if self.analysis.guessed.contains(inst) {
                self.values[inst] = self.guess(inst);
            } else {
                self.values[inst] = (0..self.rows(inst)).map(|row| self.inst(inst, row)).collect();
            }
        }
    }

    fn inst(&mut self, inst: Value, row: usize) -> Value {
        let Inst { op, ref args, .. } = self.func[inst];
        match op {
            Op::Query(query) => self.query(query, row),
            Op::Slot(slot) => self.b.ptr_add_imm(self.place.frame, self.place.slots[slot]),
            Op::Global(global) => self.place.layout.address(self.b, self.place.frame, global),
            Op::Argument(index) => {
                self.b.ptr_add_imm(self.place.frame, self.place.layout.argument_offsets[index as usize] as i64)
            }
            Op::Atomic(atomic, space, ordering) => self.atomic(inst, atomic, space, ordering, row),
            Op::CallHost => self.each_lane(inst, row),
            Op::Call(_) => {
                let lanes = self.mask_bits();
                self.b.inst(op, Type::VOID, &[self.place.frame, lanes])
            }
            Op::SubGroup(collective) => self.collective(inst, collective, row),
            Op::Prefetch if !self.analysis.stride(args[0]).is_exact() => self.mask,
            _ => {
                let operand = |(position, &arg): (usize, &Value)| match op {
                    Op::Prefetch => self.get(arg, row),
                    Op::Select if position == 0 && self.analysis.stride(arg).is_exact() => self.get(arg, row),
                    _ => self.as_form_of(arg, inst, row),
                };
                let operands: Values = args.iter().enumerate().map(operand).collect();
                let ty = if op == Op::Prefetch { Type::VOID } else { self.kept_type(inst) };
                self.b.inst(op, ty, &operands)
            }
        }
    }

    fn query(&mut self, query: Query, row: usize) -> Value {
        let (tile, row) = (self.tile, row as i64);
        match query {
            Query::Axis(Axis::Lane, dimension) => {
                let pitch = if dimension == tile.row_axis { tile.row_pitch().into() } else { 0 };
                self.b.binary_imm(Binary::Add, self.place.origin[usize::from(dimension)], row * pitch)
            }
            Query::Axis(Axis::GroupId, dimension) => self.place.group_id[usize::from(dimension)],
            Query::Axis(Axis::LocalSize, dimension) => self.place.local_size[usize::from(dimension)],
            Query::Fact(Fact::Frame) => self.place.frame,
            Query::Fact(Fact::TileItem) => self.b.int(Type::I64, row * i64::from(tile.lanes)),
            Query::Fact(Fact::TileItems) => self.b.int(Type::I64, tile.items().into()),
            Query::Fact(Fact::SubGroupLocalId) => self.b.int(Type::I64, 0),
            _ => unreachable!("{query:?} outlived preparation"),
        }
    }

    fn mask_bits(&mut self) -> Value {
        mask_bits(self.b, self.mask)
    }
}

fn mask_bits(b: &mut Builder<'_>, mask: Value) -> Value {
    let lanes = (0..b.ty(mask).lanes).map(|lane| Some(b.func.const_lane(mask, lane.into())? << lane));
    match lanes.sum::<Option<u64>>() {
        Some(bits) => b.func.constant(Type::I64, bits),
        None => b.inst(Op::MaskBits, Type::I64, &[mask]),
    }
}

/// The vector that starts at `first` and rises by `step`.
pub fn ramp(b: &mut Builder<'_>, first: Value, step: i64, lanes: u16) -> Value {
    let firsts = b.splat(first, lanes);
    if step == 0 {
        return firsts;
    }
    let rise = b.func.lane_constant(b.ty(firsts), |lane| lane.wrapping_mul(step as u64));
    b.binary(Binary::Add, firsts, rise)
}

fn any(b: &mut Builder<'_>, mask: Value) -> Value {
    b.inst(Op::Any, Type::BOOL, &[mask])
}
