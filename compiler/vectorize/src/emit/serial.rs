//! Atomics and host calls, which have no vector form.
//!
//! In general the operands are stored to scratch memory, and a loop runs the operation for each active lane, from the
//! lowest up. If all lanes update one address, one atomic serves them all: for `old = atomic_add(p, x)` with lanes 1, 2
//! and 3, it adds 6, and the lanes get what it found plus 0, 1 and 3. **That needs an associative operation.** Float
//! updates are not, so they are applied in order within one compare-exchange. The snapshot `atomics.cl` has each way.

use super::collective::{exclusive_scan, reduce};
use super::{Emitter, any, mask_bits};
use crate::analysis::Stride;
use crate::frame::PRIVATE;
use crate::tile::{MAX_LANES, MAX_VECTOR_BYTES};
use smallvec::smallvec;
use weft_ir::*;

/// Lanes pass through memory: a row of it for each operand, and one for the results.
const ROW: i64 = MAX_VECTOR_BYTES;
const ROWS: i64 = 8;
/// After those come rows that hold a vector for as long as scalar steps take its lanes.
const HELD_ROWS: usize = 4;
pub const SCRATCH_BYTES: u64 = (ROWS as u64 + HELD_ROWS as u64) * ROW as u64;

impl Emitter<'_, '_> {
    pub(super) fn atomic(
        &mut self,
        inst: Value,
        atomic: Atomic,
        space: Space,
        ordering: Ordering,
        row: usize,
    ) -> Value {
        use Binary::*;
        let Inst { ty, ref args, .. } = self.func[inst];
        let one_address =
            self.tile.lanes > 1 && !self.tile.is_one_item && self.divergence.stride(args[0]) == Stride::UNIFORM;
        if atomic == Atomic::CompareExchange && one_address {
            return self.contested_exchange(inst, row);
        }
        if let Atomic::Update(op) = atomic
            && one_address
            && op.is_float()
        {
            return self.float_updates_in_order(inst, op, space, ordering, row);
        }
        let (true, Atomic::Update(op @ (Add | Sub | And | Or | Xor | SMin | SMax | UMin | UMax))) =
            (one_address, atomic)
        else {
            return self.each_lane(inst, row);
        };
        // One update serves all lanes, and each sees what it would have after those before it.
        let combine = if op == Sub { Add } else { op };
        let address = self.get(args[0], row);
        let operands = self.vector(args[1], row);
        let totals = reduce(self.b, combine, operands, self.mask, self.tile.lanes);
        let total = self.b.inst(Op::Extract(0), ty, &[totals]);
        let old = self.b.inst(Op::Atomic(atomic, space, ordering), ty, &[address, total]);
        let olds = self.b.splat(old, self.tile.lanes);
        let before = exclusive_scan(self.b, combine, operands, self.mask);
        self.b.binary(op, olds, before)
    }

    /// Floats may not be regrouped, but all lanes can take their turns within one compare-exchange.
    fn float_updates_in_order(
        &mut self,
        inst: Value,
        op: Binary,
        space: Space,
        ordering: Ordering,
        row: usize,
    ) -> Value {
        let Inst { ty, ref args, .. } = self.func[inst];
        let is_used = self.body.used.contains(inst);
        let address = self.get(args[0], row);
        let lanes = self.spill(&args[1..], row);
        let active = self.mask_bits();
        let b = &mut *self.b;
        let bits = ty.as_int();
        let first = b.inst(Op::Atomic(Atomic::Load, space, ordering.relaxed()), bits, &[address]);
        b.do_while(&[first], |b, state| {
            let expected = state[0];
            let old = b.convert(Convert::Bitcast, ty.scalar, expected);
            let new = each_active_lane(b, active, &[old], |b, lane, total| {
                if is_used {
                    lanes.set_result(b, lane, total[0]);
                }
                let operand = lanes.operands(b, lane)[0];
                smallvec![b.binary(op, total[0], operand)]
            });
            let desired = b.convert(Convert::Bitcast, bits.scalar, new[0]);
            // An extreme soon stops changing. Threads that only read it can all keep its cache line.
            let may_only_read = ordering.order == Order::Relaxed && op.is_idempotent();
            let writes = if may_only_read { b.compare(Compare::Ne, desired, expected) } else { b.bool(true) };
            let exchange = Op::Atomic(Atomic::CompareExchange, space, ordering);
            let found = b.if_else(writes, Hint::None, |b, writes| {
                smallvec![if writes { b.inst(exchange, bits, &[address, expected, desired]) } else { expected }]
            });
            (b.compare(Compare::Ne, found[0], expected), found)
        });
        if is_used { b.load(PRIVATE, ty.by(self.tile.lanes), lanes.results) } else { lanes.results }
    }

