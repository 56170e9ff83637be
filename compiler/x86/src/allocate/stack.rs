//! Stack slots, which hold either a vector or eight bytes.
//!
//! Two values share a slot if one's live range ends before the other's starts, or if one starts in a hole of the other.

use super::liveness::{Liveness, Position};
use crate::inst::{Base, Class, Length, Mem, Reg};
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

pub type Slot = u32;

struct SlotData {
    offset: u32,
    /// Where it becomes free.
    end: Position,
    /// The value that has it until then, if that is only one.
    owner: Option<Reg>,
}

pub struct Stack {
    vector_bytes: u32,
    slots: Vec<SlotData>,
    /// The small slots and the vector ones, by the position where they become free. A slot that has been given out
    /// again still has its old entry, which is corrected when it comes to the top.
    queues: [BinaryHeap<Reverse<(Position, Slot)>>; 2],
    /// Small slots are cut from vector-sized pieces, which keeps the vector slots aligned. This is the rest of the last
    /// piece.
    spare: Range<u32>,
    pub bytes: u32,
}

impl Stack {
    pub fn new(length: Length) -> Self {
        Self { vector_bytes: length.bytes(), slots: Vec::new(), queues: Default::default(), spare: 0..0, bytes: 0 }
    }

    pub fn address(&self, slot: Slot) -> Mem {
        Mem::new(Base::Stack, self.slots[slot as usize].offset as i32)
    }

    /// A slot for the whole live range of `reg`: the `preferred` one, if that is free throughout.
    pub fn allocate(&mut self, reg: Reg, live: &Liveness, preferred: Option<Slot>) -> Slot {
        let (start, end) = (live[reg].start, live[reg].end);
        let slot = match preferred.map(|slot| (slot, &mut self.slots[slot as usize])) {
            Some((slot, data)) if data.end <= start => slot,
            // In SSA form, two live ranges overlap only if one covers the start of the other.
            Some((slot, data))
                if data.owner.is_some_and(|owner| live[owner].start < start && !live.is_live(owner, start)) =>
            {
                (data.end, data.owner) = (data.end.max(end), None);
                return slot;
            }
            _ => self.free_since(reg.class(), start).unwrap_or_else(|| self.add(reg.class(), end)),
        };
        let data = &mut self.slots[slot as usize];
        (data.end, data.owner) = (end, Some(reg));
        slot
    }

    /// A slot that nothing needs from `start` on.
    fn free_since(&mut self, class: Class, start: Position) -> Option<Slot> {
        loop {
            let mut soonest = self.queues[usize::from(class == Class::Vector)].peek_mut()?;
            let Reverse((known_end, slot)) = *soonest;
            match self.slots[slot as usize].end {
                end if end <= start => return Some(slot),
                end if end == known_end => return None,
                end => *soonest = Reverse((end, slot)),
            }
        }
    }

    /// A new slot, which is taken until `end`.
    pub fn add(&mut self, class: Class, end: Position) -> Slot {
        let (slot, mut offset) = (self.slots.len() as Slot, self.bytes);
        if class == Class::Vector || self.spare.is_empty() {
            self.bytes += self.vector_bytes;
        }
        if class != Class::Vector {
            let spare = if self.spare.is_empty() { offset..self.bytes } else { self.spare.clone() };
            (offset, self.spare) = (spare.start, spare.start + 8..spare.end);
        }
        self.queues[usize::from(class == Class::Vector)].push(Reverse((end, slot)));
        self.slots.push(SlotData { offset, end, owner: None });
        slot
    }
}
