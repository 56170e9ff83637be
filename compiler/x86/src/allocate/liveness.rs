//! Where each virtual register is live, and where it is used.
//!
//! *Positions* count through the blocks in their order: one for a block's parameters, one for each instruction and one
//! for its exit. A value is live at a position if it is needed after it. Its live range runs from its definition to its
//! last use, and may have holes:
//!
//! ```text
//! b0: v1 = ...; branch b1, b2     v1 is live from its definition on
//! b1: return                      a hole
//! b2: use v1                      live again, up to the use
//! ```
//!
//! The parts between the holes are its *segments*. They are found for one value at a time, by walking from each use up
//! to the definition. The *pressure* at a position is the number of values that are live there.

use super::registers::PerReg;
use crate::inst::{Constraint, Reg};
use crate::machine::{Loop, Machine};
use smallvec::SmallVec;
use std::ops::Range;

pub type Position = u32;

/// A live range that spans more blocks than this is taken to have no holes, as finding them would take quadratic time.
const LONG_RANGE: u32 = 200;

#[derive(Clone, Default)]
pub struct LiveRange {
    /// The block that defines it.
    pub block: u32,
    pub start: Position,
    pub end: Position,
    /// Its part of `Liveness::uses`.
    uses: Range<u32>,
    /// Its part of `Liveness::segments`, or nothing if it is live all the way from start to end.
    segments: Range<u32>,
    /// The block parameter that it flows into, perhaps after instructions that overwrite it in place.
    pub destination: Option<Reg>,
    /// For a loop's parameter, where the value for the next iteration is defined.
    pub next_value_at: Position,
    /// Its index in [`Machine::constants`], if it is one. A constant counts as live throughout, and adds no pressure.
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
    pub ranges: PerReg<LiveRange>,
    /// All uses, grouped by register and in order of position.
    uses: Vec<Use>,
    segments: Vec<Range<Position>>,
    /// How many registers of each class are live at each position.
    pub pressure: Vec<[i32; 3]>,
    /// The positions of the calls, except for those in cold blocks.
    pub calls: Vec<Position>,
}

impl std::ops::Index<Reg> for Liveness {
    type Output = LiveRange;
    #[inline]
    fn index(&self, reg: Reg) -> &LiveRange {
        &self.ranges[reg]
    }
}

impl Liveness {
    /// Also settles which source each commutative instruction overwrites.
    pub fn new(machine: &mut Machine) -> Self {
        let mut this = Self {
            starts: Vec::with_capacity(machine.blocks.len() + 1),
            predecessors: vec![SmallVec::new(); machine.blocks.len()],
            ranges: PerReg::new(machine.virtual_registers),
            uses: Vec::new(),
            segments: Vec::new(),
            pressure: Vec::new(),
            calls: Vec::new(),
        };
        let defined = this.find_uses(machine);
        for (index, constant) in (0..).zip(&machine.constants) {
            let range = &mut this.ranges[constant.reg];
            (range.constant, range.end) = (Some(index), Position::MAX);
        }
        this.find_segments(machine, &defined);
        this.find_destinations(machine);
        this
    }

    #[inline]
    pub fn is_live(&self, reg: Reg, at: Position) -> bool {
        let range = &self[reg];
        if range.segments.is_empty() || at >= range.end {
            return (range.start..range.end).contains(&at);
        }
        let segments = &self.segments[range.segments.start as usize..range.segments.end as usize];
        segments[segments.partition_point(|segment| segment.end <= at)].start <= at
    }

    pub fn uses_of(&self, reg: Reg) -> &[Use] {
        &self.uses[self[reg].uses.start as usize..self[reg].uses.end as usize]
    }

