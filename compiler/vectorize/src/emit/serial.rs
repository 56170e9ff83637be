//! Atomics and host calls, which have no vector form.
//!
//! In general the operands are stored to scratch memory, and a loop runs the operation for each active lane, from the
//! lowest up. If all lanes update one address, one atomic serves them all: for `old = atomic_add(p, x)` with lanes 1, 2 and
//! 3, it adds 6, and the lanes get what it found plus 0, 1 and 3. **That needs an associative operation.** Float updates
//! are not, so they are applied in order within one compare-exchange. The snapshot `atomics.cl` has each way.

use super::Emitter;
use super::collective::{exclusive_scan, neutralize, reduce};
use crate::analysis::Stride;
use crate::frame::PRIVATE;
use crate::tile::{MAX_LANES, MAX_VECTOR_BYTES};
use weft_ir::*;

/// Lanes pass through memory: a row of it for each operand, and one for the results.
const ROW: i64 = MAX_VECTOR_BYTES;
pub const SCRATCH_BYTES: u64 = 8 * ROW as u64;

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
        if let Atomic::Update(op @ (FAdd | FSub | FMul)) = atomic
            && one_address
            && !self.body.used.contains(inst)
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
        let address = self.get(args[0], row);
        let operands = self.vector(args[1], row);
        let b = &mut *self.b;
        let bits = ty.as_int();
        let operands = neutralize(b, op, operands, self.mask);
        let cells = b.ptr_add_imm(self.context.frame, self.context.scratch);
        b.store(PRIVATE, cells, operands);
        let first = b.inst(Op::Atomic(Atomic::Load, space, ordering.relaxed()), bits, &[address]);
        b.do_while(&[first], |b, state| {
            let total = (0..self.tile.width).fold(b.convert(Convert::Bitcast, ty.scalar, state[0]), |total, lane| {
                let cell = b.ptr_add_imm(cells, i64::from(lane) * i64::from(ty.lane_bytes()));
                let operand = b.load(PRIVATE, ty, cell);
                b.binary(op, total, operand)
            });
            let desired = b.convert(Convert::Bitcast, bits.scalar, total);
            let found =
                b.inst(Op::Atomic(Atomic::CompareExchange, space, ordering), bits, &[address, state[0], desired]);
            (b.compare(Compare::Ne, found, state[0]), [found][..].into())
        })[0]
    }

    pub(super) fn each_lane(&mut self, inst: Value, row: usize) -> Value {
        let Inst { op, ty, ref args, .. } = self.func[inst];
        let is_used = self.body.used.contains(inst);
        let is_uniform = |value: Value| self.divergence.stride(value) == Stride::UNIFORM;
        let operands: Values =
            args.iter().map(|&arg| if is_uniform(arg) { self.get(arg, row) } else { self.vector(arg, row) }).collect();
        if is_uniform(inst) {
            return self.b.inst(op, ty, &operands);
        }
        let active = self.mask_bits();
        let b = &mut *self.b;
        let results = b.ptr_add_imm(self.context.frame, self.context.scratch);
        let rows: Values = (1..=operands.len() as i64).map(|row| b.ptr_add_imm(results, row * ROW)).collect();
        for (&operand, &row) in operands.iter().zip(&rows) {
            if b.ty(operand).is_vector() {
                b.store(PRIVATE, row, operand);
            }
        }
        let run_lane = |b: &mut Builder<'_>, lane: Value| {
            let cell = |b: &mut Builder<'_>, row: Value, ty: Type| {
                let offset = b.binary_imm(Binary::Shl, lane, ty.lane_bytes().ilog2().into());
                b.ptr_add(row, offset)
            };
            let own = |(&operand, &row): (&Value, &Value)| match b.ty(operand) {
                ty if ty.is_vector() => {
                    let cell = cell(b, row, ty);
                    b.load(PRIVATE, ty.lane(), cell)
                }
                _ => operand,
            };
            let own: Values = operands.iter().zip(&rows).map(own).collect();
            let result = b.inst(op, ty, &own);
            if is_used {
                let cell = cell(b, results, ty);
                b.store(PRIVATE, cell, result);
            }
        };
        // A work-group's own atomics are a few instructions, which a loop would double.
        if let (Op::Atomic(_, Space::Local, _), Some(active)) = (op, b.func.as_const(active)) {
            for lane in (0..i64::from(MAX_LANES)).filter(|lane| active >> lane & 1 == 1) {
                let lane = b.int(Type::I64, lane);
                run_lane(b, lane);
            }
        } else {
            b.do_while(&[active], |b, state| {
                let lane = b.unary(Unary::Ctz, state[0]);
                run_lane(b, lane);
                let below = b.binary_imm(Binary::Add, state[0], -1);
                let left = b.binary(Binary::And, state[0], below);
                (b.compare_imm(Compare::Ne, left, 0), [left][..].into())
            });
        }
        if is_used { b.load(PRIVATE, ty.by(self.tile.lanes), results) } else { results }
    }
}
