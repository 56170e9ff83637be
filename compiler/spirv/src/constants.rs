//! Specialization constants, and the integer constants that array lengths and execution modes are made of.

use crate::module::HEADER_WORDS;
use crate::{Error, Id, Inst, Kind, Module, Result, invalid};
use rustc_hash::FxHashMap;
use spirv::{Decoration, Op};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SpecConstant {
    /// Its `SpecId`.
    pub id: u32,
    /// In bytes. A boolean has one.
    pub size: usize,
}

impl Module {
    pub fn spec_constants(&self) -> Vec<SpecConstant> {
        self.declarations().filter_map(|inst| self.spec_constant(inst)).collect()
    }

    fn spec_constant(&self, inst: Inst) -> Option<SpecConstant> {
        matches!(inst.op, Op::SpecConstant | Op::SpecConstantTrue | Op::SpecConstantFalse).then_some(())?;
        let size = self.ty(inst.ty).ok()?.size as usize;
        Some(SpecConstant { id: self.decoration(inst.id, Decoration::SpecId)?, size })
    }

    /// The module with these little-endian values as its constants' defaults. Of two values for one id the last holds.
    pub fn specialize(&self, values: &[(u32, impl AsRef<[u8]>)]) -> Result<Self> {
        let mut values: FxHashMap<u32, _> = values.iter().map(|(id, bytes)| (*id, (bytes.as_ref(), false))).collect();
        let mut words = self.words().to_vec();
        for (at, inst) in self.positioned(HEADER_WORDS).take_while(|(_, inst)| inst.op != Op::Function) {
            let Some(SpecConstant { id, size }) = self.spec_constant(inst) else { continue };
            let Some((bytes, used)) = values.get_mut(&id).filter(|(bytes, _)| bytes.len() == size) else { continue };
            *used = true;
            if inst.op == Op::SpecConstant {
                for (word, chunk) in words[at + 3..][..inst.args.len()].iter_mut().zip(bytes.chunks(4)) {
                    *word = chunk.iter().rev().fold(0, |word, &byte| word << 8 | u32::from(byte));
                }
            } else {
                let op = if bytes.iter().any(|&byte| byte != 0) { Op::SpecConstantTrue } else { Op::SpecConstantFalse };
                words[at] = words[at] & !0xffff | op as u32;
            }
        }
        match values.iter().find(|(_, (_, used))| !used) {
            Some((&id, (bytes, _))) => Err(Error::SpecConstant { id, size: bytes.len() }),
            None => Self::from_words(words),
        }
    }

    /// The value of an integer or boolean constant, zero-extended.
    pub fn integer(&self, id: Id) -> Result<u64> {
        self.integers.get(&id).copied().ok_or_else(|| invalid!("%{id} is not an integer constant"))
    }

    /// The members of a constant composite, which may go on in the instructions after it.
    pub fn constituents<'m>(&'m self, composite: Inst<'m>) -> impl Iterator<Item = Id> {
        let continues = |inst: &Inst| {
            matches!(inst.op, Op::ConstantCompositeContinuedINTEL | Op::SpecConstantCompositeContinuedINTEL)
        };
        let rest = self.following(composite.id).take_while(continues).flat_map(|inst| inst.args);
        composite.args.iter().chain(rest).copied()
    }

    fn integer_bits(&self, ty: Id) -> Option<u32> {
        match self.ty(ty).ok()?.kind {
            Kind::Bool => Some(1),
            Kind::Int(bits @ ..=64) => Some(bits),
            _ => None,
        }
    }

    /// The value of a declaration, if it is an integer or a boolean that follows from those before it.
    pub(crate) fn evaluate(&self, inst: Inst) -> Option<u64> {
        inst.op.is_constant().then_some(())?;
        let bits = self.integer_bits(inst.ty)?;
        let value = match inst.op {
            Op::Constant | Op::SpecConstant => inst.literal(),
            Op::ConstantTrue | Op::SpecConstantTrue => 1,
            Op::ConstantFalse | Op::SpecConstantFalse | Op::ConstantNull => 0,
            Op::SpecConstantOp => self.evaluate_operation(inst.wrapped().ok()?)?,
            _ => return None,
        };
        Some(value & u64::MAX >> (64 - bits))
    }

    fn evaluate_operation(&self, Inst { op, args, .. }: Inst) -> Option<u64> {
        let unsigned = |operand: usize| self.integers.get(args.get(operand)?).copied();
        let signed = |operand: usize| {
            let value = unsigned(operand)?;
            let unused = 64 - self.integer_bits(self.definition(args[operand]).ok()?.ty)?;
            Some(((value << unused) as i64) >> unused)
        };
        let x = unsigned(0)?;
        Some(match op {
            Op::UConvert => x,
            Op::SConvert => signed(0)? as u64,
            Op::SNegate => x.wrapping_neg(),
            Op::Not | Op::LogicalNot => !x,
            Op::Select => unsigned(if x != 0 { 1 } else { 2 })?,
            Op::IAdd => x.wrapping_add(unsigned(1)?),
            Op::ISub => x.wrapping_sub(unsigned(1)?),
            Op::IMul => x.wrapping_mul(unsigned(1)?),
            Op::UDiv => x.checked_div(unsigned(1)?)?,
            Op::UMod => x.checked_rem(unsigned(1)?)?,
            Op::SDiv => signed(0)?.checked_div(signed(1)?)? as u64,
            Op::SRem => signed(0)?.checked_rem(signed(1)?)? as u64,
            Op::ShiftLeftLogical => x << (unsigned(1)? % 64),
            Op::ShiftRightLogical => x >> (unsigned(1)? % 64),
            Op::ShiftRightArithmetic => (signed(0)? >> (unsigned(1)? % 64)) as u64,
            Op::BitwiseAnd | Op::LogicalAnd => x & unsigned(1)?,
            Op::BitwiseOr | Op::LogicalOr => x | unsigned(1)?,
            Op::BitwiseXor | Op::LogicalNotEqual => x ^ unsigned(1)?,
            Op::IEqual | Op::LogicalEqual => (x == unsigned(1)?).into(),
            Op::INotEqual => (x != unsigned(1)?).into(),
            Op::ULessThan => (x < unsigned(1)?).into(),
            Op::UGreaterThan => (x > unsigned(1)?).into(),
            Op::SLessThan => (signed(0)? < signed(1)?).into(),
            Op::SGreaterThan => (signed(0)? > signed(1)?).into(),
            _ => return None,
        })
    }
}

impl Inst<'_> {
    /// The low 64 bits of an `OpConstant` or `OpSpecConstant`.
    pub fn literal(self) -> u64 {
        self.args.iter().take(2).rev().fold(0, |bits, &word| bits << 32 | u64::from(word))
    }
}
