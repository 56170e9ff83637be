//! Proves that an allocated function computes what the original did. Debug builds run it on every function.
//!
//! A wrong allocation shows only on the path and under the pressure that provoke it, so running code finds few. This
//! checks all paths at once, and shares none of the allocator's analyses.
//!
//! It walks backward with a set of *demands*: "this register or stack slot must hold that virtual register here".
//!
//! ```text
//! original         allocated           demands ahead of the instruction
//! v1 = load [v0]   mov rax, [rdi]      rdi = v0
//!                  mov [rsp], rax      rdi = v0, rax = v1
//! v2 = load [v0]   mov rax, [rdi]      rdi = v0, [rsp] = v1
//! v3 = v2 + v1     add rax, [rsp]      rax = v2, [rsp] = v1
//! ```
//!
//! 1. An instruction of the original demands each of its sources in the place where it now reads it.
//! 2. An instruction that writes a place must meet every demand on it, by defining just that virtual register.
//! 3. A copy that the allocator inserted passes the demands on its destination to its source.
//! 4. An edge turns a demand for a block's parameter into one for the argument.
//! 5. The blocks are walked until their demands stop growing. Those left at the entry must be for the arguments.

mod demands;
#[cfg(test)]
mod tests;

use crate::inst::{Base, Class, Constraint, Format, Inst, Mem, Operand, Reg};
use crate::machine::{Exit, Frame, Machine};
use crate::opcodes::{self, MemorySize};
use demands::{Demands, Place};
use rustc_hash::FxHashMap;
use std::collections::BTreeSet;

type Result<T = ()> = std::result::Result<T, String>;

fn require(holds: bool, complaint: &str) -> Result {
    if holds { Ok(()) } else { Err(complaint.to_owned()) }
}

pub fn check(original: &Machine, allocated: &Machine, frame: &Frame, vector_registers: u32) -> Result {
    let constants = original.constants.iter().map(|constant| (constant.reg, constant)).collect();
    let checker = Checker { original, allocated, frame, vector_registers, constants };
    let blocks = &original.blocks;
    let mut predecessors = vec![Vec::new(); blocks.len()];
    for (index, block) in blocks.iter().enumerate() {
        block.successors.iter().for_each(|&next| predecessors[next as usize].push(index));
    }
    let mut at_start = vec![Demands::new(original.length.bytes()); blocks.len()];
    let mut pending: BTreeSet<usize> = (0..blocks.len()).collect();
    while let Some(index) = pending.pop_last() {
        let demands = checker.block(index, &at_start).map_err(|complaint| format!("block {index}: {complaint}"))?;
        if demands != at_start[index] {
            at_start[index] = demands;
            pending.extend(&predecessors[index]);
        }
    }
    let arguments: Vec<_> = Reg::ARGUMENTS.map(Place::Register).into_iter().zip(blocks[0].params.clone()).collect();
    match at_start[0].iter().find(|demand| !arguments.contains(demand)) {
        Some((place, value)) => Err(format!("on some path, nothing puts {value:?} in {place:?}")),
        None => Ok(()),
    }
}

struct Checker<'a> {
    original: &'a Machine,
    allocated: &'a Machine,
    frame: &'a Frame,
    vector_registers: u32,
    constants: FxHashMap<Reg, &'a crate::machine::Constant>,
}

