//! Loads whose lanes likely [lie close together](crate::analysis::lies_nearby), at distances that only the run knows.
//!
//! For `in[(int)(x * 0.75f)]`, a register of indices may be:
//!
//! ```text
//! 30 + (0, 0, 1, 2, 3, 3, 4, 5)
//! ```
//!
//! One masked load of elements 30 to 35 and a permutation then do the work of a gather. Bytes and shorts are loaded as the
//! aligned words that hold them, and shifted down.
//!
//! This reads elements that no lane wants. So it tests that **all lanes are active, and lie between the first and the
//! last**, which must be close enough. Otherwise it gathers. The snapshot `nearby.cl` has indices that drift and some that
//! leap, and the case `memory/resampling.cl` reads up to both ends of a buffer at many speeds.

use super::lookup::element_of_word;
use super::shuffles::{concatenate, permute, pick, slice};
use super::transfer::{Transfer, move_vector};
use super::window::{evaluate, separate};
use super::{any, lane_numbers};
use crate::prepare::index::{Site, locate};
use weft_ir::*;

/// One register of indices.
struct Neighbours {
    /// A scalar.
    lowest: Value,
    /// Each lane's distance from the lowest index.
    distances: Value,
    /// The highest index's, in all lanes.
    span: Value,
}

impl Transfer<'_> {
    pub(super) fn load_nearby(&self, b: &mut Builder<'_>, base: Value, indices: Value) -> Values {
        let (first, lanes) = (&self.sites[0], usize::from(self.machine.lanes));
        // A narrow element may start up to three bytes into its word.
        let room = i64::from(self.machine.register_bytes()) - (4 - first.bytes());
        let longest_span = (room - first.bytes()) / first.unit();
        // Loads from neighbouring rows of an image differ only in the shared part, and so need one test between them.
        let (shared, own) = separate(b.func, indices);
        let (shared, own) = (evaluate(b, &shared, Type::I32), evaluate(b, &own, b.ty(indices)));
        let mut worst = b.int(Type::I32.by(lanes as u16), 0);
        let mut neighbours = |start: usize| {
            let indices = slice(b, own, start, lanes);
            let ends = [0, lanes - 1].map(|end| permute(b, indices, |_| end));
            let [lowest, highest] = [Binary::SMin, Binary::SMax].map(|op| b.binary(op, ends[0], ends[1]));
            let [distances, span] = [indices, highest].map(|index| b.binary(Binary::Sub, index, lowest));
            // A lane beyond either end has a negative distance to it, which is huge when taken as unsigned.
            let rest = b.binary(Binary::Sub, highest, indices);
            let further = b.binary(Binary::UMax, distances, rest);
            worst = b.binary(Binary::UMax, worst, further);
            let lowest = b.inst(Op::Extract(0), Type::I32, &[lowest]);
            Neighbours { lowest: b.binary(Binary::Add, lowest, shared), distances, span }
        };
        let registers: Vec<Neighbours> = (0..self.lanes.into()).step_by(lanes).map(&mut neighbours).collect();
        let limit = b.int(b.ty(worst), longest_span);
        let strays = b.compare(Compare::ULt, limit, worst);
        let inactive = b.not(self.mask);
        let [strays, inactive] = [strays, inactive].map(|lanes| any(b, lanes));
        let mut must_gather = b.binary(Binary::Or, strays, inactive);
        if first.bytes() == 2 {
            // A short of a packed structure may lie in two words.
            let start = b.ptr_add_imm(base, first.offset);
            let low_bit = b.binary_imm(Binary::And, start, 1);
            let is_odd = b.compare_imm(Compare::Ne, low_bit, 0);
            must_gather = b.binary(Binary::Or, must_gather, is_odd);
        }
        let are_close = b.not(must_gather);
        b.if_else(are_close, Hint::Cold, |b, are_close| match are_close {
            true => self.each(|site, _| {
                let parts: Values = registers.iter().map(|register| register.load(b, site, base)).collect();
                let whole = concatenate(b, &parts);
                Some(b.convert(Convert::Bitcast, site.ty.scalar, whole))
            }),
            false => self.scattered(b, base, indices, first.unit() as u8),
        })
    }
}

impl Neighbours {
    fn load(&self, b: &mut Builder<'_>, site: &Site, base: Value) -> Value {
        let lanes = b.ty(self.distances).lanes;
        let address = locate(b, Some(base), self.lowest, site.unit());
        let mut address = b.ptr_add_imm(address, site.offset);
        // Both count elements of the site's size, from the first word that is loaded.
        let spacing = (site.unit() / site.bytes()).ilog2().into();
        let mut places = [self.distances, self.span].map(|indices| b.binary_imm(Binary::Shl, indices, spacing));
        if site.bytes() < 4 {
            let skew = b.binary_imm(Binary::And, address, 4 - site.bytes());
            let back = b.binary_imm(Binary::Mul, skew, -1);
            address = b.ptr_add(address, back);
            let skew = b.convert(Convert::Wrap, Scalar::I32, skew);
            let skipped = b.binary_imm(Binary::LShr, skew, site.bytes().ilog2().into());
            let skipped = b.splat(skipped, lanes);
            places = places.map(|place| b.binary(Binary::Add, place, skipped));
        }
        let [words, last_word] =
            places.map(|place| b.binary_imm(Binary::LShr, place, (4 / site.bytes()).ilog2().into()));
        let numbers = lane_numbers(b, lanes);
        let wanted = b.compare(Compare::SLe, numbers, last_word);
        let access = Access { width: Width::Full, ..site.access };
        let window = move_vector(b, access, Type::I32, address, wanted, None).expect("a load yields a value");
        let picked = pick(b, window, words);
        element_of_word(b, picked, places[0], site.bytes())
    }
}
