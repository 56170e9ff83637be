//! The accesses of sorting networks and FFTs, whose indices move the bits of an id by a uniform amount.
//!
//! While that amount is large they are contiguous. When it is small, a register's lanes stay within a *window* of one
//! or two registers of memory, which is moved whole and permuted. The windows of a row follow each other, and all
//! have the same pattern.

use super::memory::{Transfer, locate};
use super::shuffles::{concatenate, permute, pick, slice};
use super::{any, ramp};
use crate::analysis::{Analysis, Layout, Stride};
use crate::frame::MARGIN;
use weft_ir::*;

const PAGE: i64 = 4096;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Butterfly {
    /// The lanes keep their order and leave gaps, as in `2 * id - id % span`.
    Spread,
    /// They trade places, as in `id ^ span`.
    Exchange,
}

impl Butterfly {
    pub fn of(func: &Function, analysis: &Analysis, index: Value, depth: u32) -> Option<Self> {
        let Inst { op, ref args, .. } = func[index];
        let is_amount = |&arg: &Value| analysis.stride(arg) == Stride::UNIFORM && !func[arg].op.is_constant();
        match op {
            _ if depth == 0 || analysis.stride(index).is_exact() || op.effect() != Effect::Pure => None,
            Op::Binary(Binary::Xor) => Some(Self::Exchange),
            Op::Binary(Binary::And | Binary::LShr | Binary::AShr) if args.iter().any(is_amount) => Some(Self::Spread),
            _ => {
                let within = args.iter().filter_map(|&arg| Self::of(func, analysis, arg, depth - 1)).max();
                // A remainder alone wraps around, but one that is combined with the rest of the id opens gaps.
                let combines = op == Op::Binary(Binary::Add) || op == Op::Binary(Binary::Sub);
                let is_remainder = |&arg: &Value| matches!(func[arg].op, Op::Binary(Binary::URem | Binary::SRem));
                let all_move = args.iter().all(|&arg| analysis.stride(arg) != Stride::UNIFORM);
                within.or((combines && all_move && args.iter().any(is_remainder)).then_some(Self::Spread))
            }
        }
    }

    /// For each record of a window, the lane that has it if any does, provided that the span is a power of two.
    fn inverse(self, b: &mut Builder<'_>, places: Value) -> Value {
        if self == Self::Exchange {
            return places;
        }
        // The lanes leave out one bit of a record's number, which they span all the others of.
        let lanes = b.ty(places).lanes;
        let [first, last] = [0, usize::from(lanes) - 1].map(|end| permute(b, places, |_| end));
        let (spanned, all) = (b.binary(Binary::Sub, last, first), b.int(b.ty(places), 2 * i64::from(lanes) - 2));
        let below = b.binary(Binary::Sub, all, spanned);
        let (below, records) = (concatenate(b, &[below; 2]), numbers(b, 2 * lanes));
        let (halved, above) = (b.binary_imm(Binary::LShr, records, 1), b.not(below));
        let (low, high) = (b.binary(Binary::And, records, below), b.binary(Binary::And, halved, above));
        b.binary(Binary::Or, low, high)
    }

    fn registers(self) -> u16 {
        if self == Self::Spread { 2 } else { 1 }
    }
}

/// How the records that a cluster accesses are laid out.
#[derive(Clone, Copy)]
pub struct Records {
    pub base: Value,
    pub layout: Layout,
    /// The bytes in a record, and in a unit of the index. Both are powers of two.
    pub step: i64,
    pub unit: i64,
}

