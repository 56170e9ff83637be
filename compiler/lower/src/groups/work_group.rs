//! Work-group collectives, from those of sub-groups, barriers and a local variable that they all share.

use super::{WHOLE, collective, when};
use crate::body::{Body, Operand};
use crate::builtins::local_linear_id;
use crate::memory::Pointer;
use crate::notes;
use crate::number::Number;
use smallvec::smallvec;
use weft_ir::{Axis, Binary, Builder, Collective, Compare, Fact, Op, Query, Space, Type, Value, Values};
use weft_spirv::{Id, Result};

/// The most sub-groups that a work-group may have if its kernel reduces or scans over it.
pub const MAX_SUB_GROUPS: u64 = 1024;

const CELL: u64 = 8;

impl Body<'_, '_> {
    /// The local variable of this name, with at least this many cells.
    fn scratch(&mut self, name: &str, cells: u64) -> Pointer {
        let size = self.program.ir.global(name).map_or(0, |global| self.program.ir[global].size).max(cells * CELL);
        let global = self.program.add_global(name.into(), Space::Local, size, CELL as u32);
        Pointer::new(self.b.inst(Op::Global(global), Type::I64, &[]), Space::Local)
    }

    /// Emits the barriers between the steps of a collective.
    fn step_barrier(&mut self) -> impl Fn(&mut Builder) + use<> {
        let note = self.program.is_opencl_c.then(|| self.program.external(notes::ONLY_VALUES, Type::VOID));
        move |b| {
            note.into_iter().for_each(|note| _ = b.inst(Op::Call(note), Type::VOID, &[]));
            super::barrier(b);
        }
    }

    /// Each sub-group leaves its total in a cell. One work-item replaces each total with the combination of those
    /// before it, and puts that of all in a last cell. The order is fixed, and so are the bits of a float sum.
    pub(super) fn combine_work_group(&mut self, op: Collective, combine: Binary, values: &mut [Value]) {
        let barrier = self.step_barrier();
        let (cells, b) = (self.scratch("#totals", MAX_SUB_GROUPS + 1), &mut self.b);
        let [lane, own, count] =
            [Fact::SubGroupLocalId, Fact::SubGroupId, Fact::NumSubGroups].map(|f| b.query(Query::Fact(f)));
        let (own_cell, last_cell) = (cells.element(b, own, CELL), cells.offset(b, MAX_SUB_GROUPS * CELL));
        let position = local_linear_id(b);
        let (leads_sub_group, leads) = (b.compare_imm(Compare::Eq, lane, 0), b.compare_imm(Compare::Eq, position, 0));
        for x in values {
            let ty = b.ty(*x);
            let number = if ty.is_float() { Number::Float(ty.lane_bits()) } else { Number::Int(ty.lane_bits()) };
            let total = collective(b, Collective::Reduce(combine, WHOLE), &[*x]);
            when(b, leads_sub_group, |b| own_cell.store(b, number, total));
            barrier(b);
            when(b, leads, |b| {
                let start = [b.int(Type::I64, 0), b.func.constant(ty, combine.identity(ty).unwrap_or_default())];
                let end = b.do_while(&start, |b, state| {
                    let cell = cells.element(b, state[0], CELL);
                    let total = cell.load(b, number);
                    cell.store(b, number, state[1]);
                    let next = b.binary_imm(Binary::Add, state[0], 1);
                    (b.compare(Compare::ULt, next, count), smallvec![next, b.binary(combine, state[1], total)])
                });
                last_cell.store(b, number, end[1]);
            });
            barrier(b);
            *x = if matches!(op, Collective::Reduce(..)) {
                last_cell.load(b, number)
            } else {
                let (before, within) = (own_cell.load(b, number), collective(b, op, &[*x]));
                b.binary(combine, before, within)
            };
        }
    }

    pub(super) fn broadcast(&mut self, value: Id, source: Id) -> Result<Values> {
        let (value, source) = (self.operand(value)?, self.operand(source)?);
        let b = &mut self.b;
        let mut is_source = b.bool(true);
        for (dimension, &wanted) in (0..3).zip(&source.values) {
            // A scalar is an id in a work-group of one dimension, where it equals the linear id that SYCL passes.
            let own = match source.values.len() {
                1 => local_linear_id(b),
                _ => b.query(Query::Axis(Axis::LocalId, dimension)),
            };
            let wanted = source.number.resize(b, wanted, Number::I64, false);
            let matches = b.compare(Compare::Eq, own, wanted);
            is_source = b.binary(Binary::And, is_source, matches);
        }
        Ok(self.share(is_source, value))
    }

    /// Gives every work-item the value of the one for which `is_source` holds.
    pub(super) fn share(&mut self, is_source: Value, value: Operand) -> Values {
        let barrier = self.step_barrier();
        let (cells, b) = (self.scratch("#broadcast", value.values.len() as u64), &mut self.b);
        let places: Vec<Pointer> = (0..value.values.len() as u64).map(|index| cells.offset(b, index * CELL)).collect();
        when(b, is_source, |b| {
            places.iter().zip(&value.values).for_each(|(place, &x)| place.store(b, value.number, x))
        });
        barrier(b);
        let values = places.iter().map(|place| place.load(b, value.number)).collect();
        barrier(b);
        values
    }
}
