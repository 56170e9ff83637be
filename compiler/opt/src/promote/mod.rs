//! Takes private variables out of memory.
//!
//! A slot whose address does not escape meets one of these fates:
//!
//! - if nothing reads it, its writes go;
//! - if its only write copies a kernel's argument or a constant variable over it, it is read from there;
//! - if every access is at a constant offset, its [pieces](layout) become SSA values, and an access that does not
//!   match a piece becomes shifts and masks. Bytes that were never written are zero.
//!
//! A slot whose address was kept in a promoted one is free to go in the next run. Control flow is not changed.

mod arrays;
mod layout;
mod uses;

pub use arrays::{make_tables, select_elements};
pub use uses::Uses;

use crate::bulk::{access_of, integer_for, repeat_byte};
use crate::variables::{Variable, Variables};
use layout::aligned_spans;
use smallvec::SmallVec;
use uses::{Original, Pointer, Span};
use weft_ir::analysis::Cfg;
use weft_ir::*;

type Pieces = [(Span, Variable)];

#[derive(Clone, Default)]
enum Fate {
    #[default]
    Stays,
    Forwarded(Original),
    /// A slot that nothing reads has no pieces.
    Promoted(SmallVec<[(Span, Variable); 1]>),
}

/// Returns whether any slot went.
pub fn promote_slots(func: &mut Function) -> bool {
    if func.slots.is_empty() {
        return false;
    }
    let cfg = Cfg::new(func);
    let mut uses = Uses::new(func, &cfg);
    layout::share_spans(&mut uses);
    let mut variables = Variables::default();
    let mut fates = SecondaryMap::<Slot, Fate>::new();
    for (slot, usage) in uses.slots.iter().filter(|(_, usage)| !usage.escapes) {
        if !usage.is_read {
            fates[slot] = Fate::Promoted(SmallVec::new());
        } else if let Some(original) = usage.original() {
            fates[slot] = Fate::Forwarded(original);
        } else if !usage.needs_memory {
            let pieces = layout::pieces(usage, func[slot].size).into_iter();
            fates[slot] = Fate::Promoted(pieces.map(|piece| (piece, variables.declare(piece.ty))).collect());
        }
    }
    if fates.is_empty() {
        return false;
    }
    let b = Builder::new(func, Function::ENTRY);
    let mut rewriter = Rewriter { b, variables, pointers: &uses.pointers, fates: &fates };
    let mut renames = Renames::default();
    for &block in &cfg.order {
        rewriter.b.block = block;
        for inst in std::mem::take(&mut rewriter.b.func[block].insts) {
            rewriter.rewrite(inst, &mut renames);
        }
        rewriter.b.func[block].terminator.map_uses(|value| renames.resolve(value));
    }
    rewriter.variables.finish(func);
    true
}

/// Where an address leads once slots have met their fates.
#[derive(Clone, Copy)]
enum Place<'p> {
    Pieces(&'p Pieces, i64),
    Memory(Value, Space),
}

struct Rewriter<'a> {
    b: Builder<'a>,
    variables: Variables,
    pointers: &'a SecondaryMap<Value, Option<Pointer>>,
    fates: &'a SecondaryMap<Slot, Fate>,
}

