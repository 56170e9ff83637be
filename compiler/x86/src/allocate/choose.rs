//! Chooses the register that a value gets, and the value that must give one up. No choice here can make code wrong.

use super::registers::{PRESERVED, Unit, Units, units_in};
use super::{Allocator, SOON};
use crate::inst::Reg;

impl Allocator<'_> {
    /// The register of the nearest parameter that `reg` flows into, among those that have one.
    pub fn hint(&self, reg: Reg) -> Option<Unit> {
        let destinations = || {
            std::iter::successors(self.live[reg].destination, |&destination| self.live[destination].destination).take(4)
        };
        let value = |destination: Reg| &self.values[destination];
        let settled = destinations().find_map(|destination| value(destination).defined_in);
        settled.or_else(|| destinations().find_map(|destination| value(destination).expected_in)).map(Unit::from)
    }

    /// The best of the `free` registers for `reg`. That is its hint, or else one that no loop's parameter will want
    /// back while `reg` lives. Among those, a value that lives across a call prefers the ones that calls preserve.
    pub fn choose(&self, reg: Reg, free: Units) -> Option<Unit> {
        let (range, calls) = (&self.live[reg], &self.live.calls);
        let resident_until = self.values[reg].resident_until;
        let end = if range.constant.is_some() { resident_until.max(self.position + SOON) } else { range.end };
        let meets_call =
            calls.get(calls.partition_point(|&call| call <= self.position)).is_some_and(|&call| call < end);
        let suited = if meets_call { PRESERVED } else { !PRESERVED };
        let is_spare = |&unit: &Unit| !(self.position + 1..end).contains(&self.next_value_at[unit]);
        (self.hint(reg).filter(|unit| free >> unit & 1 != 0))
            .or_else(|| units_in(free & suited).chain(units_in(free & !suited)).find(is_spare))
            .or_else(|| units_in(free).max_by_key(|&unit| self.next_value_at[unit]))
    }

    /// Finds a register for `reg` and locks it. If none is free, a value is evicted.
    pub fn claim_unit(&mut self, reg: Reg) -> Unit {
        let usable = self.allocatable[reg.class() as usize] & !self.locked;
        let unit = self.choose(reg, usable & !self.registers.taken).unwrap_or_else(|| {
            let victim = units_in(usable).max_by_key(|&unit| self.eviction_score(unit)).unwrap_or_default();
            self.evict(victim);
            victim
        });
        self.locked |= 1 << unit;
        unit
    }

    /// The value with the highest score is evicted. A constant that no loop has reserved a register for goes first. The
    /// others score the distance to their next use, doubled if they need no store.
    fn eviction_score(&mut self, unit: Unit) -> u64 {
        let reg = self.registers.owner(unit);
        if self.live[reg].constant.is_some() && self.values[reg].resident_until <= self.position {
            return u64::MAX;
        }
        self.next_use_distance(reg) << u8::from(self.is_stored(unit))
    }

    /// How many positions away the next use is, going round the current loop if need be. A use after the loop counts as
    /// very far, and one in a cold block as further yet.
    pub fn next_use_distance(&mut self, reg: Reg) -> u64 {
        const OUTSIDE: u64 = 1 << 32;
        let (range, blocks) = (&self.live[reg], &self.machine.blocks);
        let uses = self.live.uses_of(reg);
        let past = &mut self.values[reg].uses_past;
        while uses.get(*past as usize).is_some_and(|next| next.position <= self.position) {
            *past += 1;
        }
        let (before, after) = uses.split_at(*past as usize);
        let next = after.iter().take(4).find(|next| blocks[next.block as usize].cold <= blocks[self.block].cold);
        let ahead = next.map_or(2 * OUTSIDE, |next| (next.position - self.position).into());
        let Some(around) = self.machine.loops_around(self.block as u32).next() else { return ahead };
        let [start, end] = [around.blocks.start, around.blocks.end].map(|block| self.live.starts[block as usize]);
        match before.last() {
            _ if next.is_some_and(|next| next.position < end) => ahead,
            Some(last) if range.start < start && last.position > start => {
                (end - self.position + last.position - start).into()
            }
            _ => OUTSIDE + ahead,
        }
    }
}
