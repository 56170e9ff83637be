//! The accesses of sorting networks and FFTs, whose indices move the bits of an id by a uniform *span*.
//!
//! A span of at least a row's lanes leaves them contiguous, and [`memory`](super::memory) tests for that first. This
//! file is for spans below one register's lanes. Most spans in between, such as `id ^ 8` in a row of four 8-lane
//! registers, take a gather or scatter. With a span of 2, four lanes access:
//!
//! ```text
//! id ^ span               2 3 0 1     an exchange
//! 2 * id - id % span      0 1 4 5     a spread
//! ```
//!
//! These numbers count *records*: what one work-item accesses, such as a `float` or both halves of a `float2`. They
//! have no stride, but they stay within a *window* of one or two records for each lane of a register. So a load moves
//! the whole window and permutes it, and a store does the reverse under a mask. A row of several registers has one
//! window for each, end to end and all with the same pattern. The steps are:
//!
//! 1. Round the first lane's record down to a multiple of a register's lanes. The first window starts there, and each
//!    lane's *place* is its distance from the start of its window.
//! 2. Test that the places lie in the window and repeat in each register. For a store, also test that the
//!    [inverse](Butterfly::inverse) leads from each place back to its lane, which rules out equal places too.
//! 3. Move the windows, or fall back on a gather or scatter.
//!
//! The form of the index only says when this is worth trying; the tests alone make it right. A load reads records that
//! no lane wants, which may lie outside the buffer. So **all the windows must lie in one page**, of which some lane
//! reads a part, or else in local memory, which has a [`MARGIN`]. The snapshot `butterflies.cl` shows when it is tried,
//! and the case `memory/butterflies.cl` runs it with spans that pass the tests and spans that fail them.

use super::shuffles::{concatenate, permute, pick, slice};
use super::transfer::Transfer;
use super::{any, lane_numbers};
use crate::analysis::{AccessPattern, Divergence, Stride};
use crate::frame::MARGIN;
use crate::prepare::index::{Site, locate};
use weft_ir::*;

/// No system has smaller pages.
const PAGE: i64 = 4096;
/// How deep in an index its form is looked for.
const MAX_DEPTH: u32 = 5;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Butterfly {
    /// The lanes keep their order and leave gaps, as in `2 * id - id % span`.
    Spread,
    /// They trade places, as in `id ^ span`.
    Exchange,
}

impl Butterfly {
    /// The kind that `index` looks like, if any.
    pub fn of(func: &Function, divergence: &Divergence, index: Value) -> Option<Self> {
        Self::find(func, divergence, index, MAX_DEPTH)
    }

    fn find(func: &Function, divergence: &Divergence, index: Value, depth: u32) -> Option<Self> {
        let Inst { op, ref args, .. } = func[index];
        let is_span = |&arg: &Value| divergence.stride(arg) == Stride::UNIFORM && !func[arg].op.is_constant();
        match op {
            _ if depth == 0 || divergence.stride(index).is_exact() || op.effect() != Effect::Pure => None,
            // These two match too much, such as a hash's `^`, or a lone `id & (n - 1)` that only wraps around. A wrong
            // match costs a failed test.
            Op::Binary(Binary::Xor) => Some(Self::Exchange),
            Op::Binary(Binary::And | Binary::LShr | Binary::AShr) if args.iter().any(is_span) => Some(Self::Spread),
            _ => {
                let kinds = args.iter().filter_map(|&arg| Self::find(func, divergence, arg, depth - 1));
                let within = kinds.reduce(|kind, other| if kind == Self::Exchange { kind } else { other });
                // A `%` alone wraps around, but one that is combined with the rest of the id opens gaps.
                let combines = op == Op::Binary(Binary::Add) || op == Op::Binary(Binary::Sub);
                let is_remainder = |&arg: &Value| matches!(func[arg].op, Op::Binary(Binary::URem | Binary::SRem));
                let all_move = args.iter().all(|&arg| divergence.stride(arg) != Stride::UNIFORM);
                within.or((combines && all_move && args.iter().any(is_remainder)).then_some(Self::Spread))
            }
        }
    }

    /// For each record of a window, the lane that has it if any does, provided that the span is a power of two.
    fn inverse(self, b: &mut Builder<'_>, places: Value) -> Value {
        // Exchanging twice undoes it.
        if self == Self::Exchange {
            return places;
        }
        // With a span of 2, lanes 0 to 3 have records 0, 1, 4 and 5: the span's bit is the same in all. Deleting that
        // bit from a record's number gives its lane.
        let lanes = b.ty(places).lanes;
        // `permute` takes lane numbers that are known now, and `pick` takes ones that are computed at run time.
        let [first, last] = [0, usize::from(lanes) - 1].map(|end| permute(b, places, |_| end));
        // The first and last places differ in all bits but the span's: `last - first = 2 * lanes - 1 - span`. So the
        // mask of the bits below the span's is `below = span - 1 = 2 * lanes - 2 - (last - first)`.
        let distance = b.binary(Binary::Sub, last, first);
        let distance_at_span_one = b.int(b.ty(places), 2 * i64::from(lanes) - 2);
        let below = b.binary(Binary::Sub, distance_at_span_one, distance);
        let below = concatenate(b, &[below; 2]);
        let records = lane_numbers(b, 2 * lanes);
        let halved = b.binary_imm(Binary::LShr, records, 1);
        let above = b.not(below);
        let low = b.binary(Binary::And, records, below);
        let high = b.binary(Binary::And, halved, above);
        b.binary(Binary::Or, low, high)
    }