    /// Compare-exchanges of one address. After one lane's, the value there is known. The lanes that expect another
    /// take their turns at that very moment, and fail without touching memory. In a retry loop those are all the rest.
    fn contested_exchange(&mut self, inst: Value, row: usize) -> Value {
        let Inst { op, ty, ref args, .. } = self.func[inst];
        let spilled = self.spill(args, row);
        let all_expected = self.vector(args[1], row);
        let lanes = self.tile.lanes;
        let b = &mut *self.b;
        let numbers = b.func.lane_constant(ty.by(lanes), |lane| lane);
        let first = [self.mask, b.int(ty.by(lanes), 0)];
        b.do_while(&first, |b, state| {
            let (pending, results) = (state[0], state[1]);
            let bits = mask_bits(b, pending);
            let lane = b.unary(Unary::Ctz, bits);
            let own = spilled.operands(b, lane);
            let found = b.inst(op, ty, &own);
            let has_succeeded = b.compare(Compare::Eq, found, own[1]);
            let left = b.select(has_succeeded, own[2], found);

            let lane = b.resize(lane, ty.scalar, false);
            let [lane, found, left] = [lane, found, left].map(|scalar| b.splat(scalar, lanes));
            let is_other = b.compare(Compare::Ne, numbers, lane);
            let seen = b.select(is_other, left, found);
            let results = b.select(pending, seen, results);
            let may_succeed = b.compare(Compare::Eq, all_expected, left);
            let others = b.binary(Binary::And, pending, is_other);
            let pending = b.binary(Binary::And, others, may_succeed);
            (any(b, pending), smallvec![pending, results])
        })[1]
    }

    pub(super) fn each_lane(&mut self, inst: Value, row: usize) -> Value {
        let Inst { op, ty, ref args, .. } = self.func[inst];
        if self.divergence.stride(inst) == Stride::UNIFORM {
            let operands: Values = args.iter().map(|&arg| self.get(arg, row)).collect();
            return self.b.inst(op, ty, &operands);
        }
        let is_used = self.body.used.contains(inst);
        let lanes = self.spill(args, row);
        let active = self.mask_bits();
        let b = &mut *self.b;
        let run_lane = |b: &mut Builder<'_>, lane: Value| {
            let own = lanes.operands(b, lane);
            let result = match op {
                Op::Atomic(Atomic::CompareExchange, space @ (Space::Global | Space::Generic), ordering) => {
                    exchange_unless_stale(b, space, ordering, &own)
                }
                _ => b.inst(op, ty, &own),
            };
            if is_used {
                lanes.set_result(b, lane, result);
            }
            Values::new()
        };
        // A work-group's own atomics are a few instructions, which a loop would double.
        if let (Op::Atomic(_, Space::Local, _), Some(active)) = (op, b.func.as_const(active)) {
            for lane in (0..i64::from(MAX_LANES)).filter(|lane| active >> lane & 1 == 1) {
                let lane = b.int(Type::I64, lane);
                run_lane(b, lane);
            }
        } else {
            each_active_lane(b, active, &[], |b, lane, _| run_lane(b, lane));
        }
        if is_used { b.load(PRIVATE, ty.by(self.tile.lanes), lanes.results) } else { lanes.results }
    }

    /// One lane of a vector whose lanes are all wanted in turn. A load takes it with less work than a shuffle, and a move
    /// to another kind of register. Gives nothing if too many vectors of this block are held already.
    pub(super) fn held_lane(&mut self, vector: Value, lane: u64) -> Option<Value> {
        let (ty, block) = (self.b.ty(vector).lane(), self.b.block);
        self.held.retain(|&(home, _)| home == block);
        let found = self.held.iter().position(|&(_, held)| held == vector);
        let position = found.or(Some(self.held.len()).filter(|&next| next < HELD_ROWS))?;
        let row = self.b.ptr_add_imm(self.context.frame, self.context.scratch + (ROWS + position as i64) * ROW);
        if found.is_none() {
            self.held.push((block, vector));
            self.b.store(PRIVATE, row, vector);
        }
        let cell = self.b.ptr_add_imm(row, (lane * u64::from(ty.lane_bytes())) as i64);
        Some(self.b.load(PRIVATE, ty, cell))
    }

    /// Puts those of `args` that differ among the lanes in the scratch memory.
    pub(super) fn spill(&mut self, args: &[Value], row: usize) -> Spilled {
        let is_uniform = |value: Value| self.divergence.stride(value) == Stride::UNIFORM;
        let operands: Values =
            args.iter().map(|&arg| if is_uniform(arg) { self.get(arg, row) } else { self.vector(arg, row) }).collect();
        let results = self.b.ptr_add_imm(self.context.frame, self.context.scratch);
        let rows: Values = (1..=operands.len() as i64).map(|row| self.b.ptr_add_imm(results, row * ROW)).collect();
        for (&operand, &row) in operands.iter().zip(&rows) {
            if self.b.ty(operand).is_vector() {
                self.b.store(PRIVATE, row, operand);
            }
        }
        Spilled { operands, rows, results }
    }
}

