//! Finds the object that each address was derived from.
//!
//! Most addresses are an argument or a variable plus offsets, so their object is a constant. For the others, the code
//! computes its number beside the address:
//!
//! | the pointer is | its object is |
//! |---|---|
//! | chosen by a branch or a `select` | chosen in the same way |
//! | loaded from private or local memory | the tag that was stored with it |
//! | loaded from elsewhere, or made from an integer | looked up by its address, before any offset is added |
//!
//! C lets no offset lead out of an object. But programs do compute `base + (other - base)`, and all implementations let
//! them. So an offset that [may be such a distance](is_distance) may lead into another object, unless checking is strict.

use crate::interface::Tag;
use crate::notes::{Note, Notes};
use crate::objects::Objects;
use weft_ir::analysis::Cfg;
use weft_ir::*;

/// How far into an offset's expression a distance is looked for.
const MAX_DEPTH: u32 = 4;

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Source {
    /// No path to it has been seen yet.
    #[default]
    Pending,
    /// Zero for what is no pointer.
    Known(Tag),
    Computed,
}

impl Source {
    fn join(self, other: Self) -> Self {
        match (self, other) {
            (Self::Pending, only) | (only, Self::Pending) => only,
            _ if self == other => self,
            _ => Self::Computed,
        }
    }
}

pub struct Provenance {
    sources: SecondaryMap<Value, Source>,
    /// The values that some address may be derived from.
    pub pointers: EntitySet<Value>,
    /// The additions that may lead into another object.
    pub leaps: EntitySet<Value>,
}

/// The operands that a pointer has its object from, if it has it from any.
pub fn parents<'f>(func: &'f Function, notes: &Notes, value: Value) -> &'f [Value] {
    let args = &func[value].args[..];
    match func[value].op {
        Op::PtrAdd | Op::Cast(..) => &args[..1],
        Op::Select => &args[1..],
        _ if notes.of(func, value) == Some(Note::Read) => &args[..1],
        _ => &[],
    }
}

/// Whether an offset comes from 64 bits of memory, or from a pointer.
fn is_distance(func: &Function, objects: &Objects, offset: Value, depth: u32) -> bool {
    let Inst { op, ref args, .. } = func[offset];
    match op {
        _ if objects.named_by(func, offset).is_some() => true,
        Op::PtrAdd => true,
        Op::Load(access) => access.space != Space::Launch,
        // As in `(long)high << 32 | low`.
        Op::Binary(Binary::Shl) if func.as_const(args[1]) == Some(32) => true,
        Op::Binary(
            Binary::Or | Binary::Add | Binary::Sub | Binary::Mul | Binary::Shl | Binary::AShr | Binary::SDiv,
        ) => depth > 0 && args.iter().any(|&arg| is_distance(func, objects, arg, depth - 1)),
        _ => false,
    }
}

impl Provenance {
    pub fn new(func: &Function, cfg: &Cfg, notes: &Notes, objects: &Objects, strict: bool) -> Self {
        let mut incoming = SecondaryMap::<Value, Values>::new();
        for edge in cfg.order.iter().flat_map(|&block| func[block].terminator.edges()) {
            func[edge.to].params.iter().zip(&edge.args).for_each(|(&param, &arg)| incoming[param].push(arg));
        }
        let parents = |value: Value| incoming[value].iter().chain(parents(func, notes, value)).copied();
        let values = cfg.order.iter().flat_map(|&block| func[block].params.iter().chain(&func[block].insts)).copied();

        let mut this = Self { sources: SecondaryMap::new(), pointers: EntitySet::new(), leaps: EntitySet::new() };
        let mut pending: Vec<Value> = values.clone().flat_map(|inst| func[inst].addresses()).copied().collect();
        while let Some(value) = pending.pop() {
            if this.pointers.insert(value) {
                pending.extend(parents(value));
            }
        }
        let leaps =
            |&inst: &Value| func[inst].op == Op::PtrAdd && is_distance(func, objects, func[inst].args[1], MAX_DEPTH);
        this.leaps.extend(values.clone().filter(|_| !strict).filter(leaps));

        let mut has_changed = true;
        while std::mem::take(&mut has_changed) {
            for value in values.clone().filter(|&value| func.ty(value) == Type::I64) {
                let source = if let Some(object) = objects.named_by(func, value) {
                    Source::Known(object)
                } else if this.leaps.contains(value) || objects.reads_tags(func, value) {
                    Source::Computed
                } else if let Some(source) = parents(value).map(|parent| this.of(func, parent)).reduce(Source::join) {
                    source
                } else if this.pointers.contains(value) && !matches!(func[value].op, Op::Argument(_)) {
                    Source::Computed
                } else {
                    Source::Known(0)
                };
                has_changed |= std::mem::replace(&mut this.sources[value], source) != source;
            }
        }
        this
    }

    pub fn of(&self, func: &Function, value: Value) -> Source {
        if func[value].op.is_constant() || func.ty(value) != Type::I64 { Source::Known(0) } else { self.sources[value] }
    }
}
