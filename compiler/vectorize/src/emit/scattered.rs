//! Accesses whose lanes lie far apart.
//!
//! A gather costs by the element, so words that are adjacent within each lane are moved together. Two become one 64-bit
//! element. More, as in `points[index[id]]` of `float4`, are moved by one masked access for each lane, and transposed:
//!
//! ```text
//! x0 y0 z0 w0 | x1 y1 z1 w1 | ...     =>     x0 x1 ... | y0 y1 ... | z0 z1 ... | w0 w1 ...
//! ```
//!
//! Two or three bytes, as of an RGB pixel, are gathered as one word that holds them.
//!
//! The masks cover exactly the words that the kernel accesses, and an inactive lane uses scratch memory. The case
//! `memory/columns.cl` runs both directions.

use super::mask_bits;
use super::shuffles::{concatenate, deinterleave, interleave, slice};
use super::transfer::{Transfer, move_vector};
use crate::analysis::adjacent_runs;
use crate::frame::PRIVATE;
use crate::prepare::index::{Site, locate};
use weft_ir::*;

impl Transfer<'_> {
    pub(super) fn scattered(&self, b: &mut Builder<'_>, base: Value, indices: Value, scale: u8) -> Values {
        let mut loaded = Values::new();
        let mut done = 0;
        let mut addresses = None;
        for sites in adjacent_runs(self.sites, self.machine) {
            let site = &sites[0];
            let stored = self.stored.get(done..done + sites.len()).unwrap_or_default();
            done += sites.len();
            if sites.len() as i64 * site.bytes() > 8 {
                let addresses = addresses.get_or_insert_with(|| self.lane_addresses(b, base, indices, scale));
                loaded.extend(Transfer { sites, stored, ..*self }.transposed(b, addresses));
                continue;
            }
            let base = b.ptr_add_imm(base, site.offset);
            if let Some(&value) = stored.first() {
                let value = stored.get(1).map_or(value, |&high| join_words(b, value, high));
                b.inst(Op::Scatter(site.access, scale), Type::VOID, &[base, self.mask, value, indices]);
                continue;
            }
            if site.bytes() < 4 && sites.len() > 1 {
                loaded.extend(Transfer { sites, ..*self }.gather_within_word(b, base, indices, scale));
                continue;
            }
            let ty = if sites.len() > 1 { Type::I64 } else { site.ty };
            let value = b.inst(Op::Gather(site.access, scale), ty.by(self.lanes), &[base, self.mask, indices]);
            match sites {
                [low, high] => loaded.extend([word(b, value, 0, low), word(b, value, 32, high)]),
                _ => loaded.push(value),
            }
        }
        loaded
    }

    /// The sites are adjacent bytes or shorts from `base` on. The word that is read has no byte outside the aligned words
    /// that they lie in, and so none in another page.
    fn gather_within_word(&self, b: &mut Builder<'_>, base: Value, indices: Value, scale: u8) -> Values {
        let first = &self.sites[0];
        let spare_bytes = 4 - self.sites.len() as i64 * first.bytes();
        let gather = |b: &mut Builder<'_>, indices: Value, scale: u8| {
            let gather = Op::Gather(Access { width: Width::Full, ..first.access }, scale);
            b.inst(gather, Type::I32.by(self.lanes), &[base, self.mask, indices])
        };
        if spare_bytes == 0 {
            let words = gather(b, indices, scale);
            return self.fields_of(b, words);
        }
        let offsets = b.binary_imm(Binary::Shl, indices, scale.ilog2().into());
        let skew = b.resize(base, b.ty(indices).scalar, false);
        let skews = b.splat(skew, self.lanes);
        let addresses = b.binary(Binary::Add, offsets, skews);
        let misalignment = b.binary_imm(Binary::And, addresses, 3);
        let spare = b.int(b.ty(indices), spare_bytes);
        let before = b.binary(Binary::UMin, misalignment, spare);
        let starts = b.binary(Binary::Sub, offsets, before);
        let words = gather(b, starts, 1);

        let before = b.resize(before, Scalar::I32, false);
        let unwanted_bits = b.binary_imm(Binary::Shl, before, 3);
        let words = b.binary(Binary::LShr, words, unwanted_bits);
        self.fields_of(b, words)
    }

    /// The sites' bytes or shorts, from words that start with the first.
    fn fields_of(&self, b: &mut Builder<'_>, words: Value) -> Values {
        let first = &self.sites[0];
        self.each(|site, _| {
            let lowered = b.binary_imm(Binary::LShr, words, 8 * (site.offset - first.offset));
            Some(b.binary_imm(Binary::And, lowered, (1 << (8 * site.bytes())) - 1))
        })
    }

    /// Each lane's address, without the sites' offsets. An inactive lane's leads to the scratch memory, where it does no harm.
    fn lane_addresses(&self, b: &mut Builder<'_>, base: Value, indices: Value, scale: u8) -> Vec<Value> {
        let ty = b.ty(indices).lane();
        let first = b.ptr_add_imm(base, self.sites[0].offset);
        let active = mask_bits(b, self.mask);
        if !b.func[indices].op.is_constant() {
            b.store(PRIVATE, self.scratch, indices);
        }
        let spare = b.ptr_add_imm(self.scratch, i64::from(self.lanes) * 8);
        let address = |lane: usize| {
            let index = b.func.const_lane(indices, lane).map(|bits| b.func.constant(ty, bits)).unwrap_or_else(|| {
                let cell = b.ptr_add_imm(self.scratch, (lane * ty.lane_bytes() as usize) as i64);
                b.load(PRIVATE, ty, cell)
            });
            let address =
                if ty == Type::I64 { b.ptr_add(first, index) } else { locate(b, Some(first), index, scale.into()) };
            let bit = b.binary_imm(Binary::And, active, 1 << lane);
            let is_active = b.compare_imm(Compare::Ne, bit, 0);
            let address = b.select(is_active, address, spare);
            b.ptr_add_imm(address, self.sites[0].offset.wrapping_neg())
        };
        (0..self.lanes.into()).map(address).collect()
    }

    /// The sites are adjacent. Each lane's go to their place in a vector of records, by a masked access.
    fn transposed(&self, b: &mut Builder<'_>, addresses: &[Value]) -> Values {
        let first = &self.sites[0];
        let lanes = usize::from(self.machine.lanes);
        let fields = self.sites.len().next_power_of_two();
        let mut loaded = vec![Values::new(); self.sites.len() - self.stored.len()];
        for (register, addresses) in addresses.chunks(lanes).enumerate() {
            let padded = self.stored.iter().cycle().take(fields).map(|&value| {
                let value = slice(b, value, register * lanes, lanes);
                b.convert(Convert::Bitcast, first.ty.scalar, value)
            });
            let padded: Values = padded.collect();
            let mut parts = if padded.is_empty() { Values::new() } else { interleave(b, &padded) };
            for (lane, &address) in addresses.iter().enumerate() {
                // The register that this lane's record belongs in, and its place there.
                let part = lane * fields / lanes;
                let place = lane * fields % lanes;
                let accessed = if padded.is_empty() && self.machine.shuffles_by_halves { 0 } else { place };
                let mut mask = |start: usize, length: usize| {
                    let is_set = |lane: u64| (start..start + length).contains(&(lane as usize)).into();
                    b.func.lane_constant(Type::BOOL.by(lanes as u16), is_set)
                };
                let (used, own) = (mask(accessed, self.sites.len()), mask(place, fields));
                let address = b.ptr_add_imm(address, first.offset.wrapping_sub(accessed as i64 * first.bytes()));
                let stored = (!padded.is_empty()).then(|| parts[part]);
                match move_vector(b, first.access, first.ty, address, used, stored) {
                    Some(record) if place == 0 => parts.push(record),
                    Some(record) if accessed == place => parts[part] = b.select(own, record, parts[part]),
                    // As a shuffle, this becomes a part of the transpose.
                    Some(record) => {
                        let source = |lane: usize| if lane < place { lane } else { lanes + lane - place } as u64;
                        parts[part] = b.shuffle(parts[part], record, &Vec::from_iter((0..lanes).map(source)));
                    }
                    None => {}
                }
            }
            loaded.iter_mut().enumerate().for_each(|(field, pieces)| pieces.push(deinterleave(b, &parts, field)));
        }
        let whole = |(pieces, site): (&Values, &Site)| {
            let value = concatenate(b, pieces);
            b.convert(Convert::Bitcast, site.ty.scalar, value)
        };
        loaded.iter().zip(self.sites).map(whole).collect()
    }
}

fn join_words(b: &mut Builder<'_>, low: Value, high: Value) -> Value {
    let [low, high] = [low, high].map(|word| {
        let bits = b.convert(Convert::Bitcast, Scalar::I32, word);
        b.convert(Convert::ZExt, Scalar::I64, bits)
    });
    let high = b.binary_imm(Binary::Shl, high, 32);
    b.binary(Binary::Or, low, high)
}

fn word(b: &mut Builder<'_>, pair: Value, shift: i64, site: &Site) -> Value {
    let shifted = b.binary_imm(Binary::LShr, pair, shift);
    let bits = b.convert(Convert::Wrap, Scalar::I32, shifted);
    b.convert(Convert::Bitcast, site.ty.scalar, bits)
}