    /// The records in a window, for each lane of a register.
    fn records_per_lane(self) -> u16 {
        if self == Self::Spread { 2 } else { 1 }
    }
}

/// How the records that a cluster accesses are laid out.
#[derive(Clone, Copy)]
pub struct Records {
    pub base: Value,
    pub pattern: AccessPattern,
    /// The bytes in a record, and in a unit of the index. Both are powers of two.
    pub step: i64,
    pub unit: i64,
}

impl Records {
    /// Nothing unless windows of them are cheap to move and to permute.
    pub fn new(site: &Site, base: Value, pattern: AccessPattern, step: i64, machine: &Description) -> Option<Self> {
        let unit = site.unit();
        let is_simple = matches!(pattern, AccessPattern::Contiguous | AccessPattern::Strided(2 | 4))
            && (step / unit).count_ones() == 1;
        (is_simple && machine.has_lane_permutes && !site.access.volatile).then_some(Self { base, pattern, step, unit })
    }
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
        let row_lanes = self.lanes;
        let register_lanes = self.machine.lanes;
        let registers = row_lanes / register_lanes;
        let window = register_lanes * kind.records_per_lane();
        // From an index to the number of a record.
        let shift = i64::from((records.step / records.unit).ilog2());
        let first = b.inst(Op::Extract(0), Type::I32, &[indices]);
        let start = b.binary_imm(Binary::And, first, -i64::from(register_lanes) << shift);
        let address = locate(b, Some(records.base), start, records.unit);
        let starts = b.splat(start, row_lanes);
        let distances = b.binary(Binary::Sub, indices, starts);
        // This is a shift right, except that an index between two records becomes huge, and fails the tests.
        let all_places = b.binary_imm(Binary::Rotl, distances, (32 - shift) % 32);
        let places = slice(b, all_places, 0, register_lanes.into());

        let sources = kind.inverse(b, places);
        let repeated = concatenate(b, &vec![places; registers.into()]);
        let windows = b.func.lane_constant(b.ty(indices), |lane| lane / u64::from(register_lanes) * u64::from(window));
        let expected = b.binary(Binary::Add, repeated, windows);
        let wrong = [b.compare(Compare::Ne, all_places, expected), self.misfits(b, places, sources)];
        let is_unsafe = self.may_fault(b, address, i64::from(registers * window) * records.step);
        let fails = wrong.into_iter().fold(is_unsafe, |fails, mask| {
            let some = any(b, mask);
            b.binary(Binary::Or, fails, some)
        });
        let fits = b.not(fails);
        let fallback_hint = Hint::Cold;
        b.if_else(fits, fallback_hint, |b, fits| {
            if !fits {
                return otherwise(b);
            }
            let move_window = |b: &mut Builder<'_>, register: u16, mask: Value, stored: &[Value]| {
                let address = b.ptr_add_imm(address, i64::from(register * window) * records.step);
                Transfer { stored, mask, lanes: window, ..*self }.regular(b, records.pattern, address, records.step)
            };
            if self.stored.is_empty() {
                let all = b.func.constant(Type::BOOL.by(window), 1);
                let tables: Vec<Values> = (0..registers).map(|register| move_window(b, register, all, &[])).collect();
                let whole = |site: usize| {
                    let parts: Values = tables.iter().map(|fields| pick(b, fields[site], places)).collect();
                    concatenate(b, &parts)
                };
                return (0..self.sites.len()).map(whole).collect();
            }
            // A record is written if the lane that it would come from has it as its place, and is active.
            let slots = lane_numbers(b, window);
            let reached = pick(b, places, sources);
            let active = b.pack(self.mask);
            let is_reached = b.compare(Compare::Eq, reached, slots);
            for register in 0..registers {
                let mut spread = |&value: &Value| {
                    let own = slice(b, value, (register * register_lanes).into(), register_lanes.into());
                    pick(b, own, sources)
                };
                let stored: Values = self.stored.iter().map(&mut spread).collect();
                let active = spread(&active);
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
        let back = pick(b, sources, places);
        let home = lane_numbers(b, self.machine.lanes);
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
        let within = b.binary_imm(Binary::And, lowest, PAGE - 1);
        let room = b.int(Type::I64, PAGE - bytes);
        b.compare(Compare::SLt, room, within)
    }
}