    /// Numbers the positions, and notes each definition and use. Returns the registers that are defined.
    fn find_uses(&mut self, machine: &Machine) -> Vec<Reg> {
        let mut defined = Vec::with_capacity(self.ranges.0.len());
        let mut uses = Vec::with_capacity(2 * machine.insts.len());
        let mut position = 0;
        for (block, data) in (0..).zip(&machine.blocks) {
            self.starts.push(position);
            let mut define = |this: &mut Self, reg: Reg, start: Position| {
                this.ranges[reg] = LiveRange { block, start, end: start, ..LiveRange::default() };
                defined.push(reg);
            };
            data.params.iter().for_each(|&param| define(self, param, position));
            for inst in &machine.insts[data.insts.clone()] {
                position += 1;
                machine.for_each_source(inst, |reg| uses.push((reg, Use { position, block })));
                inst.result.into_iter().for_each(|result| define(self, result, position));
                if matches!(inst.constraint, Constraint::Call(_)) && !data.cold {
                    self.calls.push(position);
                }
            }
            uses.extend(data.exit.sources().iter().map(|&reg| (reg, Use { position: position + 1, block })));
            position += 2;
            data.successors.iter().for_each(|&next| self.predecessors[next as usize].push(block));
        }
        self.starts.push(position);

        // A counting sort by register.
        uses.iter().for_each(|&(reg, _)| self.ranges[reg].uses.end += 1);
        self.ranges.0.iter_mut().fold(0, |first, range| first + std::mem::replace(&mut range.uses, first..first).end);
        self.uses.resize(uses.len(), Use::default());
        for (reg, found) in uses {
            let range = &mut self.ranges[reg];
            self.uses[range.uses.end as usize] = found;
            (range.uses.end, range.end) = (range.uses.end + 1, found.position);
        }
        defined
    }

    /// Finds each value's segments, and the pressure. A value that enters a loop is live in all of it, so the walk
    /// passes a loop in one step, however many blocks it has.
    fn find_segments(&mut self, machine: &Machine, defined: &[Reg]) {
        self.pressure.resize(self.starts[machine.blocks.len()] as usize + 1, [0; 3]);
        // For each block, the register that was last found live in it, and up to which position and block.
        let mut reach = vec![(None, 0, 0); machine.blocks.len()];
        let (mut pending, dominated) = (Vec::new(), self.dominated_runs());
        for &reg in defined {
            let LiveRange { block: home, start, end, ref uses, .. } = self[reg];
            if end < self.starts[home as usize + 1] {
                self.add_pressure(reg, start..end);
                continue;
            }
            // The outermost loop around a block that does not hold the definition.
            let entered =
                |block: u32| machine.loops_around(block).take_while(|around| around.blocks.start > home).last();
            let furthest = self.uses[uses.end as usize - 1].block;
            if (home + LONG_RANGE..dominated[home as usize]).contains(&furthest) {
                let end = entered(furthest).map_or(end, |around| self.starts[around.blocks.end as usize]);
                self.add_pressure(reg, start..end);
                self.ranges[reg].end = end;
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
            let (first_segment, mut segment, mut block) = (self.segments.len(), start..start, home);
            while block <= last {
                if let (Some(found), until, through) = reach[block as usize]
                    && found == reg
                {
                    let from = self.starts[block as usize];
                    if from > segment.end {
                        self.add_pressure(reg, segment.clone());
                        self.segments.push(std::mem::replace(&mut segment, from..until));
                    }
                    (segment.end, block) = (until, through);
                }
                block += 1;
            }
            self.add_pressure(reg, segment.clone());
            self.ranges[reg].end = segment.end;
            if self.segments.len() > first_segment {
                self.segments.push(segment);
                self.ranges[reg].segments = first_segment as u32..self.segments.len() as u32;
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

    /// Notes where the pressure rises and falls. The differences are summed up afterwards.
    fn add_pressure(&mut self, reg: Reg, segment: Range<Position>) {
        self.pressure[segment.start as usize][reg.class() as usize] += 1;
        self.pressure[segment.end as usize][reg.class() as usize] -= 1;
    }
}
