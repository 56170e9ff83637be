//! Where each virtual register is live, where it is used, and where it would like to be.
//!
//! Positions count through the blocks in order: one for a block's parameters, one for each instruction and one for
//! its exit. A register is live at a position if it is needed after it.

use super::registers::PerReg;
use crate::inst::{Reg, Special};
use crate::machine::{Exit, Loop, Machine};
use smallvec::SmallVec;
use std::ops::Range;

pub type Position = u32;

/// A life that spans more blocks than this is taken to have no holes, as finding them would take quadratic time.
const LONG_LIFE: u32 = 200;

#[derive(Clone, Default)]
pub struct Life {
    pub block: u32,
    pub start: Position,
    pub end: Position,
    /// Its part of `Liveness::uses`.
    uses: Range<u32>,
    /// Its part of `Liveness::pieces`, or nothing if it is live all the way from start to end.
    pieces: Range<u32>,
    /// The parameter that it is passed to, perhaps after instructions that overwrite it.
    pub goal: Option<Reg>,
    /// For a loop's parameter, where its next value starts.
    pub renewed: Position,
    /// Its place in [`Machine::constants`]. A constant counts as live throughout, and adds no pressure.
    pub constant: Option<u32>,
}

#[derive(Clone, Copy, Default)]
pub struct Use {
    pub position: Position,
    pub block: u32,
}

pub struct Liveness {
    /// Each block's first position, and then the count of all.
    pub starts: Vec<Position>,
    pub predecessors: Vec<SmallVec<[u32; 2]>>,
    lives: PerReg<Life>,
    /// Those of one register stand together, in order.
    uses: Vec<Use>,
    pieces: Vec<Range<Position>>,
    /// How many registers of each class are live at each position.
    pub pressure: Vec<[i32; 3]>,
    /// Where the calls are that are not cold.
    pub calls: Vec<Position>,
}

impl std::ops::Index<Reg> for Liveness {
    type Output = Life;
    #[inline]
    fn index(&self, reg: Reg) -> &Life {
        &self.lives[reg]
    }
}

impl Liveness {
    /// Also settles which source each instruction overwrites.
    pub fn new(machine: &mut Machine) -> Self {
        let mut this = Self {
            starts: Vec::with_capacity(machine.blocks.len() + 1),
            predecessors: vec![SmallVec::new(); machine.blocks.len()],
            lives: PerReg::new(machine.virtual_registers),
            uses: Vec::new(),
            pieces: Vec::new(),
            pressure: Vec::new(),
            calls: Vec::new(),
        };
        let defined = this.find_uses(machine);
        for (index, constant) in (0..).zip(&machine.constants) {
            let life = &mut this.lives[constant.reg];
            (life.constant, life.end) = (Some(index), Position::MAX);
        }
        this.find_pieces(machine, &defined);
        this.find_goals(machine);
        this
    }

    #[inline]
    pub fn is_live(&self, reg: Reg, at: Position) -> bool {
        let life = &self[reg];
        if life.pieces.is_empty() || at >= life.end {
            return (life.start..life.end).contains(&at);
        }
        let pieces = &self.pieces[life.pieces.start as usize..life.pieces.end as usize];
        pieces[pieces.partition_point(|piece| piece.end <= at)].start <= at
    }

    pub fn uses_of(&self, reg: Reg) -> &[Use] {
        &self.uses[self[reg].uses.start as usize..self[reg].uses.end as usize]
    }

    /// Returns the registers that are defined.
    fn find_uses(&mut self, machine: &Machine) -> Vec<Reg> {
        let mut defined = Vec::with_capacity(self.lives.0.len());
        let mut uses = Vec::with_capacity(2 * machine.insts.len());
        let mut position = 0;
        for (block, data) in (0..).zip(&machine.blocks) {
            self.starts.push(position);
            let mut define = |this: &mut Self, reg: Reg, start: Position| {
                this.lives[reg] = Life { block, start, end: start, ..Life::default() };
                defined.push(reg);
            };
            data.params.iter().for_each(|&param| define(self, param, position));
            for inst in &machine.insts[data.insts.clone()] {
                position += 1;
                machine.for_each_source(inst, |reg| uses.push((reg, Use { position, block })));
                inst.result.into_iter().for_each(|result| define(self, result, position));
                if matches!(inst.special, Special::Call(_)) && !data.cold {
                    self.calls.push(position);
                }
            }
            uses.extend(data.exit.sources().iter().map(|&reg| (reg, Use { position: position + 1, block })));
            position += 2;
            data.successors.iter().for_each(|&next| self.predecessors[next as usize].push(block));
        }
        self.starts.push(position);

        uses.iter().for_each(|&(reg, _)| self.lives[reg].uses.end += 1);
        self.lives.0.iter_mut().fold(0, |first, life| first + std::mem::replace(&mut life.uses, first..first).end);
        self.uses.resize(uses.len(), Use::default());
        for (reg, found) in uses {
            let life = &mut self.lives[reg];
            self.uses[life.uses.end as usize] = found;
            (life.uses.end, life.end) = (life.uses.end + 1, found.position);
        }
        defined
    }

