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
mod contents;
mod layout;
mod uses;

pub use arrays::{make_tables, select_elements};
pub use uses::Uses;

use crate::bulk::{access_of, repeat_byte};
use crate::variables::{Variable, Variables};
use contents::{Contents, Pieces, low_bytes, overlapping, retype};
use layout::aligned_spans;
use smallvec::SmallVec;
use uses::{Original, Pointer, Span};
use weft_ir::analysis::Cfg;
use weft_ir::*;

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
            (Op::Slot(_) | Op::PtrAdd | Op::Binary(_) | Op::Cast(..), Fate::Promoted(_)) => return,
            // The accesses are about to name the original's space.
            (Op::Cast(..), Fate::Forwarded(_)) => return renames.insert(inst, operand(0)),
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
                Place::Memory(_, space) if space == access.space => {}
                Place::Memory(_, space) => op = Op::Load(Access { space, ..access.unaligned() }),
                place => {
                    let span = Span { start: 0, end: access.bytes(ty).into(), ty };
                    return renames.insert(inst, self.read(place, span));
                }
            },
            (Op::Store(access), Fate::Promoted(_)) => {
                let (place, mut value) = (self.place(first, access.space, renames), operand(1));
                let ty = self.b.ty(value);
                let end = access.bytes(ty).into();
                if access.width != Width::Full {
                    value = self.b.binary_imm(Binary::And, value, low_bytes(access.lane_bytes(ty).into()));
                }
                return self.write(place, Span { start: 0, end, ty }, value);
            }
            (Op::Copy(to_space, from_space), _) => {
                let (to, from) = (self.place(first, to_space, renames), self.place(args[1], from_space, renames));
                if let (Place::Memory(..), Place::Memory(_, from_space)) = (to, from) {
                    op = Op::Copy(to_space, from_space);
                } else {
                    let size = args[2];
                    let mut spans = self.spans_of(if let Place::Pieces(..) = to { to } else { from }, size);
                    if let Place::Memory(_, Space::Private) = to {
                        spans = spans.into_iter().flat_map(in_words).collect();
                    }
                    for span in spans {
                        let value = self.read(from, span);
                        self.write(to, span, value);
                    }
                    return;
                }
            }
            (Op::Fill(space), Fate::Promoted(_)) => {
                let (to, byte, size) = (self.place(first, space, renames), operand(1), args[2]);
                for span in self.spans_of(to, size) {
                    let bits = repeat_byte(&mut self.b, byte, span.lane_size());
                    let lane = retype(&mut self.b, bits, span.ty.lane());
                    let value = self.b.splat(lane, span.ty.lanes);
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

    /// The steps of a copy or a fill: spans, counted from `place`, that follow its pieces.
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

    fn read(&mut self, place: Place, span: Span) -> Value {
        match place {
            Place::Pieces(pieces, offset) => self.contents(pieces).read(span.shifted(offset)),
            Place::Memory(address, space) => {
                let address = self.b.ptr_add_imm(address, span.start);
                self.b.load(span_access(space, span), span.ty, address)
            }
        }
    }

    fn write(&mut self, place: Place, span: Span, value: Value) {
        match place {
            Place::Pieces(pieces, offset) => self.contents(pieces).write(span.shifted(offset), value),
            Place::Memory(address, space) => {
                let address = self.b.ptr_add_imm(address, span.start);
                self.b.store(span_access(space, span), address, value);
            }
        }
    }

    fn contents<'c>(&'c mut self, pieces: &'c Pieces) -> Contents<'c, 'a> {
        Contents { b: &mut self.b, variables: &mut self.variables, pieces }
    }
}

/// Halves a 64-bit integer. A private array is laid out for its widest access, and most hold words.
fn in_words(span: Span) -> Vec<Span> {
    if span.ty == Type::I64 { Span { ty: Type::I32.by(2), ..span }.lanes().collect() } else { vec![span] }
}

fn span_access(space: Space, span: Span) -> Access {
    if i64::from(span.ty.bytes()) == span.size() { Access::new(space) } else { access_of(space, span.size()) }
}
