//! Lays the rows of a tile side by side, where the [source's own vectors](crate::components) leave a register part empty.
//!
//! With eight lanes, two rows of `out[i] = in[i].yxwz + 1` on `float4` become:
//!
//! ```text
//! v1: f32x8 = load in + 16 * i
//! v2: f32x8 = shuffle <1 0 3 2 5 4 7 6> v1, v1
//! v3: f32x8 = fadd v2, 1.0
//! store out + 16 * i, v3
//! ```
//!
//! A vector that differs among the rows is *kept joined*: it has one copy for each *batch* of rows. Scalars stay one for
//! each row. What has no joined form, such as a load whose rows lie apart, is done row by row, and its results joined.

use super::Emitter;
use super::shuffles::{concatenate, permute, slice};
use crate::components::rows_follow_each_other;
use weft_ir::*;

impl Emitter<'_, '_> {
    /// How many rows share each copy of `value`.
    pub(super) fn rows_in_a_copy(&self, value: Value) -> usize {
        let is_joined = self.func.data_type(value).is_vector() && self.divergence.copies(value) > 1;
        if is_joined { self.batch_rows } else { 1 }
    }

    /// One row of a value that is kept joined.
    pub(super) fn row_of(&mut self, value: Value, row: usize) -> Value {
        let (ty, joined) = (self.func.ty(value), self.values[value][row / self.batch_rows]);
        let words = self.b.pack(joined);
        let own = slice(self.b, words, row % self.batch_rows * usize::from(ty.lanes), ty.lanes.into());
        self.b.unpack(ty, own)
    }

    /// Any vector, for a batch of rows.
    pub(super) fn batch_of(&mut self, value: Value, batch: usize) -> Value {
        if self.rows_in_a_copy(value) > 1 {
            return self.values[value][batch];
        }
        let shared = self.get(value, 0);
        self.join_rows(&vec![shared; self.batch_rows])
    }

    fn join_rows(&mut self, rows: &[Value]) -> Value {
        let ty = self.b.ty(rows[0]);
        let words: Values = rows.iter().map(|&row| self.b.pack(row)).collect();
        let joined = concatenate(self.b, &words);
        self.b.unpack(ty, joined)
    }

    /// The copies of an instruction whose vectors are kept joined.
    pub(super) fn joined(&mut self, inst: Value) -> Values {
        let count = self.batch_rows;
        let batches = usize::from(self.tile.rows) / count;
        let copy = |batch: usize| {
            self.at_once(inst, batch).unwrap_or_else(|| {
                let one = |row: usize| self.narrow_store(inst, row).unwrap_or_else(|| self.inst(inst, row));
                let rows: Values = (batch * count..(batch + 1) * count).map(one).collect();
                if self.func.ty(inst).is_vector() { self.join_rows(&rows) } else { rows[0] }
            })
        };
        (0..batches).map(copy).collect()
    }

    /// Stores one row's bytes or shorts from the front of a vector as long as its batch, which can thus stay narrow.
    fn narrow_store(&mut self, inst: Value, row: usize) -> Option<Value> {
        let (Op::Store(access), &[address, stored]) = (self.func[inst].op, &self.func[inst].args[..]) else {
            return None;
        };
        if access.width == Width::Full || self.rows_in_a_copy(stored) == 1 {
            return None;
        }
        let (address, joined) = (self.get(address, row), self.batch_of(stored, row / self.batch_rows));
        let (own, all) = (usize::from(self.func.ty(stored).lanes), self.b.ty(joined).lanes);
        let first = row % self.batch_rows * own;
        let turned = permute(self.b, joined, |lane| (first + lane) % usize::from(all));
        let front = self.b.func.lane_constant(Type::BOOL.by(all), |lane| (lane < own as u64).into());
        Some(self.b.inst(Op::MaskedStore(access), Type::VOID, &[address, front, turned]))
    }

    /// One instruction for a whole batch, if there is one.
    fn at_once(&mut self, inst: Value, batch: usize) -> Option<Value> {
        let Inst { mut op, ty, ref args, .. } = self.func[inst];
        let count = self.batch_rows as u64;
        let lanes_of = |value: Value| u64::from(self.func.ty(value).lanes);
        let has_scalar_of_its_own = |arg: &Value| lanes_of(*arg) == 1 && self.divergence.copies(*arg) > 1;
        let is_possible = match op {
            Op::Load(_) | Op::Store(_) => rows_follow_each_other(self.body, self.divergence, inst),
            _ => !args.iter().any(has_scalar_of_its_own) && !matches!(op, Op::Insert(_)),
        };
        if !is_possible {
            return None;
        }
        let operand = |&arg: &Value| match lanes_of(arg) {
            1 => self.get(arg, batch * count as usize),
            _ => self.batch_of(arg, batch),
        };
        let mut operands: Values = args.iter().map(operand).collect();
        let width = lanes_of(args[0]);
        match op {
            Op::Shuffle(pattern) => {
                let for_row = |row: u64| {
                    self.func[pattern].iter().map(move |from| (from / width * count + row) * width + from % width)
                };
                op = Op::Shuffle(self.b.func.add_pattern(&(0..count).flat_map(for_row).collect::<Vec<_>>()));
            }
            // Bytes are picked within groups of 16, so a table of them is best repeated for each row.
            Op::Permute if self.rows_in_a_copy(args[0]) == 1 && !is_loaded_byte_group(self.func, args[0]) => {
                operands[0] = self.get(args[0], 0);
            }
            Op::Permute => {
                let b = &mut *self.b;
                let within = b.binary_imm(Binary::And, operands[1], width as i64 - 1);
                let firsts = b.func.lane_constant(b.func.ty(within), |lane| lane / u64::from(ty.lanes) * width);
                operands[1] = b.binary(Binary::Or, within, firsts);
            }
            _ => {}
        }
        Some(self.b.inst(op, if ty.is_vector() { ty.by(ty.lanes * count as u16) } else { ty }, &operands))
    }
}

fn is_loaded_byte_group(func: &Function, value: Value) -> bool {
    let Inst { op, ty, .. } = func[value];
    usize::from(ty.lanes) == BYTE_GROUP && op.access().is_some_and(|access| access.lane_bytes(ty) == 1)
}