    /// Walks up from each use to the definition. A register that enters a loop is live in all of it, so a loop takes
    /// one step, however many blocks it has.
    fn find_pieces(&mut self, machine: &Machine, defined: &[Reg]) {
        self.pressure.resize(self.starts[machine.blocks.len()] as usize + 1, [0; 3]);
        // For each block, the register that was last found live in it, and up to which position and block.
        let mut reach = vec![(None, 0, 0); machine.blocks.len()];
        let (mut pending, dominated) = (Vec::new(), self.dominated_runs());
        for &reg in defined {
            let Life { block: home, start, end, ref uses, .. } = self[reg];
            if end < self.starts[home as usize + 1] {
                self.count(reg, start..end);
                continue;
            }
            let entered =
                |block: u32| machine.loops_around(block).take_while(|around| around.blocks.start > home).last();
            let furthest = self.uses[uses.end as usize - 1].block;
            if (home + LONG_LIFE..dominated[home as usize]).contains(&furthest) {
                let end = entered(furthest).map_or(end, |around| self.starts[around.blocks.end as usize]);
                self.count(reg, start..end);
                self.lives[reg].end = end;
                continue;
            }
            let mut last = home;
            pending.extend_from_slice(&self.uses[uses.start as usize..uses.end as usize]);
            while let Some(Use { position, block }) = pending.pop() {
                let (first, until, through) = match entered(block) {
                    Some(Loop { blocks, .. }) => (blocks.start, self.starts[blocks.end as usize], blocks.end - 1),
                    None => (block, position, block),
                };
                let known = &mut reach[first as usize];
                if known.0 == Some(reg) {
                    known.1 = known.1.max(until);
                    continue;
                }
                (*known, last) = ((Some(reg), until, through), last.max(first));
                for &block in self.predecessors[first as usize].iter().filter(|_| first != home) {
                    pending.push(Use { position: self.starts[block as usize + 1], block });
                }
            }
            let (first_piece, mut piece, mut block) = (self.pieces.len(), start..start, home);
            while block <= last {
                if let (Some(found), until, through) = reach[block as usize]
                    && found == reg
                {
                    let from = self.starts[block as usize];
                    if from > piece.end {
                        self.count(reg, piece.clone());
                        self.pieces.push(std::mem::replace(&mut piece, from..until));
                    }
                    (piece.end, block) = (until, through);
                }
                block += 1;
            }
            self.count(reg, piece.clone());
            self.lives[reg].end = piece.end;
            if self.pieces.len() > first_piece {
                self.pieces.push(piece);
                self.lives[reg].pieces = first_piece as u32..self.pieces.len() as u32;
            }
        }
        let mut total = [0; 3];
        for counts in &mut self.pressure {
            total = [0, 1, 2].map(|class| total[class] + counts[class]);
            *counts = total;
        }
    }

    /// For each block, the first later one that can be reached without it. It dominates those in between.
    fn dominated_runs(&self) -> Vec<u32> {
        let (mut ends, mut open) = (vec![self.predecessors.len() as u32; self.predecessors.len()], Vec::new());
        for (block, predecessors) in (0..).zip(&self.predecessors) {
            while let Some(bypassed) = open.pop_if(|open| predecessors.iter().any(|from| from < open)) {
                ends[bypassed as usize] = block;
            }
            open.push(block);
        }
        ends
    }

    fn count(&mut self, reg: Reg, piece: Range<Position>) {
        self.pressure[piece.start as usize][reg.class() as usize] += 1;
        self.pressure[piece.end as usize][reg.class() as usize] -= 1;
    }

    fn find_goals(&mut self, machine: &mut Machine) {
        for (index, block) in machine.blocks.iter().enumerate().rev() {
            let exit = self.starts[index + 1] - 1;
            if let Exit::Jump(args) = &block.exit {
                let target = block.successors[0] as usize;
                for (&arg, &param) in args.iter().zip(&machine.blocks[target].params) {
                    // Staying in place matters most on the way round a loop.
                    if arg != param && !self.is_live(arg, exit) && (self[arg].goal.is_none() || target <= index) {
                        self.set_goal(arg, param);
                    }
                }
            }
            for (inst, position) in machine.insts[block.insts.clone()].iter_mut().rev().zip((0..exit).rev()) {
                let goal = inst.result.and_then(|result| self[result].goal);
                inst.retie(|reg| match self.is_live(reg, position) {
                    true => u8::from(self[reg].constant.is_some()),
                    false => 2 + u8::from(Some(reg) == goal),
                });
                if let (Some(tied), Some(goal)) = (inst.tied, goal)
                    && tied != goal
                    && !self.is_live(tied, position)
                {
                    self.set_goal(tied, goal);
                }
            }
        }
    }

    fn set_goal(&mut self, reg: Reg, goal: Reg) {
        self.lives[reg].goal = Some(goal);
        if self[reg].start > self[goal].start {
            self.lives[goal].renewed = self[reg].start;
        }
    }
}
