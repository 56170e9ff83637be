//! Finds the accesses that leave a structure's member or an array's row, but may stay within their object.
//!
//! A note says where such a part starts, and its size. Each pointer that may be derived from one gets a [`Position`],
//! which goes along with it through offsets, branches and selects. A pointer that passes through memory loses it.
//!
//! ```c
//! p = member(s.counts, 16);           p = s.counts;    offset = 0;      size = 16;
//! q = p + i;                    =>    q = p + i;       offset += 4 * i;
//! *q = 1;                             *(q + (fits(offset, 4, size) ? 0 : STRAY)) = 1;
//! ```
//!
//! An address with [`STRAY`] in it fails the usual test of its object's bounds, so no later step knows of members.

use crate::interface::STRAY;
use crate::notes::{Note, Notes};
use crate::provenance::parents;
use weft_ir::analysis::Cfg;
use weft_ir::*;

#[derive(Clone, Copy)]
struct Position {
    offset: Value,
    /// Of the member. Zero if the pointer is confined to none.
    size: Value,
}

impl Position {
    fn unconfined(b: &mut Builder) -> Self {
        let zero = b.int(Type::I64, 0);
        Self { offset: zero, size: zero }
    }

    fn is_unconfined(self, b: &mut Builder) -> Value {
        b.compare_imm(Compare::Eq, self.size, 0)
    }

    fn admits(self, b: &mut Builder, bytes: Value) -> Value {
        let starts_inside = b.compare(Compare::ULe, self.offset, self.size);
        let room = b.binary(Binary::Sub, self.size, self.offset);
        let has_room = b.compare(Compare::ULe, bytes, room);
        let fits = b.binary(Binary::And, starts_inside, has_room);
        let is_unconfined = self.is_unconfined(b);
        b.binary(Binary::Or, fits, is_unconfined)
    }

    fn select(b: &mut Builder, condition: Value, yes: Self, no: Self) -> Self {
        Self { offset: b.select(condition, yes.offset, no.offset), size: b.select(condition, yes.size, no.size) }
    }
}

struct Positions(SecondaryMap<Value, Option<Position>>);

impl Positions {
    fn of(&self, b: &mut Builder, pointer: Value) -> Position {
        self.0[pointer].unwrap_or_else(|| Position::unconfined(b))
    }

    /// That of a note, or of what is derived from a confined pointer.
    fn compute(&self, b: &mut Builder, inst: Value, is_note: bool) -> Position {
        let Inst { op, args, .. } = b.func[inst].clone();
        let outer = self.of(b, args[0]);
        match op {
            _ if is_note && b.func.as_const(args[1]) == Some(0) => Position::unconfined(b),
            // In `s.rows[i].cells[j]`, a wrong `i` must not be forgotten.
            _ if is_note => {
                let fits = outer.admits(b, args[1]);
                let inner = Position { offset: b.int(Type::I64, 0), size: args[1] };
                Position::select(b, fits, inner, outer)
            }
            Op::PtrAdd => Position { offset: b.binary(Binary::Add, outer.offset, args[1]), ..outer },
            Op::Select => {
                let [yes, no] = [1, 2].map(|at| self.of(b, args[at]));
                Position::select(b, args[0], yes, no)
            }
            _ => outer,
        }
    }

    /// Gives an access addresses that say whether they have strayed.
    fn mark(&self, b: &mut Builder, inst: Value) {
        for at in 0..b.func[inst].addresses().len() {
            let Inst { op, args, .. } = b.func[inst].clone();
            let Some(position) = self.0[args[at]] else { continue };
            let ty = b.ty(*args.get(1).unwrap_or(&inst));
            let bytes = match op {
                Op::Load(access) | Op::Store(access) => b.int(Type::I64, access.bytes(ty).into()),
                Op::Atomic(..) => b.int(Type::I64, ty.bytes().into()),
                Op::Copy(..) | Op::Fill(_) => args[2],
                _ => continue,
            };
            let fits = position.admits(b, bytes);
            let [none, stray] = [0, STRAY].map(|bits| b.int(Type::I64, bits as i64));
            let mark = b.select(fits, none, stray);
            b.func[inst].args[at] = b.ptr_add(args[at], mark);
        }
    }
}

/// Takes the notes on members out, and returns whether there were any.
pub fn mark_strays(func: &mut Function, notes: &Notes) -> bool {
    let is_note = |func: &Function, inst: Value| notes.of(func, inst) == Some(Note::Member);
    if !func.insts().any(|inst| is_note(func, inst)) {
        return false;
    }
    let cfg = Cfg::new(func);
    let passes_on = |inst: Value| func.ty(inst) == Type::I64 && !parents(func, notes, inst).is_empty();
    let confined = crate::definedness::spread(func, &cfg, |inst| is_note(func, inst), passes_on);

    let mut positions = Positions(SecondaryMap::new());
    for &block in &cfg.order {
        for param in func[block].params.clone().into_iter().filter(|&param| confined.contains(param)) {
            let [offset, size] = [(); 2].map(|()| func.add_param(block, Type::I64));
            positions.0[param] = Some(Position { offset, size });
        }
    }
    let mut renames = Renames::default();
    for &block in &cfg.order {
        let insts = std::mem::take(&mut func[block].insts);
        let mut terminator = std::mem::replace(&mut func[block].terminator, Terminator::Return(None));
        let b = &mut Builder::new(func, block);
        for inst in insts {
            b.location = b.func[inst].location;
            positions.mark(b, inst);
            if confined.contains(inst) {
                positions.0[inst] = Some(positions.compute(b, inst, is_note(b.func, inst)));
            }
            match is_note(b.func, inst) {
                true => renames.insert(inst, b.func[inst].args[0]),
                false => b.func[block].insts.push(inst),
            }
        }
        for edge in terminator.edges_mut() {
            for at in 0..edge.args.len() {
                if confined.contains(b.func[edge.to].params[at]) {
                    let Position { offset, size } = positions.of(b, edge.args[at]);
                    edge.args.extend([offset, size]);
                }
            }
        }
        func[block].terminator = terminator;
    }
    func.rename(&renames);
    true
}
