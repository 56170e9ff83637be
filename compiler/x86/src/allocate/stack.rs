//! Stack slots. Two registers share one if one's life ends before the other's starts.

use super::liveness::Position;
use crate::inst::{Base, Class, Length, Mem};
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

pub type Slot = u32;

pub struct Stack {
    vector_bytes: u32,
    /// Each slot's offset, and where it becomes free.
    slots: Vec<(u32, Position)>,
    /// The small slots and the vector ones, soonest free first. An entry may be out of date.
    queues: [BinaryHeap<Reverse<(Position, Slot)>>; 2],
    /// What is left of the last vector-sized piece that was cut into small slots.
    spare: Range<u32>,
    pub bytes: u32,
}

impl Stack {
    pub fn new(length: Length) -> Self {
        Self { vector_bytes: length.bytes(), slots: Vec::new(), queues: Default::default(), spare: 0..0, bytes: 0 }
    }

    pub fn address(&self, slot: Slot) -> Mem {
        Mem::new(Base::Stack, self.slots[slot as usize].0 as i32)
    }

    /// A slot that is free for all of `life`, which is the `preferred` one if that is.
    pub fn allocate(&mut self, class: Class, life: Range<Position>, preferred: Option<Slot>) -> Slot {
        if let Some(slot) = preferred
            && self.slots[slot as usize].1 <= life.start
        {
            self.slots[slot as usize].1 = life.end;
            return slot;
        }
        let queue = &mut self.queues[usize::from(class == Class::Vector)];
        while let Some(mut soonest) = queue.peek_mut().filter(|soonest| soonest.0.0 <= life.start) {
            let slot = soonest.0.1;
            let free = &mut self.slots[slot as usize].1;
            if *free <= life.start {
                (*free, soonest.0.0) = (life.end, life.end);
                return slot;
            }
            soonest.0.0 = *free;
        }
        queue.push(Reverse((life.end, self.slots.len() as Slot)));
        let mut offset = self.bytes;
        if class == Class::Vector || self.spare.is_empty() {
            self.bytes += self.vector_bytes;
        }
        if class != Class::Vector {
            let spare = if self.spare.is_empty() { offset..self.bytes } else { self.spare.clone() };
            (offset, self.spare) = (spare.start, spare.start + 8..spare.end);
        }
        self.slots.push((offset, life.end));
        self.slots.len() as Slot - 1
    }
}
