//! Encodes one function: its prologue, its blocks in their final order, and its epilogues.

use crate::encode::Buffer;
use crate::inst::{Base, Constraint, Format, Inst, Length, Mem, Operand, Reg};
use crate::machine::{Exit, Frame, Machine};
use crate::opcodes::{Alu, Condition, MOV, MOV_STORE, TEST, VXORP};
use smallvec::SmallVec;
use std::ops::Range;
use weft_ir::{StackAddress, Unwind, Value};

const VZEROUPPER: [u8; 3] = [0xC5, 0xF8, 0x77];
const INT3: u8 = 0xCC;
const NOP: u8 = 0x90;
const PAGE: u32 = 4096;
/// DWARF's number for each general register.
const DWARF_NUMBERS: [u16; 16] = [0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15];
const DWARF_RAX: u16 = DWARF_NUMBERS[0];
const DWARF_RSP: u16 = DWARF_NUMBERS[4];

fn adjust_stack(alu: Alu, by: i32) -> Inst {
    alu.with_immediate().unary(Format::BITS64, Reg::RSP).immediate(by)
}

/// An encoded block, whose jumps are still to be written.
pub struct Piece {
    pub block: usize,
    pub bytes: Range<usize>,
    /// Whether it is the top of an innermost loop.
    pub aligned: bool,
    pub jumps: SmallVec<[(Option<Condition>, usize); 2]>,
}

pub struct Writer<'m> {
    machine: &'m Machine,
    pub buffer: Buffer,
    /// The position of each call's displacement in the buffer, and its callee.
    pub calls: Vec<(usize, usize)>,
    /// These two are as in a [`Routine`](weft_ir::Routine), with positions in the buffer.
    pub unwinding: Vec<(usize, Unwind)>,
    pub origins: Vec<(usize, Value)>,
    /// Where in the frame statements leave their operand, if there are any.
    record_offset: Option<i32>,
    /// The registers to save, as bits.
    saved: u32,
    /// The spill slots, any word for statements, and the caller's stack pointer. Zero if that stays as it is.
    pub frame_bytes: u32,
}

impl<'m> Writer<'m> {
    pub fn new(machine: &'m Machine, frame: &Frame) -> Self {
        let is_statement = |inst: &Inst| inst.constraint == Constraint::Statement;
        let has_statements = machine.has_origins && machine.insts.iter().any(is_statement);
        let own_bytes = frame.spill_bytes + 8 * u32::from(has_statements);
        let frame_bytes = if own_bytes > 0 || !machine.arguments.is_empty() { own_bytes + 8 } else { 0 };
        let buffer = Buffer { bytes: Vec::with_capacity(6 * machine.insts.len() + 64), relative: Vec::new() };
        Self {
            machine,
            buffer,
            calls: Vec::new(),
            unwinding: Vec::new(),
            origins: Vec::new(),
            record_offset: has_statements.then_some(frame.spill_bytes as i32),
            saved: frame.saved | u32::from(Reg::HAS_FRAME_POINTER) << Reg::RBP.number(),
            frame_bytes,
        }
    }

    pub fn record_address(&self) -> Option<StackAddress> {
        self.record_offset.map(|offset| StackAddress { register: DWARF_RSP, offset })
    }

    /// The blocks in their final order, with the cold ones last and without those that only jump. Also, for each block,
    /// the one that a jump to it should go to.
    fn order(&self) -> (Vec<usize>, Vec<usize>) {
        let blocks = &self.machine.blocks;
        // Going backward finds the end of a chain of forward jumps in one step. A jump back is followed only to a
        // block that stays, so an empty endless loop keeps its jump.
        let only_jumps =
            |index: usize| index > 0 && blocks[index].insts.is_empty() && matches!(blocks[index].exit, Exit::Jump(_));
        let mut targets: Vec<usize> = (0..blocks.len()).collect();
        for index in (0..blocks.len()).rev().filter(|&index| only_jumps(index)) {
            let next = blocks[index].successors[0] as usize;
            if next > index || !only_jumps(next) {
                targets[index] = targets[next];
            }
        }
        let mut order: Vec<usize> = (0..blocks.len()).filter(|&index| targets[index] == index).collect();
        order.sort_by_key(|&index| index > 0 && blocks[index].cold);
        (order, targets)
    }