impl Checker<'_> {
    /// The demands at the start of a block, given those known so far at the start of each.
    fn block(&self, index: usize, at_start: &[Demands]) -> Result<Demands> {
        let block = &self.original.blocks[index];
        let mut demands = Demands::new(self.original.length.bytes());
        for &next in &block.successors {
            let params = self.original.blocks[next as usize].params.iter();
            let passed: FxHashMap<&Reg, &Reg> = params.zip(block.exit.sources()).collect();
            for (place, value) in at_start[next as usize].iter() {
                demands.add(place, passed.get(&value).map_or(value, |&&argument| argument))?;
            }
        }
        if let Exit::Return(Some(result)) = block.exit {
            demands.add(Place::Register(Reg::RAX), result)?;
        }
        let mut originals = self.original.insts[block.insts.clone()].iter();
        for inst in self.allocated.insts[self.allocated.blocks[index].insts.clone()].iter().rev() {
            let outcome = if inst.is_inserted {
                self.inserted(inst, &mut demands)
            } else {
                self.kept(originals.next_back().ok_or("it has gained an instruction")?, inst, &mut demands)
            };
            outcome.map_err(|complaint| format!("{complaint}, at {inst:?}"))?;
        }
        require(originals.len() == 0, "it has lost an instruction").map(|()| demands)
    }

    /// A copy, or the load of a constant. Neither changes the flags.
    fn inserted(&self, inst: &Inst, demands: &mut Demands) -> Result {
        let is_copy = matches!(inst.second, Operand::Reg(_) | Operand::Mem(Mem { base: Base::Stack, .. }));
        let reg = inst.result.or(inst.first).ok_or("it names no register")?;
        if !is_copy {
            let load = Inst { result: None, is_inserted: false, ..*inst };
            let is_loaded = |value: &Reg| self.constants.get(value).is_some_and(|constant| constant.load == load);
            let wanted = demands.take(self.written(reg)?, reg.class())?;
            return require(wanted.iter().all(is_loaded), "a constant overwrites another value");
        }
        let (load, store, format) = match reg.class() {
            Class::General => (opcodes::MOV, opcodes::MOV_STORE, Format::BITS64),
            Class::Vector => (opcodes::VLOAD, opcodes::VSTORE, Format::BITS32.with_length(self.original.length)),
            Class::Mask => (opcodes::KMOV, opcodes::KMOV_STORE, Format::BITS32),
        };
        let other = self.place(inst.second, reg.class())?;
        let (whole_copy, to, from) = match inst.result {
            Some(_) => (load.unary(format, inst.second).to(reg), self.written(reg)?, other),
            None => (store.binary(format, reg, inst.second), other, self.register(reg)?),
        };
        require(Inst { is_inserted: false, ..*inst } == whole_copy, "it does not copy a whole register")?;
        demands.take(to, reg.class())?.into_iter().try_for_each(|value| demands.add(from, value))
    }

    /// An instruction of the original, with its operands replaced.
    fn kept(&self, original: &Inst, inst: &Inst, demands: &mut Demands) -> Result {
        let Inst { result, tied, first, second, mask, scratch, .. } = *original;
        let is_same_operation = Inst { result, tied, first, second, mask, scratch, ..*inst } == *original
            && (result.is_some(), scratch.is_some()) == (inst.result.is_some(), inst.scratch.is_some());
        require(is_same_operation, "the operation has changed")?;

        // The registers that the CPU itself chooses: for the result, for `tied` and for `first`.
        let (rax, rcx, rdx) = (Some(Reg::RAX), Some(Reg::RCX), Some(Reg::RDX));
        let (result_in, tied_in, first_in) = match original.constraint {
            Constraint::None | Constraint::GatherOrScatter | Constraint::Statement | Constraint::Trap => {
                (inst.result, inst.result, inst.first)
            }
            Constraint::ResultInRax => (rax, rax, rdx),
            Constraint::ResultInRdx => (rdx, rax, rdx),
            Constraint::TiedInRax => (rax, rax, inst.first),
            Constraint::CountInRcx => (inst.result, inst.result, rcx),
            Constraint::Call(_) => (rax, None, None),
        };
        if let (Some(value), Some(reg)) = (result, inst.result) {
            require(Some(reg) == result_in, "the result is not where the CPU leaves it")?;
            let wanted = demands.take(self.written(reg)?, value.class())?;
            require(wanted.iter().all(|&other| other == value), "the result overwrites a live value")?;
        }
        match original.constraint {
            Constraint::ResultInRax | Constraint::ResultInRdx => {
                demands.destroy(|reg| [rax, rdx].contains(&Some(reg)))?
            }
            Constraint::TiedInRax => demands.destroy(|reg| reg == Reg::RAX)?,
            Constraint::Call(call) => {
                demands.destroy(|reg| !is_preserved(reg))?;
                let mut arguments = Reg::ARGUMENTS.into_iter().zip(&self.original.arguments[call as usize]);
                arguments.try_for_each(|(reg, &value)| demands.add(Place::Register(reg), value))?;
            }
            Constraint::None | Constraint::CountInRcx | Constraint::GatherOrScatter => {}
            Constraint::Statement | Constraint::Trap => {}
        }
        self.read(tied, tied_in, demands)?;
        self.read(first, first_in, demands)?;
        self.read_second(original, inst.second, demands)?;
        // Ahead of a gather or scatter, its mask is copied to `scratch`, and then its result is zeroed.
        if let (Constraint::GatherOrScatter, Some(scratch)) = (original.constraint, inst.scratch) {
            require(inst.result != Some(scratch), "the result and the mask share a register")?;
            self.written(scratch)?;
            demands.destroy(|reg| reg == scratch || Some(reg) == inst.result)?;
        }
        self.read(mask, inst.mask, demands)
    }

    fn read(&self, value: Option<Reg>, reg: Option<Reg>, demands: &mut Demands) -> Result {
        let Some(value) = value else { return Ok(()) };
        demands.add(self.register(reg.ok_or("a source is missing")?)?, value)
    }

    fn read_second(&self, original: &Inst, allocated: Operand, demands: &mut Demands) -> Result {
        match (original.second, allocated) {
            (Operand::None, Operand::None) => Ok(()),
            (Operand::Reg(value), Operand::Reg(reg)) => self.read(Some(value), Some(reg), demands),
            (Operand::Reg(_), Operand::Mem(_)) if original.opcode.memory_size == MemorySize::None => {
                Err("the instruction takes no memory operand".to_owned())
            }
            (Operand::Reg(value), Operand::Mem(memory @ Mem { base: Base::Pool, .. })) => {
                let constant = self.constants.get(&value).filter(|constant| constant.memory == Some(memory));
                require(constant.is_some_and(|constant| constant.suits(original)), "it reads the wrong constant")
            }
            (Operand::Reg(value), Operand::Mem(_)) => demands.add(self.place(allocated, value.class())?, value),
            (Operand::Mem(before), Operand::Mem(after)) => {
                let base = |memory: Mem| if let Base::Reg(reg) = memory.base { Some(reg) } else { None };
                let has_same_base = before.base == after.base || base(before).is_some();
                let is_same = Mem { base: before.base, index: before.index, ..after } == before;
                require(
                    has_same_base && is_same && before.index.is_some() == after.index.is_some(),
                    "the address has changed",
                )?;
                self.read(base(before), base(after), demands)?;
                self.read(before.index, after.index, demands)
            }
            _ => Err("an operand has changed its kind".to_owned()),
        }
    }

    /// A register, or a stack slot for a value of this class.
    fn place(&self, operand: Operand, class: Class) -> Result<Place> {
        match operand {
            Operand::Reg(reg) => self.register(reg),
            Operand::Mem(memory) if memory == Mem::new(Base::Stack, memory.offset) => {
                let end = memory.offset + demands::slot_bytes(class, self.original.length.bytes());
                let is_in_frame = memory.offset >= 0 && end <= self.frame.spill_bytes as i32;
                require(is_in_frame, "a slot lies outside the frame").map(|()| Place::Stack(memory.offset))
            }
            _ => Err("an operand is neither a register nor a slot".to_owned()),
        }
    }

    fn register(&self, reg: Reg) -> Result<Place> {
        let is_usable = match reg.class() {
            Class::General => reg.number() < 16 && Reg::RESERVED >> reg.number() & 1 == 0,
            Class::Vector => reg.number() < self.vector_registers,
            Class::Mask => (1..8).contains(&reg.number()),
        };
        require(is_usable, "it names a register that may not be used").map(|()| Place::Register(reg))
    }

    fn written(&self, reg: Reg) -> Result<Place> {
        require(!is_preserved(reg) || self.frame.saved >> reg.number() & 1 != 0, "a caller's register is not saved")?;
        self.register(reg)
    }
}

/// Whether the System V convention has a callee keep it: `rbx`, `rbp`, and `r12` to `r15`.
fn is_preserved(reg: Reg) -> bool {
    reg.class() == Class::General && matches!(reg.number(), 3 | 5 | 12..=15)
}
