//! Decides what the registers hold at the start of a block, and adds the moves that make it so on each edge.
//!
//! Two predecessors may leave one value in different registers, or only one of them in a register at all. The block's
//! code can suit only one arrangement:
//!
//! ```text
//! b1 ends with   rax = v1, rcx = v2   jump b3(v2)
//! b2 ends with   rcx = v1, rax = v3   jump b3(v3)     gains moves that exchange rax and rcx
//! b3(v4) takes   rax = v1, rcx = v4
//! ```
//!
//! 1. The *main* predecessor is the latest one that is not cold. The block starts from its registers.
//! 2. The *residents* are chosen: the parameters and earlier values that are in registers at the block's start.
//! 3. Each resident gets a register, if possible the one that it or its argument already has.
//! 4. Each earlier predecessor gets its moves. A later one, such as a loop's last block, gets them when it is reached.

use super::Allocator;
use super::moves::{Location, Move};
use super::registers::{Registers, Unit, unit, units_in};
use crate::inst::{Class, Reg};
use std::cmp::Reverse;

impl Allocator<'_> {
    /// Sets the registers up for the start of a block.
    pub fn enter(&mut self, block: usize) {
        let (machine, live) = (self.machine, self.live);
        let (params, predecessors) = (&machine.blocks[block].params, &live.predecessors[block]);
        let earlier = || predecessors.iter().map(|&from| from as usize).filter(|&from| from < block);
        let Some(main) = earlier().min_by_key(|&from| (machine.blocks[from].cold, Reverse(from))) else {
            for (&param, pin) in params.iter().zip(Reg::ARGUMENTS).filter(|pair| live.is_live(*pair.0, 0)) {
                self.define(param, unit(pin));
            }
            return;
        };
        self.resume_after(main);
        let dead = units_in(self.registers.taken).filter(|&unit| !self.is_live(self.registers.owner(unit)));
        self.registers.release(dead.fold(0, |units, unit| units | 1 << unit));
        if predecessors.len() == 1 && params.is_empty() {
            return;
        }

        let mut residents = self.residents(block, earlier().filter(|&from| from != main));
        let mut room = self.allocatable.map(|units| units.count_ones() as i32);
        if let Some(around) = machine.loops_around(block as u32).next().filter(|it| it.blocks.start == block as u32) {
            self.choose_loop_residents(around, &mut residents);
        }
        // Masks have the fewest registers, so that many residents always fit.
        if residents.len() > room[Class::Mask as usize] as usize {
            residents.sort_by_cached_key(|&reg| self.next_use_distance(reg));
            residents.retain(|reg| take_room(&mut room, reg.class()));
        }
        let mut entry = self.assign_residents(block, main, &residents);
        // A value counts as stored only if it is on every way in.
        for from in earlier().filter(|&from| from != main) {
            let other = &self.exits[from];
            for unit in units_in(entry.clean) {
                let dirty = units_in(other.taken & !other.clean).any(|at| other.owner(at) == entry.owner(unit));
                entry.clean &= !(u64::from(dirty) << unit);
            }
        }
        for from in earlier() {
            self.resume_after(from);
            self.resolve_edge(from, block, &entry);
        }
        self.set_registers(entry.clone());
        if predecessors.iter().any(|&from| from as usize >= block) {
            self.entries.insert(block, entry);
        }
    }

    /// The live parameters, and the values that `main` leaves in registers. A value that is in its slot too is left out
    /// if one of the `others` would have to reload it.
    fn residents(&self, block: usize, others: impl Iterator<Item = usize>) -> Vec<Reg> {
        let mut held = self.registers.taken;
        for other in others.filter(|&from| !self.machine.blocks[from].cold).map(|from| &self.exits[from]) {
            for unit in units_in(held) {
                let reg = self.registers.owner(unit);
                if !other.holds(unit, reg)
                    && self.is_stored(unit)
                    && !units_in(other.taken).any(|at| other.owner(at) == reg)
                {
                    held &= !(1 << unit);
                }
            }
        }
        let params = self.machine.blocks[block].params.iter().copied().filter(|&param| self.is_live(param));
        params.chain(units_in(held).map(|unit| self.registers.owner(unit))).collect()
    }

    /// Gives each resident a register, and the other parameters slots. The current registers are those that leave
    /// `main`.
    fn assign_residents(&mut self, block: usize, main: usize, residents: &[Reg]) -> Registers {
        let (mut entry, mut unassigned) = (Registers::EMPTY, Vec::new());
        let (params, args) = (&self.machine.blocks[block].params, self.machine.blocks[main].exit.sources());
        for &reg in residents {
            match self.unit_of(reg) {
                Some(unit) => entry.take(unit, reg, self.is_stored(unit)),
                None => unassigned.push(reg),
            }
        }
        // All get a try at their hints, then at their arguments' registers, and only then at any.
        for round in 0..3 {
            unassigned.retain(|&reg| {
                let (free, param) =
                    (self.allocatable[reg.class() as usize] & !entry.taken, self.live[reg].block as usize == block);
                let arg = || params.iter().position(|&param| param == reg).map(|at| args[at]);
                let choice: Option<Unit> = match round {
                    0 => self.hint(reg),
                    1 => arg()
                        .and_then(|arg| units_in(self.exits[main].taken).find(|&at| self.exits[main].owner(at) == arg)),
                    _ => self.choose(reg, free),
                };
                let Some(unit) = choice.filter(|unit| free >> unit & 1 != 0) else { return true };
                entry.take(unit, reg, !param);
                if param {
                    self.note_definition(reg, unit);
                    self.next_value_at[unit] = self.next_value_at[unit].max(self.live[reg].next_value_at);
                }
                false
            });
        }
        for (&param, &arg) in params.iter().zip(args) {
            if self.is_live(param) && self.values[param].defined_in.is_none() {
                self.slot(param, Some(arg));
                self.values[param].is_stored_at_definition = true;
            }
        }
        entry
    }

    /// Ends the block `from` with the moves that turn the current registers into `entry`, which `to` starts with.
    pub fn resolve_edge(&mut self, from: usize, to: usize, entry: &Registers) {
        let (machine, start, mut moves) = (self.machine, self.live.starts[to], Vec::new());
        // First the residents from earlier blocks, then the live values that lose their registers, then the parameters.
        let mut kept = 0;
        for unit in units_in(entry.taken) {
            let reg = entry.owner(unit);
            if self.live[reg].start != start {
                moves.push(Move { class: reg.class(), to: Location::Unit(unit), from: self.location(reg) });
                kept |= self.unit_of(reg).filter(|_| !entry.is_clean(unit)).map_or(0, |unit| 1 << unit);
            }
        }
        for unit in units_in(self.registers.taken & !kept) {
            let reg = self.registers.owner(unit);
            if self.live[reg].start < start
                && self.live.is_live(reg, start)
                && let Some(slot) = self.arrange_store(unit, from)
            {
                moves.push(Move { class: reg.class(), to: Location::Slot(slot), from: Location::Unit(unit) });
            }
        }
        for (&param, &arg) in machine.blocks[to].params.iter().zip(machine.blocks[from].exit.sources()) {
            if self.live.is_live(param, start) {
                let to = match self.values[param].defined_in {
                    Some(unit) => Location::Unit(unit.into()),
                    None => Location::Slot(self.slot(param, None)),
                };
                moves.push(Move { class: param.class(), to, from: self.location(arg) });
            }
        }
        moves.retain(|step| step.to != step.from);
        if !moves.is_empty() {
            let insts = self.sequentialize(&mut moves, !(entry.taken | self.registers.taken));
            self.insertions.extend(insts.into_iter().map(|inst| (from as u32, u32::MAX, inst)));
        }
    }
}

/// Counts one register of a class as used, and returns whether there was one.
pub fn take_room(room: &mut [i32; 3], class: Class) -> bool {
    room[class as usize] -= 1;
    room[class as usize] >= 0
}
