//! Turns the moves on an edge, which happen all at once, into instructions that run one after another.
//!
//! A move may be emitted once no other still has to read its destination: `b = a, c = b` becomes `c = b; b = a`. What
//! is then left are cycles, such as `a = b, b = a`. Each is broken by first copying one source to a spare register or
//! slot.

use super::Allocator;
use super::liveness::Position;
use super::registers::{Unit, Units, physical, units_in};
use super::stack::Slot;
use crate::inst::{Class, Inst, Operand};
use rustc_hash::FxHashMap;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Location {
    Unit(Unit),
    Slot(Slot),
    /// By its index in [`Machine::constants`](crate::machine::Machine::constants).
    Constant(u32),
}

#[derive(Clone, Copy)]
pub struct Move {
    pub class: Class,
    pub to: Location,
    pub from: Location,
}

impl Allocator<'_> {
    pub fn operand(&self, place: Location) -> Operand {
        match place {
            Location::Unit(unit) => physical(unit).into(),
            Location::Slot(slot) => self.stack.address(slot).into(),
            Location::Constant(index) => {
                self.machine.constants[index as usize].memory.map_or(Operand::None, Operand::Mem)
            }
        }
    }

    /// The instruction that loads a register.
    pub fn load_from(&self, unit: Unit, from: Location) -> Inst {
        match from {
            Location::Constant(index) => self.machine.constants[index as usize].load.to(physical(unit)).inserted(),
            _ => self.machine.copy(physical(unit).into(), self.operand(from)),
        }
    }

    /// No two of the moves may have the same destination. The `idle` registers hold nothing, and may be used.
    pub fn sequentialize(&mut self, moves: &mut [Move], idle: Units) -> Vec<Inst> {
        let mut insts = Vec::with_capacity(moves.len());
        // For each destination, its move and how many moves have yet to read it.
        let mut waiting: FxHashMap<Location, (usize, u32)> =
            (0..).zip(&*moves).map(|(at, step)| (step.to, (at, 0))).collect();
        for step in &*moves {
            waiting.entry(step.from).and_modify(|entry| entry.1 += 1);
        }
        let mut ready: Vec<usize> = (0..moves.len()).filter(|&at| waiting[&moves[at].to].1 == 0).collect();
        let (mut unchecked, mut spare) = (0..moves.len(), idle);
        loop {
            while let Some(at) = ready.pop() {
                self.transfer(moves[at], spare, &mut insts);
                waiting.remove(&moves[at].to);
                if let Some((next, readers)) = waiting.get_mut(&moves[at].from) {
                    *readers -= 1;
                    ready.extend((*readers == 0).then_some(*next));
                }
            }
            // Only cycles are left.
            let Some(at) = unchecked.find(|&at| waiting.contains_key(&moves[at].to)) else { return insts };
            let Move { class, from, .. } = moves[at];
            let unit = units_in(idle & self.allocatable[class as usize]).next();
            let aside = unit.map_or_else(|| Location::Slot(self.scratch_slot(0)), Location::Unit);
            spare = idle & !unit.map_or(0, |unit| 1 << unit);
            self.transfer(Move { class, to: aside, from }, spare, &mut insts);
            moves[at].from = aside;
            ready.push(waiting[&from].0);
        }
    }

    fn scratch_slot(&mut self, number: usize) -> Slot {
        *self.scratch_slots[number].get_or_insert_with(|| self.stack.add(Class::Vector, Position::MAX))
    }

    /// Emits one move. From memory to memory it goes through a `spare` register, or else one that is saved and
    /// restored.
    fn transfer(&mut self, Move { class, to, from }: Move, spare: Units, insts: &mut Vec<Inst>) {
        let units = self.allocatable[class as usize];
        match (to, from) {
            (Location::Unit(unit), _) => insts.push(self.load_from(unit, from)),
            (_, Location::Unit(_)) => insts.push(self.machine.copy(self.operand(to), self.operand(from))),
            _ => {
                let carrier = units_in(spare & units).next().unwrap_or(units.trailing_zeros() as Unit);
                let saved = (spare & units == 0).then(|| Location::Slot(self.scratch_slot(1)));
                let store = |to| self.machine.copy(self.operand(to), physical(carrier).into());
                insts.extend(saved.map(store));
                insts.extend([self.load_from(carrier, from), store(to)]);
                insts.extend(saved.map(|saved| self.load_from(carrier, saved)));
            }
        }
    }
}
