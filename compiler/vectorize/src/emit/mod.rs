//! Writes a body's code for one tile.
//!
//! Each value of the body becomes one *copy* for each row, or one for all if the rows agree. Its [`Stride`] says how a
//! copy is *kept*: as a scalar, that of the first lane, if the stride is exact, and else as a vector. With 4 lanes:
//!
//! ```text
//! i = id + 1        i = origin + 1                     a scalar, which stands for i, i + 1, i + 2, i + 3
//! x = a[i]          x = load 4 lanes at a + 4 * i
//! y = x + i         y = x + (splat(i) + (0, 1, 2, 3))  the scalar is expanded where a vector needs it
//! ```
//!
//! This module does arithmetic and queries. [`control`] walks the blocks, [`memory`] does loads and stores, [`guess`] the
//! tests of a fast tile, [`bulk`] long copies, [`serial`] atomics and host calls, [`collective`] sub-group operations,
//! [`joined`] the rows that share a register, and [`uneven`] the loops that scalar rows leave one by one.

mod bulk;
mod collective;
mod control;
mod guess;
mod joined;
mod lookup;
mod memory;
mod nearby;
mod prefetch;
mod scattered;
mod serial;
mod shuffles;
mod transfer;
mod uneven;
mod unmasked;
mod window;

pub use serial::SCRATCH_BYTES;

use crate::analysis::{Body, Bulk, Divergence, Stride};
use crate::components::rows_to_join;
use crate::prepare::index::Site;
use crate::{Frame, Tile};
use rustc_hash::FxHashMap;
use weft_ir::*;

/// Where a tile runs. All values belong to the function being written.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub frame: Value,
    pub layout: &'a Frame,
    pub group_id: [Value; 3],
    pub local_size: [Value; 3],
    /// The offsets in the frame of the body's private variables.
    pub slots: &'a PrimaryMap<Slot, i64>,
    /// The offset of some memory for taking vectors apart.
    pub scratch: i64,
    pub machine: &'a Description,
    /// It divides a group's rows, unless the group is run as one row.
    pub sub_group_size: u16,
    /// Every coordinate fits an `i32`.
    pub small_coordinates: bool,
    /// If accesses are to be prefetched: the id that tells the next tiles from this one.
    pub prefetch_along: Option<Axis>,
    /// Whether a divergent loop may get a second copy, [without masks](unmasked).
    pub copies_loops: bool,
    /// Emitting stops short once the function has more values than this, and the caller must then discard it.
    pub max_values: usize,
    /// The coordinates of the tile's first work-item.
    pub origin: [Value; 3],
}

impl Context<'_> {
    /// The value of an address or a query that is the same for all tiles of a work-group.
    pub fn answer(&self, b: &mut Builder<'_>, op: Op) -> Option<Value> {
        Some(match op {
            Op::Query(Query::Axis(Axis::GroupId, dimension)) => self.group_id[usize::from(dimension)],
            Op::Query(Query::Axis(Axis::LocalSize, dimension)) => self.local_size[usize::from(dimension)],
            Op::Query(Query::Fact(Fact::Frame)) => self.frame,
            Op::Slot(slot) => b.ptr_add_imm(self.frame, self.slots[slot]),
            Op::Global(global) => self.layout.address(b, self.frame, global),
            Op::Argument(index) => b.ptr_add_imm(self.frame, self.layout.argument_offsets[index as usize] as i64),
            _ => return None,
        })
    }
}

/// Leaves the builder where the tile has ended. `mask` names the lanes that hold work-items, of which there is at
/// least one. A failed guess leads to `give_up`.
pub fn tile(
    b: &mut Builder<'_>,
    body: &Body,
    divergence: &Divergence,
    context: Context<'_>,
    mask: Value,
    give_up: Option<Block>,
) {
    let tile = divergence.tile();
    let mut values = SecondaryMap::new();
    values.resize(body.func.values.len());
    let batch_rows = rows_to_join(body, divergence, context.machine);
    Emitter {
        b,
        body,
        func: &body.func,
        divergence,
        tile,
        batch_rows,
        context,
        all_lanes: mask,
        mask,
        position: 0,
        give_up,
        values,
        held: Vec::new(),
    }
    .run();
}

struct Emitter<'a, 'f> {
    b: &'a mut Builder<'f>,
    body: &'a Body,
    func: &'a Function,
    divergence: &'a Divergence,
    tile: Tile,
    /// How many rows are [`joined`].
    batch_rows: usize,
    context: Context<'a>,
    /// The lanes that hold work-items.
    all_lanes: Value,
    /// The lanes that are active in the current block. Rows never take different ways, so they share it.
    mask: Value,
    /// That of the current block, in the flow.
    position: usize,
    give_up: Option<Block>,
    /// The copies of each of the body's values.
    values: SecondaryMap<Value, Values>,
    /// The vectors that are [in memory](Self::held_lane), each with the block that has put it there.
    held: Vec<(Block, Value)>,
}

impl Emitter<'_, '_> {
    /// One row of `value`, as it is kept.
    fn get(&mut self, value: Value, row: usize) -> Value {
        if self.rows_in_a_copy(value) > 1 {
            return self.row_of(value, row);
        }
        let copies = &self.values[value];
        self.b.func.import_constant(self.func, value).unwrap_or_else(|| copies[row.min(copies.len() - 1)])
    }

