//! Long copies and fills, by the [method](Method) that the analysis gives.

use super::Emitter;
use super::serial::each_active_lane;
use super::transfer::move_vector;
use crate::analysis::{Bulk, Interleaving, Method, Side, Stride};
use crate::prepare::index::locate;
use weft_ir::*;

/// The registers that one iteration moves.
const UNROLLED: u16 = 4;

impl Emitter<'_, '_> {
    pub(super) fn bulk(&mut self, bulk: &Bulk, position: usize) {
        let register_lanes = self.context.machine.lanes;
        let operands = [bulk.to.operand, bulk.from.operand, bulk.bytes];
        match bulk.method(self.body, self.divergence, position) {
            Method::WholeTile => {
                let [to, from, bytes] = operands.map(|operand| self.get(operand, 0));
                let bytes = self.b.binary_imm(Binary::Mul, bytes, self.tile.items().into());
                move_bytes(self.b, bulk, register_lanes, &[to, from, bytes]);
            }
            Method::EachLane => (0..self.divergence.copies(bulk.inst)).for_each(|row| {
                if operands.iter().all(|&operand| self.divergence.stride(operand) == Stride::UNIFORM) {
                    let operands = operands.map(|operand| self.get(operand, row));
                    return move_bytes(self.b, bulk, register_lanes, &operands);
                }
                let (lanes, active) = (self.spill(&operands, row), self.mask_bits());
                each_active_lane(self.b, active, &[], |b, lane, _| {
                    let own = lanes.operands(b, lane);
                    move_bytes(b, bulk, register_lanes, &own);
                    Values::new()
                });
            }),
            Method::Grains(interleaving) => {
                (0..self.divergence.copies(bulk.inst)).for_each(|row| self.move_grains(bulk, interleaving, row));
            }
        }
    }

    fn move_grains(&mut self, bulk: &Bulk, interleaving: Interleaving, row: usize) {
        let grain_bytes = interleaving.grain_bytes;
        let to = self.grains(bulk.to, interleaving, row);
        let from = self.grains(bulk.from, interleaving, row);
        let mask = if self.tile.is_one_item { self.b.bool(true) } else { self.mask };
        let bytes = self.get(bulk.bytes, row);
        let zero = self.b.int(Type::I64, 0);
        each_step(self.b, zero, bytes, grain_bytes, |b, offset| {
            let grain = from.transfer(b, offset, mask, None);
            to.transfer(b, offset, mask, grain);
        });
    }

    /// `value` with a lane for each work-item of a row.
    fn for_each_item(&mut self, value: Value, row: usize) -> Value {
        if self.tile.is_one_item { self.get(value, row) } else { self.vector(value, row) }
    }

    fn grains(&mut self, side: Side, interleaving: Interleaving, row: usize) -> Grains {
        let Interleaving { grain_bytes, item, items } = interleaving;
        let ty = weft_opt::integer_for(grain_bytes);
        let Some(space) = side.space else {
            let byte = self.for_each_item(side.operand, row);
            return Grains::Repeated(weft_opt::repeat_byte(self.b, byte, grain_bytes));
        };
        let is_shared = self.divergence.stride(side.operand) == Stride::UNIFORM;
        let are_adjacent =
            self.tile.lanes == 1 || self.tile.is_one_item || self.divergence.stride(item) == Stride::Exact(1);
        let first = match (side.is_interleaved, is_shared) {
            (true, true) if are_adjacent => {
                let (base, item) = (self.get(side.operand, row), self.get(item, row));
                First::Adjacent(locate(self.b, Some(base), item, grain_bytes))
            }
            (true, _) => {
                let (bases, items) = (self.for_each_item(side.operand, row), self.for_each_item(item, row));
                First::Apart(locate(self.b, Some(bases), items, grain_bytes))
            }
            (false, true) => First::Shared(self.get(side.operand, row)),
            (false, false) => First::Apart(self.for_each_item(side.operand, row)),
        };
        let spread = if side.is_interleaved { items.unwrap_or(self.tile.items().into()) } else { 1 };
        Grains::InMemory { access: weft_opt::access_of(readable_anywhere(space), grain_bytes), ty, first, spread }
    }
}

/// One side of a move by grains.
enum Grains {
    /// The vector that a fill stores.
    Repeated(Value),
    /// A work-item's bytes lie `spread` times as far from its first grain as they would if they were contiguous.
    InMemory { access: Access, ty: Type, first: First, spread: i64 },
}

