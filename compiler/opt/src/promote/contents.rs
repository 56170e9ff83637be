//! Reading and writing any bytes of a promoted slot, whose pieces are variables.
//!
//! An access that matches a piece is that variable. A vector that does not goes lane by lane. A scalar that does not is
//! put together from, or merged into, the lanes of the pieces that it overlaps, with shifts and masks.

use super::uses::Span;
use crate::bulk::integer_for;
use crate::variables::{Variable, Variables};
use weft_ir::*;

/// Sorted and disjoint.
pub type Pieces = [(Span, Variable)];

pub struct Contents<'c, 'f> {
    pub b: &'c mut Builder<'f>,
    pub variables: &'c mut Variables,
    pub pieces: &'c Pieces,
}

impl Contents<'_, '_> {
    /// The piece that has the same bytes as `span`, in a type that can be converted to and from the span's at once.
    fn matching(&self, span: Span) -> Option<(Span, Variable)> {
        let &(piece, variable) = overlapping(self.pieces, span.start, span.end).next()?;
        let converts = piece.ty.bytes() == span.ty.bytes() || !(piece.ty.is_vector() || span.ty.is_vector());
        (piece.has_ends_of(span) && converts).then_some((piece, variable))
    }

    fn get(&mut self, variable: Variable) -> Value {
        self.variables.get(self.b.func, variable, self.b.block)
    }

    /// A value of fewer bytes than its type is zero-extended.
    pub fn read(&mut self, span: Span) -> Value {
        if let Some((_, variable)) = self.matching(span) {
            let value = self.get(variable);
            return retype(self.b, value, span.ty);
        }
        if span.ty.is_vector() {
            let lanes: Values = span.lanes().map(|lane| self.read(lane)).collect();
            return self.b.assemble(&lanes);
        }
        let mut bits = self.b.int(integer_for(span.size()), 0);
        for &(piece, variable) in overlapping(self.pieces, span.start, span.end) {
            let whole = self.get(variable);
            for (lane, part) in (0..).zip(piece.lanes()).filter(|(_, part)| part.overlaps(span)) {
                let value = self.b.extract(whole, lane);
                if part.has_ends_of(span) {
                    return retype(self.b, value, span.ty);
                }
                let shared = shared_bytes(self.b, value, part, span);
                bits = self.b.binary(Binary::Or, bits, shared);
            }
        }
        retype(self.b, bits, span.ty)
    }

    pub fn write(&mut self, span: Span, value: Value) {
        if let Some((piece, variable)) = self.matching(span) {
            let value = retype(self.b, value, piece.ty);
            return self.variables.define(variable, self.b.block, value);
        }
        if span.ty.is_vector() {
            return span.lanes().zip(self.b.lanes_of(value)).for_each(|(lane, value)| self.write(lane, value));
        }
        for &(piece, variable) in overlapping(self.pieces, span.start, span.end) {
            let mut whole = self.get(variable);
            for (lane, part) in (0..).zip(piece.lanes()).filter(|(_, part)| part.overlaps(span)) {
                let mut new = if part.has_ends_of(span) { value } else { shared_bytes(self.b, value, span, part) };
                if span.start > part.start || span.end < part.end {
                    let (start, end) = (span.start.max(part.start), span.end.min(part.end));
                    let old = self.b.extract(whole, lane);
                    let old = retype(self.b, old, integer_for(part.size()));
                    let kept =
                        self.b.binary_imm(Binary::And, old, !(low_bytes(end - start) << (8 * (start - part.start))));
                    new = self.b.binary(Binary::Or, kept, new);
                }
                let new = retype(self.b, new, part.ty);
                whole = if piece.ty.is_vector() { self.b.inst(Op::Insert(lane), piece.ty, &[whole, new]) } else { new };
            }
            self.variables.define(variable, self.b.block, whole);
        }
    }
}

/// The bytes that the scalar `value`, which covers `from`, has in common with `to`, as an integer that covers `to`.
fn shared_bytes(b: &mut Builder, value: Value, from: Span, to: Span) -> Value {
    let mut bits = retype(b, value, integer_for(from.size()));
    bits = b.binary_imm(Binary::LShr, bits, 8 * (to.start - from.start).max(0));
    bits = b.resize(bits, integer_for(to.size()).scalar, false);
    bits = b.binary_imm(Binary::Shl, bits, 8 * (from.start - to.start).max(0));
    b.binary_imm(Binary::And, bits, low_bytes(to.size()))
}

/// The bits of `value` as a `ty`. A scalar's may be zero-extended or cut.
pub fn retype(b: &mut Builder, value: Value, ty: Type) -> Value {
    if b.ty(value).bytes() == ty.bytes() {
        return b.reinterpret(value, ty);
    }
    let bits = b.convert(Convert::Bitcast, b.ty(value).as_int().scalar, value);
    let resized = b.resize(bits, ty.as_int().scalar, false);
    b.convert(Convert::Bitcast, ty.scalar, resized)
}

pub fn low_bytes(count: i64) -> i64 {
    (u64::MAX >> (64 - 8 * count)) as i64
}

pub fn overlapping(pieces: &Pieces, start: i64, end: i64) -> impl Iterator<Item = &(Span, Variable)> {
    let first = pieces.partition_point(|(piece, _)| piece.end <= start);
    pieces[first..].iter().take_while(move |(piece, _)| piece.start < end)
}
