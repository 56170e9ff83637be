//! What the registers hold where a block starts, and the moves that bring its edges in line.
//!
//! A block takes over the registers of one predecessor. A loop first sets room aside for what it defines itself, and
//! gives the rest to the values that it uses most, so that spills and reloads happen outside it.

use super::Allocator;
use super::moves::{Move, Place};
use super::registers::{PRESERVED, Registers, Unit, each, unit};
use crate::inst::{Class, Inst, Operand, Reg, Special};
use crate::machine::Loop;
use std::cmp::Reverse;

impl Allocator<'_> {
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
        self.restore(main);
        let dead = each(self.registers.taken).filter(|&unit| !self.is_live(self.registers.owner(unit)));
        self.registers.release(dead.fold(0, |units, unit| units | 1 << unit));
        if predecessors.len() == 1 && params.is_empty() {
            return;
        }

        let mut members = self.members(block, earlier().filter(|&from| from != main));
        let mut room = self.allocatable.map(|units| units.count_ones() as i32);
        if let Some(around) = machine.loops_around(block as u32).next().filter(|it| it.blocks.start == block as u32) {
            self.fit_loop(around, &mut members);
        }
        if members.len() > room[Class::Mask as usize] as usize {
            members.sort_by_cached_key(|&reg| self.distance(reg));
            members.retain(|reg| take_room(&mut room, reg.class()));
        }
        let mut entry = self.seat(block, main, &members);
        for from in earlier().filter(|&from| from != main) {
            let other = &self.exits[from];
            for unit in each(entry.clean) {
                let dirty = each(other.taken & !other.clean).any(|at| other.owner(at) == entry.owner(unit));
                entry.clean &= !(u64::from(dirty) << unit);
            }
        }
        for from in earlier() {
            self.restore(from);
            self.connect(from, block, &entry);
        }
        self.adopt(entry.clone());
        if predecessors.iter().any(|&from| from as usize >= block) {
            self.entries.insert(block, entry);
        }
    }

    /// The live parameters, and the values in registers that no other likely predecessor would have to reload.
    fn members(&self, block: usize, others: impl Iterator<Item = usize>) -> Vec<Reg> {
        let mut held = self.registers.taken;
        for other in others.filter(|&from| !self.machine.blocks[from].cold).map(|from| &self.exits[from]) {
            for unit in each(held) {
                let reg = self.registers.owner(unit);
                if !other.holds(unit, reg)
                    && self.is_stored(unit)
                    && !each(other.taken).any(|at| other.owner(at) == reg)
                {
                    held &= !(1 << unit);
                }
            }
        }
        let params = self.machine.blocks[block].params.iter().copied().filter(|&param| self.is_live(param));
        params.chain(each(held).map(|unit| self.registers.owner(unit))).collect()
    }

    /// Replaces the members that come from outside the loop with those that are best kept through it.
    fn fit_loop(&mut self, around: &Loop, members: &mut Vec<Reg>) {
        let (machine, live, start) = (self.machine, self.live, self.position);
        let mut outside = live.pressure[start as usize];
        let mut candidates = Vec::new();
        members.retain(|&reg| {
            let is_param = live[reg].start == start;
            outside[reg.class() as usize] -= i32::from(is_param);
            candidates.extend((!is_param).then_some(reg));
            self.values[reg].benefit = u32::from(!is_param);
            is_param
        });
        let mut room = self.allocatable.map(|units| units.count_ones() as i32);
        let (total, header) = (room, &machine.blocks[around.blocks.start as usize]);
        for index in around.blocks.clone().filter(|&index| machine.blocks[index as usize].cold == header.cold) {
            let block = &machine.blocks[index as usize];
            let repeats = 2 << (3 * (machine.depth(index) - around.depth)).min(18);
            let mut count = |reg: Reg, weight: u32| {
                if live[reg].start < start {
                    let benefit = &mut self.values[reg].benefit;
                    candidates.extend((*benefit == 0).then_some(reg));
                    *benefit = benefit.saturating_add(weight);
                }
            };
            let mut limit = total;
            for inst in &machine.insts[block.insts.clone()] {
                // A memory operand costs less than a load, and a constant that is overwritten is loaded anyway.
                let inst = &Inst { tied: inst.tied.filter(|&reg| live[reg].constant.is_none()), ..*inst };
                let weight = |reg| if inst.second == Operand::Reg(reg) { repeats } else { 2 * repeats };
                machine.for_each_source(inst, |reg| count(reg, weight(reg)));
                if matches!(inst.special, Special::Call(_)) {
                    limit = [PRESERVED.count_ones() as i32, 0, 0];
                }
            }
            // Loading a constant into a parameter costs no more than copying it.
            block
                .exit
                .sources()
                .iter()
                .filter(|&&reg| live[reg].constant.is_none())
                .for_each(|&reg| count(reg, repeats));
            for counts in &live.pressure[live.starts[index as usize] as usize..live.starts[index as usize + 1] as usize]
            {
                room = [0, 1, 2].map(|class| room[class].min(limit[class] - counts[class] + outside[class]));
            }
        }
        // If the loop's own values do not fit, the parameters that it needs last stay in their slots.
        if room.iter().any(|&spare| spare < 0) {
            let mut excess = room.map(|spare| -spare);
            members.sort_by_cached_key(|&reg| Reverse(self.distance(reg)));
            members.retain(|reg| !take_room(&mut excess, reg.class()));
        }
        // What is used and has no register needs one to pass through.
        let mut wanted = [0; 3];
        let benefit = |&reg: &Reg| self.values[reg].benefit;
        candidates.iter().filter(|reg| benefit(reg) > 1).for_each(|reg| wanted[reg.class() as usize] += 1);
        room = [0, 1, 2].map(|class| room[class] - i32::from(wanted[class] > room[class]));
        candidates.sort_by_key(|reg| Reverse(benefit(reg)));
        for reg in candidates {
            let value = &mut self.values[reg];
            value.benefit = 0;
            if take_room(&mut room, reg.class()) {
                value.resident_until = value.resident_until.max(live.starts[around.blocks.end as usize]);
                members.push(reg);
            }
        }
    }

    /// Gives each member a unit, and the other parameters slots. The current registers are those that leave `main`.
    fn seat(&mut self, block: usize, main: usize, members: &[Reg]) -> Registers {
        let (mut entry, mut unseated) = (Registers::EMPTY, Vec::new());
        let (params, args) = (&self.machine.blocks[block].params, self.machine.blocks[main].exit.sources());
        for &reg in members {
            match self.unit_of(reg) {
                Some(unit) => entry.take(unit, reg, self.is_stored(unit)),
                None => unseated.push(reg),
            }
        }
        // Each round offers all that are left their next best choice.
        for round in 0..3 {
            unseated.retain(|&reg| {
                let (free, param) =
                    (self.allocatable[reg.class() as usize] & !entry.taken, self.live[reg].block as usize == block);
                let arg = || params.iter().position(|&param| param == reg).map(|at| args[at]);
                let choice: Option<Unit> = match round {
                    0 => self.hint(reg),
                    1 => {
                        arg().and_then(|arg| each(self.exits[main].taken).find(|&at| self.exits[main].owner(at) == arg))
                    }
                    _ => self.choose(reg, free),
                };
                let Some(unit) = choice.filter(|unit| free >> unit & 1 != 0) else { return true };
                entry.take(unit, reg, !param);
                if param {
                    self.note_definition(reg, unit);
                    self.renewals[unit] = self.renewals[unit].max(self.live[reg].renewed);
                }
                false
            });
        }
        for (&param, &arg) in params.iter().zip(args) {
            if self.is_live(param) && self.values[param].first_unit.is_none() {
                self.slot(param, Some(arg));
                self.values[param].always_stored = true;
            }
        }
        entry
    }

    /// Ends `from`, whose registers are the current ones, with the moves that let `to` start with `entry`.
    pub fn connect(&mut self, from: usize, to: usize, entry: &Registers) {
        let (machine, start, mut moves) = (self.machine, self.live.starts[to], Vec::new());
        let mut kept = 0;
        for unit in each(entry.taken) {
            let reg = entry.owner(unit);
            if self.live[reg].start != start {
                moves.push(Move { class: reg.class(), to: Place::Unit(unit), from: self.place(reg) });
                kept |= self.unit_of(reg).filter(|_| !entry.is_clean(unit)).map_or(0, |unit| 1 << unit);
            }
        }
        for unit in each(self.registers.taken & !kept) {
            let reg = self.registers.owner(unit);
            if self.live[reg].start < start
                && self.live.is_live(reg, start)
                && let Some(slot) = self.must_store(unit, from)
            {
                moves.push(Move { class: reg.class(), to: Place::Slot(slot), from: Place::Unit(unit) });
            }
        }
        for (&param, &arg) in machine.blocks[to].params.iter().zip(machine.blocks[from].exit.sources()) {
            if self.live.is_live(param, start) {
                let to = match self.values[param].first_unit {
                    Some(unit) => Place::Unit(unit.into()),
                    None => Place::Slot(self.slot(param, None)),
                };
                moves.push(Move { class: param.class(), to, from: self.place(arg) });
            }
        }
        moves.retain(|step| step.to != step.from);
        if !moves.is_empty() {
            let insts = self.sequence(&mut moves, !(entry.taken | self.registers.taken));
            self.additions.extend(insts.into_iter().map(|inst| (from as u32, u32::MAX, inst)));
        }
    }
}

fn take_room(room: &mut [i32; 3], class: Class) -> bool {
    room[class as usize] -= 1;
    room[class as usize] >= 0
}