    /// `value` with all its lanes.
    fn vector(&mut self, value: Value, row: usize) -> Value {
        let kept = self.get(value, row);
        match self.divergence.stride(value) {
            Stride::Exact(step) => ramp(self.b, kept, step, self.tile.lanes),
            _ => kept,
        }
    }

    /// `value` in the form in which `like` is kept.
    fn as_form_of(&mut self, value: Value, like: Value, row: usize) -> Value {
        if self.divergence.stride(like).is_exact() { self.get(value, row) } else { self.vector(value, row) }
    }

    fn kept_type(&self, value: Value) -> Type {
        let ty = self.func.ty(value);
        if self.divergence.stride(value).is_exact() { ty } else { ty.by(self.tile.lanes) }
    }

    /// The type of each copy of a block's parameter.
    fn copy_types(&self, param: Value) -> impl ExactSizeIterator<Item = Type> + use<> {
        let (ty, rows) = (self.kept_type(param), self.rows_in_a_copy(param));
        std::iter::repeat_n(ty.by(ty.lanes * rows as u16), self.divergence.copies(param) / rows)
    }

    fn block(&mut self, position: usize) {
        self.position = position;
        let body = self.body;
        let clusters: FxHashMap<_, _> = body.clusters[position].iter().map(|cluster| (cluster.at, cluster)).collect();
        for &inst in &body.func[body.flow.order[position]].insts {
            self.b.location = body.func[inst].location;
            if Site::of(&body.func, inst).is_some() {
                clusters.get(&inst).into_iter().for_each(|cluster| self.cluster(cluster));
            } else if let Some(bulk) = Bulk::of(&body.func, inst) {
                self.bulk(&bulk, position);
            } else if self.divergence.guessed.contains(inst) {
                self.values[inst] = self.guess(inst);
            } else if self.rows_in_a_copy(inst) > 1 {
                self.values[inst] = self.joined(inst);
            } else {
                self.values[inst] = (0..self.divergence.copies(inst)).map(|row| self.inst(inst, row)).collect();
            }
        }
    }

    fn inst(&mut self, inst: Value, row: usize) -> Value {
        let Inst { op, ref args, .. } = self.func[inst];
        match op {
            _ if let Some(value) = self.context.answer(self.b, op) => value,
            Op::Query(query) => self.query(query, row),
            Op::Atomic(atomic, space, ordering) => self.atomic(inst, atomic, space, ordering, row),
            Op::CallHost | Op::Marker(_) => self.each_lane(inst, row),
            Op::Call(_) => {
                let lanes = self.mask_bits();
                self.b.inst(op, Type::VOID, &[self.context.frame, lanes])
            }
            Op::SubGroup(collective) => self.collective(inst, collective, row),
            // Dropped. Nothing reads the result, so any value will do.
            Op::Prefetch if !self.divergence.stride(args[0]).is_exact() => self.mask,
            _ => {
                let operand = |(position, &arg): (usize, &Value)| match op {
                    Op::Prefetch => self.get(arg, row),
                    Op::Select if position == 0 && self.divergence.stride(arg).is_exact() => self.get(arg, row),
                    _ => self.as_form_of(arg, inst, row),
                };
                let operands: Values = args.iter().enumerate().map(operand).collect();
                let ty = if op == Op::Prefetch { Type::VOID } else { self.kept_type(inst) };
                let op = self.b.func.import_op(self.func, op);
                self.b.inst(op, ty, &operands)
            }
        }
    }

    fn query(&mut self, query: Query, row: usize) -> Value {
        let tile = self.tile;
        let row = row as i64;
        match query {
            Query::Axis(Axis::Lane, dimension) => {
                let pitch = if dimension == tile.row_axis { tile.row_pitch().into() } else { 0 };
                self.b.binary_imm(Binary::Add, self.context.origin[usize::from(dimension)], row * pitch)
            }
            Query::Fact(Fact::TileItem) => self.b.int(Type::I64, row * i64::from(tile.lanes)),
            Query::Fact(Fact::TileItems) => self.b.int(Type::I64, tile.items().into()),
            Query::Fact(Fact::SubGroupLocalId) if tile.is_one_item => self.b.int(Type::I64, row),
            Query::Fact(Fact::SubGroupLocalId) if tile.lanes > 1 => self.b.int(Type::I64, 0),
            Query::Fact(Fact::SubGroupLocalId) => {
                let id = self.query(Query::Axis(Axis::Lane, 0), row as usize);
                self.b.binary_imm(Binary::And, id, i64::from(self.context.sub_group_size) - 1)
            }
            _ => unreachable!("{query:?} outlived preparation"),
        }
    }

    fn mask_bits(&mut self) -> Value {
        mask_bits(self.b, self.mask)
    }
}

/// A mask as an `i64` with a bit for each lane.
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

/// The `i32` vector 0, 1, 2 and so on.
pub fn lane_numbers(b: &mut Builder<'_>, lanes: u16) -> Value {
    b.func.lane_constant(Type::I32.by(lanes), |lane| lane)
}

fn any(b: &mut Builder<'_>, mask: Value) -> Value {
    b.inst(Op::Any, Type::BOOL, &[mask])
}