    /// Moves the blocks after an innermost loop's last exit test to its top. The loop then ends in that test, and needs
    /// no unconditional jump. Returns which blocks are now at the top of such a loop.
    fn rotate_loops(&self, order: &mut [usize]) -> Vec<bool> {
        let (blocks, mut tops) = (&self.machine.blocks, vec![false; self.machine.blocks.len()]);
        for run in order.chunk_by_mut(|&one, &next| blocks[one].innermost_loop == blocks[next].innermost_loop) {
            let around = self.machine.loops_around(run[0] as u32).next();
            let Some(around) = around.filter(|around| !around.has_inner && !blocks[run[0]].cold) else { continue };
            let leaves = |&block: &usize| blocks[block].successors.iter().any(|next| !around.blocks.contains(next));
            let last = run[run.len() - 1];
            if matches!(blocks[last].exit, Exit::Jump(_))
                && let Some(test) = run.iter().rposition(leaves)
            {
                run.rotate_left(test + 1);
            }
            tops[run[0]] = true;
        }
        tops
    }

    /// Encodes the blocks, and leaves out each jump to the block that follows.
    pub fn pieces(&mut self) -> Vec<Piece> {
        let (blocks, (mut order, targets)) = (&self.machine.blocks, self.order());
        let tops = self.rotate_loops(&mut order);
        let mut pieces = Vec::with_capacity(order.len());
        for (position, &index) in order.iter().enumerate() {
            let (block, next, start) = (&blocks[index], order.get(position + 1).copied(), self.buffer.bytes.len());
            if index == 0 {
                self.prologue();
            }
            self.machine.insts[block.insts.clone()].iter().for_each(|inst| self.inst(inst));
            let target = |edge: usize| targets[block.successors[edge] as usize];
            let mut jumps = SmallVec::new();
            match block.exit {
                Exit::Return(_) => self.epilogue(),
                Exit::Jump(_) => jumps.push((None, target(0))),
                Exit::Branch(condition)
                    if next == Some(target(0)) || (next != Some(target(1)) && target(1) <= index) =>
                {
                    jumps.extend([(Some(condition.inverse()), target(1)), (None, target(0))]);
                }
                Exit::Branch(condition) => jumps.extend([(Some(condition), target(0)), (None, target(1))]),
            }
            jumps.retain(|jump: &mut (Option<Condition>, usize)| jump.0.is_some() || Some(jump.1) != next);
            pieces.push(Piece { block: index, bytes: start..self.buffer.bytes.len(), aligned: tops[index], jumps });
        }
        pieces
    }

    fn inst(&mut self, inst: &Inst) {
        if let (Constraint::Statement, Some(record), Some(offset)) = (inst.constraint, inst.first, self.record_offset) {
            self.buffer.encode(&MOV_STORE.binary(Format::BITS64, record, Mem::new(Base::Stack, offset)));
        }
        if let Some(origin) = inst.origin.expand() {
            self.origins.push((self.buffer.bytes.len(), origin));
        }
        match inst.constraint {
            // A breakpoint needs an instruction of the statement's own, once the record's address is stored.
            Constraint::Statement => self.buffer.put(&[NOP]),
            // A debugger shows the line of the instruction that follows.
            Constraint::Trap => self.buffer.put(&[INT3, NOP]),
            Constraint::None | Constraint::CountInRcx => self.buffer.encode(inst),
            Constraint::ResultInRax | Constraint::ResultInRdx | Constraint::TiedInRax => {
                self.buffer.encode(&Inst { result: None, ..*inst });
            }
            Constraint::GatherOrScatter => {
                if let (Some(scratch), Some(mask)) = (inst.scratch, inst.mask) {
                    self.buffer.encode(&self.machine.copy(scratch.into(), mask.into()));
                }
                if let Some(result) = inst.result {
                    self.buffer.encode(&VXORP.nullary(Format::BITS32.with_length(Length::Xmm)).to(result));
                }
                self.buffer.encode(&Inst { mask: inst.scratch, ..*inst });
            }
            Constraint::Call(_) if inst.second != Operand::None => {
                self.leave_vector_state();
                if cfg!(windows) {
                    return self.call_by_windows_convention(inst);
                }
                self.buffer.encode(&Inst { result: None, ..*inst });
            }
            Constraint::Call(_) => {
                self.calls.push((self.buffer.bytes.len() + 1, inst.immediate.unwrap_or_default() as usize));
                self.buffer.put(&[0xE8, 0, 0, 0, 0]);
            }
        }
    }

    /// Calls a host function whose arguments are in System V's six registers. Windows has four in registers and the
    /// others on the stack, above room for those four. It preserves every register that System V does.
    fn call_by_windows_convention(&mut self, call: &Inst) {
        const STACK_BYTES: i32 = 48;
        let [rdi, rsi, rdx, rcx, r8, r9] = Reg::ARGUMENTS;
        self.buffer.encode(&MOV.unary(Format::BITS64, call.second).to(Reg::RAX));
        self.buffer.encode(&adjust_stack(Alu::Sub, STACK_BYTES));
        for (from, offset) in [(r8, 32), (r9, 40)] {
            self.buffer.encode(&MOV_STORE.binary(Format::BITS64, from, Mem::new(Base::Stack, offset)));
        }
        for (from, to) in [(rcx, r9), (rdx, r8), (rsi, rdx), (rdi, rcx)] {
            self.buffer.encode(&MOV.unary(Format::BITS64, from).to(to));
        }
        self.buffer.encode(&Inst { result: None, second: Reg::RAX.into(), ..*call });
        self.buffer.encode(&adjust_stack(Alu::Add, STACK_BYTES));
    }

