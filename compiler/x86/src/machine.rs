//! A function in machine instructions, as selection leaves it and allocation rewrites it.
//!
//! Before allocation it is in SSA form. A conditional branch passes no arguments, and is the only way into its targets.

use crate::inst::{Inst, Length, Reg};
use crate::opcodes::Condition;
use smallvec::SmallVec;
use std::ops::Range;

pub type Regs = SmallVec<[Reg; 4]>;

#[derive(Clone)]
pub enum Exit {
    Jump(Regs),
    /// To the first successor if the flags meet the condition, and otherwise to the second.
    Branch(Condition),
    Return(Option<Reg>),
}

pub struct MachineBlock {
    /// The first block's are the function's.
    pub params: Regs,
    pub insts: Range<usize>,
    pub exit: Exit,
    pub successors: SmallVec<[u32; 2]>,
    pub cold: bool,
    pub heads_inner_loop: bool,
}

pub struct Machine {
    pub blocks: Vec<MachineBlock>,
    pub insts: Vec<Inst>,
    /// Those of each call.
    pub arguments: Vec<Regs>,
    pub virtual_registers: u32,
    /// How much of a vector register is ever in use.
    pub length: Length,
}

/// What a function needs of its stack frame, once it has its registers.
#[derive(Default)]
pub struct Frame {
    pub spill_bytes: u32,
    /// The general registers that it writes, as bits.
    pub written: u32,
}