impl Transfer<'_> {
    /// Moves whole windows if the lanes fit them, inactive ones included, and else leaves the work to `otherwise`.
    pub(super) fn butterfly(
        &self,
        b: &mut Builder<'_>,
        kind: Butterfly,
        records: Records,
        indices: Value,
        otherwise: impl Fn(&mut Builder<'_>) -> Values,
    ) -> Values {
        let (lanes, size) = (self.register_lanes, self.register_lanes * kind.registers());
        let (registers, shift) = (self.lanes / lanes, i64::from((records.step / records.unit).ilog2()));
        let first = b.inst(Op::Extract(0), Type::I32, &[indices]);
        let start = b.binary_imm(Binary::And, first, -i64::from(lanes) << shift);
        let (address, starts) = (locate(b, Some(records.base), start, records.unit), b.splat(start, self.lanes));
        let distances = b.binary(Binary::Sub, indices, starts);
        // Rotating makes an index between two records too large.
        let all_places = b.binary_imm(Binary::Rotl, distances, (32 - shift) % 32);
        let places = slice(b, all_places, 0, lanes.into());

        let sources = kind.inverse(b, places);
        let repeated = concatenate(b, &vec![places; registers.into()]);
        let windows = b.func.lane_constant(b.ty(indices), |lane| lane / u64::from(lanes) * u64::from(size));
        let expected = b.binary(Binary::Add, repeated, windows);
        let wrong = [b.compare(Compare::Ne, all_places, expected), self.misfits(b, places, sources)];
        let is_unsafe = self.may_fault(b, address, i64::from(registers * size) * records.step);
        let fails = wrong.into_iter().fold(is_unsafe, |fails, lanes| {
            let some = any(b, lanes);
            b.binary(Binary::Or, fails, some)
        });
        let fits = b.not(fails);
        b.if_else(fits, Hint::Cold, |b, fits| {
            if !fits {
                return otherwise(b);
            }
            let move_window = |b: &mut Builder<'_>, register: u16, mask: Value, stored: &[Value]| {
                let address = b.ptr_add_imm(address, i64::from(register * size) * records.step);
                Transfer { stored, mask, lanes: size, ..*self }.regular(b, records.layout, address, records.step)
            };
            if self.stored.is_empty() {
                let all = b.func.constant(Type::BOOL.by(size), 1);
                let tables: Vec<Values> = (0..registers).map(|register| move_window(b, register, all, &[])).collect();
                let whole = |site: usize| {
                    let parts: Values = tables.iter().map(|fields| pick(b, fields[site], places)).collect();
                    concatenate(b, &parts)
                };
                return (0..self.sites.len()).map(whole).collect();
            }
            let slots = numbers(b, size);

            let (reached, active) = (pick(b, places, sources), b.pack(self.mask));
            let is_reached = b.compare(Compare::Eq, reached, slots);
            for register in 0..registers {
                let mut spread = |&value: &Value| {
                    let own = slice(b, value, (register * lanes).into(), lanes.into());
                    pick(b, own, sources)
                };
                let (stored, active): (Values, _) = (self.stored.iter().map(&mut spread).collect(), spread(&active));
                let is_active = b.unpack(b.ty(is_reached), active);
                let written = b.binary(Binary::And, is_reached, is_active);
                move_window(b, register, written, &stored);
            }
            Values::new()
        })
    }

    /// The lanes that lie outside their window, or that a store would not find from their record.
    fn misfits(&self, b: &mut Builder<'_>, places: Value, sources: Value) -> Value {
        let size = b.int(b.ty(places), b.ty(sources).lanes.into());
        let outside = b.compare(Compare::ULe, size, places);
        if self.stored.is_empty() {
            return outside;
        }
        let (back, home) = (pick(b, sources, places), numbers(b, self.register_lanes));
        let lost = b.compare(Compare::Ne, back, home);
        b.binary(Binary::Or, outside, lost)
    }

    /// Whether reading all of `bytes` could fault, given that reading some of them would not.
    fn may_fault(&self, b: &mut Builder<'_>, address: Value, bytes: i64) -> Value {
        let (first, last) = (&self.sites[0], &self.sites[self.sites.len() - 1]);
        let bytes = bytes + last.offset - first.offset;
        if !self.stored.is_empty() || first.access.space == Space::Local && bytes as u64 <= MARGIN {
            return b.bool(false);
        }
        let lowest = b.ptr_add_imm(address, first.offset);
        let (within, room) = (b.binary_imm(Binary::And, lowest, PAGE - 1), b.int(Type::I64, PAGE - bytes));
        b.compare(Compare::SLt, room, within)
    }
}

fn numbers(b: &mut Builder<'_>, lanes: u16) -> Value {
    let zero = b.int(Type::I32, 0);
    ramp(b, zero, 1, lanes)
}
