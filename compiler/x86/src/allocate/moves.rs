//! The moves on an edge, which all happen at once, as a sequence.

use super::Allocator;
use super::liveness::Position;
use super::registers::{Unit, Units, each, physical};
use super::stack::Slot;
use crate::inst::{Class, Inst, Operand};
use rustc_hash::FxHashMap;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Place {
    Unit(Unit),
    Slot(Slot),
    /// By its index.
    Constant(u32),
}

#[derive(Clone, Copy)]
pub struct Move {
    pub class: Class,
    pub to: Place,
    pub from: Place,
}

impl Allocator<'_> {
    pub fn operand(&self, place: Place) -> Operand {
        match place {
            Place::Unit(unit) => physical(unit).into(),
            Place::Slot(slot) => self.stack.address(slot).into(),
            Place::Constant(index) => self.machine.constants[index as usize].memory.map_or(Operand::None, Operand::Mem),
        }
    }

    pub fn fill(&self, unit: Unit, from: Place) -> Inst {
        match from {
            Place::Constant(index) => self.machine.constants[index as usize].load.to(physical(unit)).inserted(),
            _ => self.machine.copy(physical(unit).into(), self.operand(from)),
        }
    }

    /// No two of the moves have one destination, and none touches the `idle` units.
    pub fn sequence(&mut self, moves: &mut [Move], idle: Units) -> Vec<Inst> {
        let mut insts = Vec::with_capacity(moves.len());
        // For each destination, its move and how many moves have yet to read it.
        let mut waiting: FxHashMap<Place, (usize, u32)> =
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
            // Only cycles are left. Setting one move's source aside opens its cycle.
            let Some(at) = unchecked.find(|&at| waiting.contains_key(&moves[at].to)) else { return insts };
            let Move { class, from, .. } = moves[at];
            let unit = each(idle & self.allocatable[class as usize]).next();
            let aside = unit.map_or_else(|| Place::Slot(self.scratch_slot(0)), Place::Unit);
            spare = idle & !unit.map_or(0, |unit| 1 << unit);
            self.transfer(Move { class, to: aside, from }, spare, &mut insts);
            moves[at].from = aside;
            ready.push(waiting[&from].0);
        }
    }

    fn scratch_slot(&mut self, number: usize) -> Slot {
        *self.scratch_slots[number].get_or_insert_with(|| self.stack.add(Class::Vector, Position::MAX))
    }

    fn transfer(&mut self, Move { class, to, from }: Move, spare: Units, insts: &mut Vec<Inst>) {
        let units = self.allocatable[class as usize];
        match (to, from) {
            (Place::Unit(unit), _) => insts.push(self.fill(unit, from)),
            (_, Place::Unit(_)) => insts.push(self.machine.copy(self.operand(to), self.operand(from))),
            _ => {
                let carrier = each(spare & units).next().unwrap_or(units.trailing_zeros() as Unit);
                let saved = (spare & units == 0).then(|| Place::Slot(self.scratch_slot(1)));
                let store = |to| self.machine.copy(self.operand(to), physical(carrier).into());
                insts.extend(saved.map(store));
                insts.extend([self.fill(carrier, from), store(to)]);
                insts.extend(saved.map(|saved| self.fill(carrier, saved)));
            }
        }
    }
}
