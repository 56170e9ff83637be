//! From allocated functions to bytes: stack frames, the final order of blocks, and jumps.
//!
//! Blocks are encoded first, without their jumps. A jump is short if it reaches even with every other jump long and
//! all padding at its largest, so one pass settles them all.

use crate::encode::Buffer;
use crate::inst::{Base, Inst, Length, Mem, Operand, Reg, Shape, Special};
use crate::machine::{Exit, Frame, Machine};
use crate::opcodes::{Alu, Condition, MOV, MOV_STORE, TEST, VXORP};
use smallvec::SmallVec;
use std::ops::Range;

const VZEROUPPER: [u8; 3] = [0xC5, 0xF8, 0x77];
const PAGE: u32 = 4096;
const LOOP_ALIGNMENT: usize = 32;
const LONG_JUMP: usize = 6;
/// What a return address, the preserved registers and alignment can add to a frame.
const FRAME_OVERHEAD: usize = 128;

/// The code of all functions, after their constants.
pub struct Image {
    pub bytes: Vec<u8>,
    /// Where each function starts.
    pub starts: Vec<usize>,
    /// Nothing recurses, so the sum of all frames is a bound.
    pub stack_bytes: usize,
    /// The place of each call's displacement, and its callee.
    calls: Vec<(usize, usize)>,
}

/// A block's bytes in the buffer, and the jumps that follow them.
struct Piece {
    block: usize,
    bytes: Range<usize>,
    aligned: bool,
    jumps: SmallVec<[(Option<Condition>, usize); 2]>,
}

fn add_to_field(bytes: &mut [u8], at: usize, amount: i32) {
    if let Some(field) = bytes[at..].first_chunk_mut() {
        *field = (i32::from_le_bytes(*field) + amount).to_le_bytes();
    }
}

impl Image {
    pub fn new(pool: Vec<u8>) -> Self {
        Self { bytes: pool, starts: Vec::new(), stack_bytes: 0, calls: Vec::new() }
    }

    pub fn add(&mut self, machine: &Machine, frame: &Frame) {
        let mut writer = Writer::new(machine, frame);
        let pieces = writer.pieces();
        self.stack_bytes += writer.frame_bytes as usize + FRAME_OVERHEAD;
        self.bytes.resize(self.bytes.len().next_multiple_of(64), 0xCC);
        self.starts.push(self.bytes.len());

        let mut latest_starts = vec![0; machine.blocks.len()];
        let latest_end = pieces.iter().fold(0, |at, piece| {
            latest_starts[piece.block] = at + usize::from(piece.aligned) * (LOOP_ALIGNMENT - 1);
            latest_starts[piece.block] + piece.bytes.len() + LONG_JUMP * piece.jumps.len()
        });
        self.bytes.reserve(latest_end);
        let (mut starts, mut jumps) = (vec![0; machine.blocks.len()], Vec::new());
        let (mut relative, mut calls) = (writer.buffer.relative.iter().peekable(), writer.calls.iter().peekable());
        for piece in &pieces {
            if piece.aligned {
                self.pad();
            }
            starts[piece.block] = self.bytes.len();
            let moved = |at: usize| starts[piece.block] + at - piece.bytes.start;
            self.bytes.extend_from_slice(&writer.buffer.bytes[piece.bytes.clone()]);
            while let Some(&at) = relative.next_if(|&&at| (at as usize) < piece.bytes.end) {
                add_to_field(&mut self.bytes, moved(at as usize), -(moved(at as usize) as i32));
            }
            while let Some(&(at, callee)) = calls.next_if(|call| call.0 < piece.bytes.end) {
                self.calls.push((moved(at), callee));
            }
            let from = latest_starts[piece.block] + piece.bytes.len();
            for &(condition, target) in &piece.jumps {
                let short = from.abs_diff(latest_starts[target]) + 2 * LONG_JUMP <= 127;
                match (condition, short) {
                    (Some(condition), true) => self.bytes.extend([0x70 + condition.0, 0]),
                    (Some(condition), false) => self.bytes.extend([0x0F, 0x80 + condition.0, 0, 0, 0, 0]),
                    (None, true) => self.bytes.extend([0xEB, 0]),
                    (None, false) => self.bytes.extend([0xE9, 0, 0, 0, 0]),
                }
                jumps.push((self.bytes.len(), if short { 1 } else { 4 }, target));
            }
        }
        for (end, size, target) in jumps {
            self.bytes[end - size..end].copy_from_slice(&(starts[target] as i32 - end as i32).to_le_bytes()[..size]);
        }
    }

    /// Points each call at its callee, once all functions are added.
    pub fn link(&mut self) {
        for &(at, callee) in &self.calls {
            add_to_field(&mut self.bytes, at, self.starts[callee] as i32 - (at + 4) as i32);
        }
    }

