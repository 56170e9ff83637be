//! What atomics, locks and waiting loops achieve.
//!
//! Work-items run one after another here, in the order of their groups and then of their ids. So a lock is always free,
//! and a wait is over at once if it is for an earlier work-item. Any other wait might never end, and is a flaw.

use super::memory::{Pointer, Use};
use super::{Machine, arithmetic};
use crate::generator::tree::*;
use crate::number::Scalar::{self, UInt};

const WORD: usize = size_of::<u32>();

/// The [reach](super::memory::Memory::atomic_reach) of a statement's accesses. Those under a lock or behind a flag count
/// as atomic. Drivers differ in their sub-groups, so that scope gets the benefit of the doubt within a work-group.
pub fn reach(statement: &Statement) -> [bool; 2] {
    let scope = match statement.kind {
        StatementKind::AtomicLoad(ordering)
        | StatementKind::AtomicStore(ordering)
        | StatementKind::Atomic(_, Means::Explicit(ordering) | Means::Retry(Retry::Weak(ordering))) => ordering.scope,
        _ => MemoryScope::Device,
    };
    [matches!(scope, MemoryScope::Device | MemoryScope::AllDevices), true]
}

impl Machine<'_> {
    /// Performs a statement on the values of its operands, and returns its result.
    pub(super) fn synchronize(&mut self, statement: &Statement, operands: &[u64]) -> Option<u64> {
        let pointer = |index: usize| Pointer::from_bits(operands[index]);
        let scalar = statement.operands.first().map_or(UInt, |address| address.ty.scalar());
        match statement.kind {
            StatementKind::AtomicLoad(_) => self.memory.load(pointer(0), scalar.size(), Use::Read),
            StatementKind::AtomicStore(_) => {
                self.memory.store(pointer(0), scalar.size(), Use::Write, operands[1]).map(|()| 0)
            }
            StatementKind::Atomic(combine, means) => {
                let shared_use = self.enter_update(combine, means, operands)?;
                // The old value depends on who came first, so only the memory's sole user may look at it.
                let commutes = statement.target.is_none() && combine != Combine::Exchange;
                self.update(pointer(0), scalar, combine, operands[1], if commutes { shared_use } else { Use::Write })
            }
            StatementKind::Ticket { means, mark_count } => {
                let usage = self.enter_update(Combine::Add, means, operands)?;
                let ticket = self.update(pointer(1), UInt, Combine::Add, 1, usage)?;
                self.count(pointer(0), ticket as usize % mark_count, 1)
            }
            StatementKind::Relay(_) => self.relay(pointer(0), operands[1], operands[2], operands[3]),
            _ => Some(0),
        }
    }

    /// Takes and frees the lock, if there is one. Returns how the update uses its memory.
    fn enter_update(&mut self, combine: Combine, means: Means, operands: &[u64]) -> Option<Use> {
        let Means::Locked(lock) = means else { return Some(Use::Update(combine)) };
        let (words, step) = (Pointer::from_bits(*operands.last()?), u64::from(lock == Lock::Ticket));
        let (drawn, served) = (self.count(words, 0, step)?, self.count(words, 1, step)?);
        let is_free = drawn == served && (lock == Lock::Ticket || drawn == 0);
        is_free.then_some(Use::LockedUpdate(combine))
    }

    fn count(&mut self, words: Pointer, index: usize, amount: u64) -> Option<u64> {
        self.update(words.add((index * WORD) as i128)?, UInt, Combine::Add, amount, Use::Update(Combine::Add))
    }

    /// Returns the old value.
    fn update(&mut self, at: Pointer, scalar: Scalar, combine: Combine, value: u64, usage: Use) -> Option<u64> {
        let old = self.memory.load(at, scalar.size(), usage)?;
        let new = if scalar.is_real() {
            arithmetic::exact_sum(scalar, old, value)?
        } else {
            arithmetic::combine(combine, scalar, old, value)
        };
        self.memory.store(at, scalar.size(), usage, new).map(|()| old)
    }

    fn relay(&mut self, cells: Pointer, own: u64, distance: u64, value: u64) -> Option<u64> {
        let word = |cell: u64, index: u64| cells.add(i128::from(2 * cell + index) * WORD as i128);
        let launch = self.memory.load(word(own, 0)?, WORD, Use::Relay)? + 1;
        // A cell that missed a launch, or is filled twice in one, would show a flag that its reader does not expect.
        if launch != self.launch_count {
            return None;
        }
        let mut received = 0;
        if let Some(before) = own.checked_sub(distance) {
            self.memory.load(word(before, 0)?, WORD, Use::Relay).filter(|&flag| flag == launch)?;
            received = self.memory.load(word(before, 1)?, WORD, Use::Relay)?;
        }
        self.memory.store(word(own, 1)?, WORD, Use::Relay, received * 31 + value)?;
        self.memory.store(word(own, 0)?, WORD, Use::Relay, launch)?;
        Some(received)
    }
}
