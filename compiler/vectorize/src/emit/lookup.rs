//! Loads from a table so small that permuting all of it beats a gather.
//!
//! For `sbox[x & 15]`, the sixteen entries are loaded as one logical vector, from which each lane picks its own. Shorts
//! are picked as the words that hold them, and shifted down. So are bytes, unless picking them as such is quicker.
//!
//! This reads entries that no lane wants, so **the table must lie in an object of known size**: a variable, or a buffer
//! whose size the launch has been checked for. Variables are padded to whole words, and a buffer must consist of them.
//! The snapshot `tables.cl` has tables on both sides of the limit, and the case `memory/small_tables.cl` odd sizes.

use super::shuffles::pick;
use super::transfer::{Transfer, move_vector};
use crate::analysis::AccessPattern;
use std::ops::Range;
use weft_ir::*;

impl Transfer<'_> {
    /// `table` is what the sites can read, as offsets from `base`.
    pub(super) fn look_up(
        &self,
        b: &mut Builder<'_>,
        pattern: AccessPattern,
        base: Value,
        table: &Range<i64>,
        indices: Value,
        scale: i64,
    ) -> Values {
        let first = &self.sites[0];
        let access = Access { width: Width::Full, ..first.access };
        let entry = first.ty.as_int();
        let entry_bytes = i64::from(entry.lane_bytes());
        let entries = ((table.end - table.start) / entry_bytes) as u64;
        let lanes = (entries as u16).next_power_of_two().max(self.machine.lanes);
        let present = b.func.lane_constant(Type::BOOL.by(lanes), |lane| (lane < entries).into());
        let start = b.ptr_add_imm(base, table.start);
        let contents = move_vector(b, access, entry, start, present, None).expect("a load yields a value");

        let elements = b.binary_imm(Binary::Shl, indices, (scale / first.bytes()).ilog2().into());
        self.each(|site, _| {
            let element = b.binary_imm(Binary::Add, elements, (site.offset - table.start) / site.bytes());
            if let AccessPattern::ByteTable(entries) = pattern {
                return Some(b.inst(Op::LookUpByte(entries), b.ty(element), &[contents, element]));
            }
            let position = b.binary_imm(Binary::LShr, element, (entry_bytes / site.bytes()).ilog2().into());
            let entry = pick(b, contents, position);
            let value = element_of_word(b, entry, element, site.bytes());
            Some(b.convert(Convert::Bitcast, site.ty.scalar, value))
        })
    }
}

/// Takes elements of this many `bytes` out of the `words` that hold them. Their `numbers` count from the start of any word.
pub(super) fn element_of_word(b: &mut Builder<'_>, words: Value, numbers: Value, bytes: i64) -> Value {
    if bytes >= 4 {
        return words;
    }
    // A shift takes its count modulo 32, which leaves the element's place in its word.
    let bits = 8 * bytes;
    let count = b.binary_imm(Binary::Shl, numbers, bits.ilog2().into());
    let lowered = b.binary(Binary::LShr, words, count);
    b.binary_imm(Binary::And, lowered, (1 << bits) - 1)
}
