//! Specialization constants, and giving them their values.

use crate::module::HEADER_WORDS;
use crate::{Error, Inst, Module, Result};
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
}