/// Operands whose lanes can be read one at a time.
pub(super) struct Spilled {
    operands: Values,
    /// The addresses of the operands' rows, and of the results'.
    rows: Values,
    results: Value,
}

impl Spilled {
    pub(super) fn operands(&self, b: &mut Builder<'_>, lane: Value) -> Values {
        let own = |(&operand, &row): (&Value, &Value)| match b.ty(operand) {
            ty if ty.is_vector() => {
                let cell = cell(b, row, ty, lane);
                b.load(PRIVATE, ty.lane(), cell)
            }
            _ => operand,
        };
        self.operands.iter().zip(&self.rows).map(own).collect()
    }

    fn set_result(&self, b: &mut Builder<'_>, lane: Value, result: Value) {
        let cell = cell(b, self.results, b.ty(result), lane);
        b.store(PRIVATE, cell, result);
    }
}

fn cell(b: &mut Builder<'_>, row: Value, ty: Type, lane: Value) -> Value {
    let offset = b.binary_imm(Binary::Shl, lane, ty.lane_bytes().ilog2().into());
    b.ptr_add(row, offset)
}

/// Emits a loop over the set bits of `active`, of which there is one at least. `body` maps a lane's number and the
/// state to the next state, and the last is returned.
pub(super) fn each_active_lane(
    b: &mut Builder<'_>,
    active: Value,
    state: &[Value],
    body: impl FnOnce(&mut Builder<'_>, Value, &[Value]) -> Values,
) -> Values {
    let last = b.do_while(&[&[active], state].concat(), |b, state| {
        let lane = b.unary(Unary::Ctz, state[0]);
        let mut next = body(b, lane, &state[1..]);
        let below = b.binary_imm(Binary::Add, state[0], -1);
        next.insert(0, b.binary(Binary::And, state[0], below));
        (b.compare_imm(Compare::Ne, next[0], 0), next)
    });
    last[1..].into()
}

/// A compare-exchange that fails is a load. Of the lanes that happen to share an address, all but the first fail in
/// each round of a retry loop, so loading first saves most of the locked instructions.
fn exchange_unless_stale(b: &mut Builder<'_>, space: Space, ordering: Ordering, operands: &[Value]) -> Value {
    let (address, expected) = (operands[0], operands[1]);
    let ty = b.ty(expected);
    let current = b.inst(Op::Atomic(Atomic::Load, space, ordering), ty, &[address]);
    let is_fresh = b.compare(Compare::Eq, current, expected);
    let exchange = Op::Atomic(Atomic::CompareExchange, space, ordering);
    b.if_else(is_fresh, Hint::None, |b, is_fresh| {
        smallvec![if is_fresh { b.inst(exchange, ty, operands) } else { current }]
    })[0]
}
