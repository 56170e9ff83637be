//! Chooses the values that stay in registers throughout a loop.
//!
//! Going forward alone, a loop would inherit whatever the code before it left in registers. It would evict those values
//! and reload its own invariants on every iteration. So before its header is allocated:
//!
//! 1. The highest pressure of the values that the loop itself defines is found. Those registers are set aside.
//! 2. Each value from outside is weighed by its uses in the loop, with inner loops counting more and cold blocks not.
//! 3. The heaviest get the registers that are left. They are loaded, and the others stored, ahead of the loop.

use super::Allocator;
use super::edges::take_room;
use super::registers::PRESERVED;
use crate::inst::{Constraint, Inst, Operand, Reg};
use crate::machine::Loop;
use std::cmp::Reverse;

/// How many times as often an inner loop is taken to run, for up to so many levels.
const GUESSED_TRIPS: u32 = 8;
const DEEPEST_COUNTED: u32 = 6;
/// By class. The rows of a tile share a few vectors at a time, which are better loaded once than read by each row.
const KEPT_FOR_RELOADS: [i32; 3] = [1, 3, 1];

impl Allocator<'_> {
    /// Keeps the parameters among the residents of a loop's header, and replaces the others with the values from
    /// outside that the loop uses most.
    pub fn choose_loop_residents(&mut self, around: &Loop, residents: &mut Vec<Reg>) {
        let (machine, live, start) = (self.machine, self.live, self.position);
        // The count of values that live through the loop from outside. The rest of its pressure is its own.
        let mut outside = live.pressure[start as usize];
        let mut candidates = Vec::new();
        residents.retain(|&reg| {
            let is_param = live[reg].start == start;
            outside[reg.class() as usize] -= i32::from(is_param);
            candidates.extend((!is_param).then_some(reg));
            self.values[reg].loop_weight = u32::from(!is_param);
            is_param
        });
        let mut room = self.allocatable.map(|units| units.count_ones() as i32);
        let (total, header) = (room, &machine.blocks[around.blocks.start as usize]);
        for index in around.blocks.clone().filter(|&index| machine.blocks[index as usize].cold == header.cold) {
            let block = &machine.blocks[index as usize];
            let repeats = 2 * GUESSED_TRIPS.pow((machine.depth(index) - around.depth).min(DEEPEST_COUNTED));
            let mut count = |reg: Reg, weight: u32| {
                if live[reg].start < start {
                    let loop_weight = &mut self.values[reg].loop_weight;
                    candidates.extend((*loop_weight == 0).then_some(reg));
                    *loop_weight = loop_weight.saturating_add(weight);
                }
            };
            let mut limit = total;
            for inst in &machine.insts[block.insts.clone()] {
                // A use that could read memory counts half. A constant that is overwritten is loaded in any case.
                let inst = &Inst { tied: inst.tied.filter(|&reg| live[reg].constant.is_none()), ..*inst };
                let weight = |reg| if inst.second == Operand::Reg(reg) { repeats } else { 2 * repeats };
                machine.for_each_source(inst, |reg| count(reg, weight(reg)));
                if matches!(inst.constraint, Constraint::Call(_)) {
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
            residents.sort_by_cached_key(|&reg| Reverse(self.next_use_distance(reg)));
            residents.retain(|reg| !take_room(&mut excess, reg.class()));
        }
        // If some of the values in use get no register, some must stay free to load them into.
        let mut wanted = [0; 3];
        let loop_weight = |&reg: &Reg| self.values[reg].loop_weight;
        candidates.iter().filter(|reg| loop_weight(reg) > 1).for_each(|reg| wanted[reg.class() as usize] += 1);
        room = [0, 1, 2].map(|class| room[class] - (wanted[class] - room[class]).clamp(0, KEPT_FOR_RELOADS[class]));
        candidates.sort_by_key(|reg| Reverse(loop_weight(reg)));
        for reg in candidates {
            let value = &mut self.values[reg];
            value.loop_weight = 0;
            if take_room(&mut room, reg.class()) {
                value.resident_until = value.resident_until.max(live.starts[around.blocks.end as usize]);
                residents.push(reg);
            }
        }
    }
}