    /// SSE code in the host is slow while the upper halves of the vector registers are in use.
    fn leave_vector_state(&mut self) {
        self.buffer.put(&VZEROUPPER);
    }

    /// The registers to save, each with the bytes that the function has on the stack once it is pushed.
    fn pushes(&self) -> SmallVec<[(u8, i32); 6]> {
        let mut numbers: SmallVec<[u8; 6]> = (0..16).filter(|number| self.saved >> number & 1 != 0).collect();
        if Reg::HAS_FRAME_POINTER {
            numbers.sort_by_key(|&number| Reg::general(number.into()) != Reg::RBP);
        }
        numbers.into_iter().zip((16..).step_by(8)).collect()
    }

    fn push_or_pop(&mut self, opcode: u8, number: u8) {
        self.buffer.put(&[0x41, opcode + (number & 7)][usize::from(number < 8)..]);
    }

    fn unwind(&mut self, step: Unwind) {
        if self.machine.has_origins {
            self.unwinding.push((self.buffer.bytes.len(), step));
        }
    }

    /// The return address and the saved registers.
    fn pushed_bytes(&self) -> u32 {
        8 + 8 * self.saved.count_ones()
    }

    fn base_above(&mut self, register: u16, offset: i32) {
        self.unwind(Unwind::Base(StackAddress { register, offset }));
    }

    /// Says where the frame's base is between the prologue and an epilogue.
    fn base_of_body(&mut self) {
        if self.frame_bytes == 0 {
            return self.base_above(DWARF_RSP, self.pushed_bytes() as i32);
        }
        let stored = StackAddress { register: DWARF_RSP, offset: self.caller_stack().offset };
        self.unwind(Unwind::BaseAboveStored(stored, self.pushed_bytes()));
    }

    fn caller_stack(&self) -> Mem {
        Mem::new(Base::Stack, self.frame_bytes as i32 - 8)
    }

    /// Saves registers, and makes a frame that is aligned to 64 bytes. The old stack pointer is kept at its top.
    fn prologue(&mut self) {
        for (number, depth) in self.pushes() {
            self.push_or_pop(0x50, number);
            self.base_above(DWARF_RSP, depth);
            self.unwind(Unwind::Saved { register: DWARF_NUMBERS[usize::from(number)], offset: -depth });
            if Reg::HAS_FRAME_POINTER && Reg::general(number.into()) == Reg::RBP {
                self.buffer.encode(&MOV.unary(Format::BITS64, Reg::RSP).to(Reg::RBP));
            }
        }
        if self.frame_bytes == 0 {
            return;
        }
        let probe = TEST.binary(Format::BITS32, Reg::RAX, Mem::new(Base::Stack, 0));
        self.buffer.encode(&MOV.unary(Format::BITS64, Reg::RSP).to(Reg::RAX));
        self.base_above(DWARF_RAX, self.pushed_bytes() as i32);
        self.buffer.encode(&adjust_stack(Alu::And, -64));
        // No step is large enough to pass over the guard page untouched.
        let mut left = self.frame_bytes.next_multiple_of(64);
        while left > 0 {
            let step = left.min(PAGE - 128);
            left -= step;
            self.buffer.encode(&adjust_stack(Alu::Sub, step as i32));
            if self.frame_bytes > step {
                self.buffer.encode(&probe);
            }
        }
        self.buffer.encode(&MOV_STORE.binary(Format::BITS64, Reg::RAX, self.caller_stack()));
        self.base_of_body();
    }

    fn epilogue(&mut self) {
        // Windows's unwinder knows an epilogue by its pops being followed at once by a return.
        if Reg::HAS_FRAME_POINTER {
            self.leave_vector_state();
        }
        if self.frame_bytes > 0 {
            self.buffer.encode(&MOV.unary(Format::BITS64, self.caller_stack()).to(Reg::RSP));
            self.base_above(DWARF_RSP, self.pushed_bytes() as i32);
        }
        for (number, depth) in self.pushes().into_iter().rev() {
            self.push_or_pop(0x58, number);
            self.base_above(DWARF_RSP, depth - 8);
        }
        if !Reg::HAS_FRAME_POINTER {
            self.leave_vector_state();
        }
        self.buffer.put(&[0xC3]);
        self.base_of_body();
    }
}
