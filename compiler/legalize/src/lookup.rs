//! Looking bytes up in a table, above all on a target that can pick them only within [16](BYTE_GROUP).
//!
//! A pick gives zero for a negative index. So with the index lowered by 16 for each group of the table, the groups up to
//! its own give a byte, and the later ones none. Each group is first replaced by its difference from the one before, by
//! exclusive or. The picks then add up to the wanted byte. An index is a signed byte, so the entries from 128 on are a
//! table of their own.

use crate::shuffle::{permute, permutes_bytes};
use crate::term::{Operand, Term, Terms};
use weft_ir::{BYTE_GROUP, NonWrapping, Op, Scalar, Type};

const GROUPS_IN_REACH: usize = 128 / BYTE_GROUP;
const SIGN: i64 = 0x80;

/// Each register of `groups` repeats 16 entries, and their number is a power of two. The indices may have larger lanes.
pub fn look_up_byte<'e>(groups: &[Term<'e>], indices: Term<'e>) -> Term<'e> {
    let upper_signs = 0x8080_8000 & indices.ty().ones() as i64;
    let wrapped = indices & ((groups.len() * BYTE_GROUP) as i64 - 1) | upper_signs;
    let mut found = 0.like(groups[0]);
    for (table, flip) in groups.chunks(GROUPS_IN_REACH).zip([0, SIGN]) {
        let (mut lowered, mut previous) = ((wrapped ^ flip).reinterpret(Scalar::I8), 0.like(found));
        for &group in table {
            found = found ^ found.emitter.inst(Op::PickBytes, group.ty(), &[group ^ previous, lowered]);
            lowered = lowered.non_wrapping(NonWrapping::SSubSat, (BYTE_GROUP as i64).like(lowered));
            previous = group;
        }
    }
    found.reinterpret(indices.ty().scalar)
}

/// The table as registers of bytes, if it fills some and the target permutes those whole.
pub fn byte_registers<'e>(words: &[Term<'e>], entries: u16) -> Option<Terms<'e>> {
    let count = usize::from(entries / (4 * words[0].emitter.lanes));
    let table: Terms = words[..count].iter().map(|part| part.reinterpret(Scalar::I8)).collect();
    permutes_bytes(*table.first()?).then_some(table)
}

/// The same as [`look_up_byte`], for such registers.
pub fn permute_bytes<'e>(table: &[Term<'e>], indices: Term<'e>) -> Term<'e> {
    let found = permute(table, indices.reinterpret(Scalar::I8)).reinterpret(indices.ty().scalar);
    if indices.width() == 8 { found } else { found & 0xff }
}

/// The number of set bits in each lane, from those of its nibbles.
pub fn count_ones(x: Term<'_>) -> Term<'_> {
    let bytes = x.reinterpret(Scalar::I8);
    let ones = (0..bytes.ty().lanes).map(|lane| (lane % BYTE_GROUP as u16).count_ones().into());
    let table = x.emitter.lane_constant(bytes.ty(), &Vec::from_iter(ones));
    let [low, high] =
        [bytes & 15, bytes >> 4].map(|nibbles| x.emitter.inst(Op::PickBytes, bytes.ty(), &[table, nibbles]));
    let counts = low + high;
    match x.width() {
        8 => counts,
        64 => {
            let sums = Type::I32.by(x.emitter.lanes);
            x.emitter.inst(Op::SumDistances, sums, &[counts, 0.like(counts)]).reinterpret(Scalar::I64)
        }
        // The product's top byte is the sum of all.
        bits => (counts.reinterpret(x.ty().scalar) * 0x0101_0101) >> (bits - 8),
    }
}
