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
        *self.scratch_slots[number].get_or_insert_with(|| self.stack.allocate(Class::Vector, 0..Position::MAX, None))
    }

    fn transfer(&mut self, Move { class, to, from }: Move, spare: Units, insts: &mut Vec<Inst>) {
        let (to, from, units) = (self.operand(to), self.operand(from), self.allocatable[class as usize]);
        if matches!(to, Operand::Reg(_)) || matches!(from, Operand::Reg(_)) {
            return insts.push(self.machine.copy(to, from));
        }
        let carrier = physical(each(spare & units).next().unwrap_or(units.trailing_zeros() as Unit)).into();
        let saved = (spare & units == 0).then(|| Place::Slot(self.scratch_slot(1))).map(|slot| self.operand(slot));
        insts.extend(saved.map(|saved| self.machine.copy(saved, carrier)));
        insts.extend([self.machine.copy(carrier, from), self.machine.copy(to, carrier)]);
        insts.extend(saved.map(|saved| self.machine.copy(carrier, saved)));
    }
}