impl<'a> Rewriter<'a> {
    fn fate(&self, address: Value) -> &'a Fate {
        self.pointers[address].map_or(&Fate::Stays, |pointer| &self.fates[pointer.slot])
    }

    fn place(&self, address: Value, space: Space, renames: &Renames) -> Place<'a> {
        let offset = self.pointers[address].and_then(|pointer| pointer.offset);
        match self.fate(address) {
            Fate::Stays => Place::Memory(renames.resolve(address), space),
            // The launch space promises that any load is safe, which one at a computed offset is not.
            Fate::Forwarded(original) => {
                Place::Memory(renames.resolve(address), offset.map_or(Space::Constant, |_| original.space))
            }
            Fate::Promoted(pieces) => Place::Pieces(pieces, offset.unwrap_or(0).into()),
        }
    }

    fn rewrite(&mut self, inst: Value, renames: &mut Renames) {
        let Inst { mut op, ty, ref args, location } = self.b.func[inst];
        self.b.location = location;
        let first = args.first().map_or(inst, |&first| first);
        let operand = |index: usize| renames.resolve(args[index]);
        match (op, self.fate(first)) {
            (Op::Slot(_) | Op::PtrAdd | Op::Binary(_), Fate::Promoted(_)) => return,
            (Op::Store(_) | Op::Copy(..) | Op::Fill(_), Fate::Promoted(pieces)) if pieces.is_empty() => return,
            (Op::Copy(..), Fate::Forwarded(_)) => return,
            (Op::Slot(_), Fate::Forwarded(original)) => {
                let base = self.b.inst(original.base, ty, &[]);
                return renames.insert(inst, self.b.ptr_add_imm(base, original.offset));
            }
            (Op::InSpace(space), _) if self.pointers[first].is_some() => {
                return renames.insert(inst, self.b.bool(space == Space::Private));
            }
            (Op::Load(access), _) => match self.place(first, access.space, renames) {
                Place::Memory(_, space) => op = Op::Load(Access { space, ..access }),
                place => {
                    let span = Span { start: 0, end: access.lane_bytes(ty).into(), ty };
                    return renames.insert(inst, self.read(place, span));
                }
            },
            (Op::Store(access), Fate::Promoted(_)) => {
                let (place, mut value) = (self.place(first, access.space, renames), operand(1));
                let ty = self.b.ty(value);
                let end = access.lane_bytes(ty).into();
                if access.width != Width::Full {
                    value = self.b.binary_imm(Binary::And, value, low_bytes(end));
                }
                return self.write(place, Span { start: 0, end, ty }, value);
            }
            (Op::Copy(to_space, from_space), _) => {
                let (to, from) = (self.place(first, to_space, renames), self.place(args[1], from_space, renames));
                if let (Place::Memory(..), Place::Memory(_, from_space)) = (to, from) {
                    op = Op::Copy(to_space, from_space);
                } else {
                    let size = args[2];
                    for span in self.spans_of(if let Place::Pieces(..) = to { to } else { from }, size) {
                        let value = self.read(from, span);
                        self.write(to, span, value);
                    }
                    return;
                }
            }
            (Op::Fill(space), Fate::Promoted(_)) => {
                let (to, byte, size) = (self.place(first, space, renames), operand(1), args[2]);
                for span in self.spans_of(to, size) {
                    let value = repeat_byte(&mut self.b, byte, span.end - span.start);
                    let value = self.b.convert(Convert::Bitcast, span.ty.scalar, value);
                    self.write(to, span, value);
                }
                return;
            }
            _ => {}
        }
        let kept = &mut self.b.func[inst];
        kept.op = op;
        kept.args.iter_mut().for_each(|arg| *arg = renames.resolve(*arg));
        self.b.func[self.b.block].insts.push(inst);
    }

    /// The steps of a copy or a fill: spans of 1, 2, 4 or 8 bytes, counted from `place`, that follow its pieces.
    fn spans_of(&self, place: Place, size: Value) -> Vec<Span> {
        let (Place::Pieces(pieces, offset), Some(size)) = (place, self.b.func.as_signed(size)) else {
            return Vec::new();
        };
        let mut spans = Vec::new();
        for &(piece, _) in overlapping(pieces, offset, offset + size) {
            let (start, end) = (piece.start - offset, piece.end - offset);
            if start >= 0 && end <= size {
                spans.push(Span { start, end, ty: piece.ty });
            } else {
                spans.extend(aligned_spans(start.max(0), end.min(size)));
            }
        }
        spans
    }

    /// A value of fewer bytes than its type is zero-extended.
    fn read(&mut self, place: Place, span: Span) -> Value {
        let (pieces, offset) = match place {
            Place::Pieces(pieces, offset) => (pieces, offset),
            Place::Memory(address, space) => {
                let address = self.b.ptr_add_imm(address, span.start);
                return self.b.load(access_of(space, span.end - span.start), span.ty, address);
            }
        };
        let span = Span { start: span.start + offset, end: span.end + offset, ..span };
        let mut whole = None;
        for &(piece, variable) in overlapping(pieces, span.start, span.end) {
            let value = self.variables.get(self.b.func, variable, self.b.block);
            if (piece.start, piece.end) == (span.start, span.end) {
                return self.b.convert(Convert::Bitcast, span.ty.scalar, value);
            }
            let part = self.moved(value, piece, span);
            whole = Some(whole.map_or(part, |whole| self.b.binary(Binary::Or, whole, part)));
        }
        let whole = whole.unwrap_or_else(|| self.b.int(span.ty.as_int(), 0));
        self.b.convert(Convert::Bitcast, span.ty.scalar, whole)
    }

    fn write(&mut self, place: Place, span: Span, value: Value) {
        let (pieces, offset) = match place {
            Place::Pieces(pieces, offset) => (pieces, offset),
            Place::Memory(address, space) => {
                let address = self.b.ptr_add_imm(address, span.start);
                return self.b.store(access_of(space, span.end - span.start), address, value);
            }
        };
        let span = Span { start: span.start + offset, end: span.end + offset, ..span };
        for &(piece, variable) in overlapping(pieces, span.start, span.end) {
            let exact = (piece.start, piece.end) == (span.start, span.end);
            let mut new = if exact { value } else { self.moved(value, span, piece) };
            if span.start > piece.start || span.end < piece.end {
                let (start, end) = (span.start.max(piece.start), span.end.min(piece.end));
                let old = self.variables.get(self.b.func, variable, self.b.block);
                let old = self.b.convert(Convert::Bitcast, piece.ty.as_int().scalar, old);
                let kept =
                    self.b.binary_imm(Binary::And, old, !(low_bytes(end - start) << (8 * (start - piece.start))));
                new = self.b.binary(Binary::Or, kept, new);
            }
            let new = self.b.convert(Convert::Bitcast, piece.ty.scalar, new);
            self.variables.define(variable, self.b.block, new);
        }
    }

    /// The bytes that `value`, which covers `from`, has in common with `to`, as an integer that covers `to`.
    fn moved(&mut self, value: Value, from: Span, to: Span) -> Value {
        let (b, ty) = (&mut self.b, integer_for(to.end - to.start));
        let mut value = b.convert(Convert::Bitcast, from.ty.as_int().scalar, value);
        value = b.binary_imm(Binary::LShr, value, 8 * (to.start - from.start).max(0));
        if b.ty(value) != ty {
            value = b.convert(if ty == Type::I64 { Convert::ZExt } else { Convert::Wrap }, ty.scalar, value);
        }
        value = b.binary_imm(Binary::Shl, value, 8 * (from.start - to.start).max(0));
        b.binary_imm(Binary::And, value, low_bytes(to.end - to.start))
    }
}

fn low_bytes(count: i64) -> i64 {
    (u64::MAX >> (64 - 8 * count)) as i64
}

fn overlapping(pieces: &Pieces, start: i64, end: i64) -> impl Iterator<Item = &(Span, Variable)> {
    let first = pieces.partition_point(|(piece, _)| piece.end <= start);
    pieces[first..].iter().take_while(move |(piece, _)| piece.start < end)
}