/// Where the lanes' first grains are.
enum First {
    Shared(Value),
    /// One after another, from this address.
    Adjacent(Value),
    /// At this vector of addresses.
    Apart(Value),
}

impl Grains {
    /// Loads the grain at `offset` for each active lane, or stores it.
    fn transfer(&self, b: &mut Builder<'_>, offset: Value, mask: Value, stored: Option<Value>) -> Option<Value> {
        let (access, ty, first, spread) = match *self {
            Self::Repeated(grain) => return Some(grain),
            Self::InMemory { access, ty, ref first, spread } => (access, ty, first, spread),
        };
        let lanes = b.ty(mask).lanes;
        let distance = b.binary_imm(Binary::Mul, offset, spread);
        let addresses = match *first {
            First::Adjacent(first) => {
                let address = b.ptr_add(first, distance);
                return move_vector(b, access, ty, address, mask, stored);
            }
            First::Shared(first) if stored.is_none() => {
                let address = b.ptr_add(first, distance);
                let grain = b.load(access, ty, address);
                return Some(b.splat(grain, lanes));
            }
            First::Shared(first) => b.splat(first, lanes),
            First::Apart(addresses) => addresses,
        };
        let Some(grains) = stored else {
            return Some(b.inst(Op::Gather(access, 1), ty.by(lanes), &[distance, mask, addresses]));
        };
        b.inst(Op::Scatter(access, 1), Type::VOID, &[distance, mask, grains, addresses]);
        None
    }
}

/// The launch space promises that a load is safe wherever it runs, which one at a computed offset is not.
fn readable_anywhere(space: Space) -> Space {
    if space == Space::Launch { Space::Constant } else { space }
}

/// Moves contiguous bytes, in ever smaller steps. `operands` are the scalars `[to, from, bytes]`.
fn move_bytes(b: &mut Builder<'_>, bulk: &Bulk, register_lanes: u16, operands: &[Value]) {
    let (to, from, bytes) = (operands[0], operands[1], operands[2]);
    let register = if register_lanes > 1 { Type::I32.by(register_lanes) } else { Type::I64 };
    let steps =
        [(register, register.bytes(), UNROLLED), (register, register.bytes(), 1), (Type::I32, 4, 1), (Type::I32, 1, 1)];
    let mut start = b.int(Type::I64, 0);
    for (ty, size, count) in steps {
        let size = i64::from(size);
        let access = |space: Space| weft_opt::access_of(readable_anywhere(space), size);
        let step = size * i64::from(count);
        let end = b.binary_imm(Binary::And, bytes, -step);
        each_step(b, start, end, step, |b, offset| {
            let [to, source] = [Some(to), bulk.from.space.and(Some(from))].map(|base| Some(b.ptr_add(base?, offset)));
            for within in (0..step).step_by(size as usize) {
                let value = match bulk.from.space.zip(source) {
                    Some((space, source)) => {
                        let address = b.ptr_add_imm(source, within);
                        b.load(access(space), ty, address)
                    }
                    None => {
                        let word = weft_opt::repeat_byte(b, from, ty.lane_bytes().into());
                        b.splat(word, ty.lanes)
                    }
                };
                if let Some((space, to)) = bulk.to.space.zip(to) {
                    let address = b.ptr_add_imm(to, within);
                    b.store(access(space), address, value);
                }
            }
        });
        start = end;
    }
}

/// Emits `body` for each offset from `start` up to `end`, which is a whole number of steps further.
fn each_step(b: &mut Builder<'_>, start: Value, end: Value, step: i64, mut body: impl FnMut(&mut Builder<'_>, Value)) {
    if b.func.as_signed(start).zip(b.func.as_signed(end)).is_some_and(|(start, end)| end.wrapping_sub(start) == step) {
        return body(b, start);
    }
    let is_empty = b.compare(Compare::Eq, start, end);
    b.if_else(is_empty, Hint::None, |b, is_empty| {
        if !is_empty {
            b.do_while(&[start], |b, state| {
                body(b, state[0]);
                let next = b.binary_imm(Binary::Add, state[0], step);
                (b.compare(Compare::Ne, next, end), [next][..].into())
            });
        }
        Values::new()
    });
}
