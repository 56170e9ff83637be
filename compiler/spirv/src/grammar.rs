//! Instructions, and what their words mean. The table of operands is SPIR-V's own grammar, which `build.rs` takes from
//! `rspirv`.

use crate::{Id, Module, Result, invalid, unsupported};
use spirv::{MemoryAccess, Op};

/// An instruction. `args` has at least the operands that its opcode requires.
#[derive(Clone, Copy, Debug)]
pub struct Inst<'m> {
    pub op: Op,
    pub ty: Id,
    pub id: Id,
    pub args: &'m [u32],
}

/// The layout of one opcode's words.
struct Shape {
    has_type: bool,
    has_result: bool,
    /// How many of `operands` must be there.
    required: u8,
    /// Those after the type and the result. Any words beyond them are literals.
    operands: &'static [Operand],
}

/// From `Ids` on, each takes all the words that are left.
#[derive(Clone, Copy, PartialEq)]
enum Operand {
    Id,
    /// One word that is no id: a number, an enumerator or a mask.
    Literal,
    String,
    Ids,
    /// Pairs of an id and a literal.
    IdsWithLiterals,
    /// Pairs of a literal, which is as wide as the switch's selector, and a label.
    Cases,
    /// Masks, each followed by the operands that its bits ask for.
    MemoryAccesses,
    /// The operands of an extended instruction.
    Extended,
    /// The operands of the opcode that the word before names.
    Wrapped,
    /// A mask of another API's, after which ids cannot be told from literals.
    Unknown,
}

// Defines `shape(op)`, and `ENDS_WITH_LITERAL`: the instructions of `OpenCL.std` whose last operand is no id.
include!(concat!(env!("OUT_DIR"), "/shapes.rs"));

/// How many words the string at the start of `words` takes, with its terminator.
fn string_words(words: &[u32]) -> Option<usize> {
    words.iter().position(|word| word.to_le_bytes().contains(&0)).map(|last| last + 1)
}

/// The string at the start of `words`, and the words after it.
pub(crate) fn string(words: &[u32]) -> (String, &[u32]) {
    let (text, rest) = words.split_at(string_words(words).unwrap_or(words.len()));
    let bytes: Vec<u8> = text.iter().flat_map(|word| word.to_le_bytes()).take_while(|&byte| byte != 0).collect();
    (String::from_utf8_lossy(&bytes).into_owned(), rest)
}

impl<'m> Inst<'m> {
    /// The instruction at the start of `words`, and its length.
    pub(crate) fn decode(words: &'m [u32]) -> Result<(Self, usize)> {
        let (opcode, length) = (words[0] & 0xffff, (words[0] >> 16) as usize);
        let op = Op::from_u32(opcode).ok_or_else(|| invalid!("unknown opcode {opcode}"))?;
        let shape = shape(op);
        let inst = match (shape.has_type, shape.has_result, words.get(1..length)) {
            (true, _, Some(&[ty @ 1..=u32::MAX, id @ 1..=u32::MAX, ref args @ ..])) => Self { op, ty, id, args },
            (false, true, Some(&[id @ 1..=u32::MAX, ref args @ ..])) => Self { op, ty: 0, id, args },
            (false, false, Some(args)) => Self { op, ty: 0, id: 0, args },
            _ => return Err(invalid!("Op{op:?} is cut short, or has 0 for its result or its type")),
        };
        Ok((inst, length))
    }

    pub(crate) fn check_operands(self) -> Result<()> {
        let shape = shape(self.op);
        let skip = |rest: &'m [u32], &operand: &Operand| {
            rest.get(if operand == Operand::String { string_words(rest)? } else { 1 }..)
        };
        let rest = shape.operands[..shape.required.into()].iter().try_fold(self.args, skip);
        rest.map(drop).ok_or_else(|| invalid!("Op{:?} lacks an operand", self.op))
    }

    /// The instruction that an `OpSpecConstantOp` wraps.
    pub fn wrapped(self) -> Result<Self> {
        let op = Op::from_u32(self.args[0]).filter(|&op| op != self.op && shape(op).has_type);
        let op = op.ok_or_else(|| invalid!("opcode {} is no constant operation", self.args[0]))?;
        let inst = Self { op, args: &self.args[1..], ..self };
        inst.check_operands().map(|()| inst)
    }

    /// The string that starts at this operand.
    pub fn string(self, operand: usize) -> String {
        string(&self.args[operand..]).0
    }

    /// The positions in `args` of the operands that are ids. An extended instruction is taken to be of `OpenCL.std`.
    pub(crate) fn id_operands(self, module: &Module) -> Result<smallvec::SmallVec<[usize; 8]>> {
        let (mut ids, mut at, end) = (smallvec::SmallVec::new(), 0, self.args.len());
        for &operand in shape(self.op).operands {
            match operand {
                _ if at >= end => break,
                Operand::Id => ids.push(at),
                Operand::Literal => {}
                Operand::String => at += string_words(&self.args[at..]).map_or(0, |words| words - 1),
                Operand::Ids => ids.extend(at..end),
                Operand::IdsWithLiterals => ids.extend((at..end).step_by(2)),
                Operand::Cases => {
                    let literal = module.type_of(self.args[0])?.size.div_ceil(4) as usize;
                    ids.extend((at + literal..end).step_by(literal + 1));
                }
                Operand::MemoryAccesses => {
                    while let Some(&mask) = self.args.get(at) {
                        let mask = MemoryAccess::from_bits_truncate(mask);
                        let plain = MemoryAccess::VOLATILE | MemoryAccess::NONTEMPORAL;
                        let with_id = mask - plain - MemoryAccess::ALIGNED - MemoryAccess::NON_PRIVATE_POINTER;
                        let first = at + 1 + usize::from(mask.contains(MemoryAccess::ALIGNED));
                        at = first + with_id.iter().count();
                        ids.extend(first..at.min(end));
                    }
                }
                Operand::Extended => ids.extend(at..end - usize::from(ENDS_WITH_LITERAL.contains(&self.args[1]))),
                Operand::Wrapped => ids.extend(self.wrapped()?.id_operands(module)?.iter().map(|inner| inner + 1)),
                Operand::Unknown => return Err(unsupported!("linking a module with Op{:?}", self.op)),
            }
            at += 1;
        }
        Ok(ids)
    }
}