    fn pad(&mut self) {
        const NOPS: [&[u8]; 8] = [
            &[0x90],
            &[0x66, 0x90],
            &[0x0F, 0x1F, 0],
            &[0x0F, 0x1F, 0x40, 0],
            &[0x0F, 0x1F, 0x44, 0, 0],
            &[0x66, 0x0F, 0x1F, 0x44, 0, 0],
            &[0x0F, 0x1F, 0x80, 0, 0, 0, 0],
            &[0x0F, 0x1F, 0x84, 0, 0, 0, 0, 0],
        ];
        let end = self.bytes.len().next_multiple_of(LOOP_ALIGNMENT);
        while self.bytes.len() < end {
            self.bytes.extend_from_slice(NOPS[(end - self.bytes.len()).min(NOPS.len()) - 1]);
        }
    }
}

struct Writer<'m> {
    machine: &'m Machine,
    buffer: Buffer,
    calls: Vec<(usize, usize)>,
    /// The registers to save, as bits.
    saved: u32,
    /// The spill slots and, above them, the caller's stack pointer. Zero if the stack pointer stays as it is.
    frame_bytes: u32,
}

impl<'m> Writer<'m> {
    fn new(machine: &'m Machine, frame: &Frame) -> Self {
        let has_frame = frame.spill_bytes > 0 || !machine.arguments.is_empty();
        let frame_bytes = if has_frame { frame.spill_bytes + 8 } else { 0 };
        let buffer = Buffer { bytes: Vec::with_capacity(6 * machine.insts.len() + 64), relative: Vec::new() };
        Self { machine, buffer, calls: Vec::new(), saved: frame.saved, frame_bytes }
    }

    /// The blocks that do more than jump, with the cold ones last, and where a jump to each block should go.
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

    /// Turns each innermost loop that would end in a jump so that it ends in a test. Returns
    /// which blocks the loops then start with.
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

    fn pieces(&mut self) -> Vec<Piece> {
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
        match inst.special {
            Special::None | Special::Count => self.buffer.encode(inst),
            Special::YieldsRax | Special::YieldsRdx | Special::Accumulator => {
                self.buffer.encode(&Inst { result: None, ..*inst });
            }
            Special::Indexed => {
                if let (Some(scratch), Some(mask)) = (inst.scratch, inst.mask) {
                    self.buffer.encode(&self.machine.copy(scratch.into(), mask.into()));
                }
                if let Some(result) = inst.result {
                    self.buffer.encode(&VXORP.nullary(Shape::NARROW.of(Length::X)).to(result));
                }
                self.buffer.encode(&Inst { mask: inst.scratch, ..*inst });
            }
            Special::Call(_) if inst.second != Operand::None => {
                self.leave_vector_state();
                self.buffer.encode(&Inst { result: None, ..*inst });
            }
            Special::Call(_) => {
                self.calls.push((self.buffer.bytes.len() + 1, inst.immediate.unwrap_or_default() as usize));
                self.buffer.put(&[0xE8, 0, 0, 0, 0]);
            }
        }
    }

    /// SSE code in the host is slow while the upper halves of the vector registers are in use.
    fn leave_vector_state(&mut self) {
        self.buffer.put(&VZEROUPPER);
    }

    fn push_or_pop(&mut self, opcode: u8, number: u8) {
        if self.saved >> number & 1 != 0 {
            self.buffer.put(&[0x41, opcode + (number & 7)][usize::from(number < 8)..]);
        }
    }

    fn caller_stack(&self) -> Mem {
        Mem::new(Base::Stack, self.frame_bytes as i32 - 8)
    }

    fn prologue(&mut self) {
        (0..16).for_each(|number| self.push_or_pop(0x50, number));
        if self.frame_bytes == 0 {
            return;
        }
        let adjust = |alu: Alu, by: i32| alu.with_immediate().unary(Shape::WIDE, Reg::RSP).immediate(by);
        let probe = TEST.binary(Shape::NARROW, Reg::RAX, Mem::new(Base::Stack, 0));
        self.buffer.encode(&MOV.unary(Shape::WIDE, Reg::RSP).to(Reg::RAX));
        self.buffer.encode(&adjust(Alu::And, -64));
        // No step is large enough to pass over the guard page untouched.
        let mut left = self.frame_bytes.next_multiple_of(64);
        while left > 0 {
            let step = left.min(PAGE - 128);
            left -= step;
            self.buffer.encode(&adjust(Alu::Sub, step as i32));
            if self.frame_bytes > step {
                self.buffer.encode(&probe);
            }
        }
        self.buffer.encode(&MOV_STORE.binary(Shape::WIDE, Reg::RAX, self.caller_stack()));
    }

    fn epilogue(&mut self) {
        if self.frame_bytes > 0 {
            self.buffer.encode(&MOV.unary(Shape::WIDE, self.caller_stack()).to(Reg::RSP));
        }
        (0..16).rev().for_each(|number| self.push_or_pop(0x58, number));
        self.leave_vector_state();
        self.buffer.put(&[0xC3]);
    }
}
