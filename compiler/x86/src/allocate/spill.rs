//! Stores the values that lose their registers. A value never changes, so one store on each path is enough.

use super::Allocator;
use super::registers::{Unit, physical};
use super::stack::Slot;
use crate::inst::Reg;

impl Allocator<'_> {
    /// Whether the value in a register is in its slot too.
    pub fn is_stored(&self, unit: Unit) -> bool {
        self.registers.is_clean(unit) || self.values[self.registers.owner(unit)].is_stored_at_definition
    }

    pub fn evict(&mut self, unit: Unit) {
        if let Some(slot) = self.arrange_store(unit, self.block) {
            self.insts.push(self.machine.copy(self.stack.address(slot).into(), physical(unit).into()));
        }
        self.registers.release(1 << unit);
    }

    /// Arranges for the value in `unit` to be in its slot. Mostly that adds one store after its definition, which
    /// serves every later eviction. If `block` runs less often than that place, the slot is returned for the caller to
    /// store to.
    pub fn arrange_store(&mut self, unit: Unit, block: usize) -> Option<Slot> {
        if self.is_stored(unit) {
            return None;
        }
        let reg = self.registers.owner(unit);
        let (slot, home) = (self.slot(reg, self.live[reg].destination), self.live[reg].block);
        let frequency = |block: u32| (!self.machine.blocks[block as usize].cold, self.machine.depth(block));
        if frequency(block as u32) < frequency(home) {
            return Some(slot);
        }
        let value = &mut self.values[reg];
        value.is_stored_at_definition = true;
        let store = self.machine.copy(self.stack.address(slot).into(), physical(value.defined_in?.into()).into());
        self.insertions.push((home, value.defined_after, store));
        None
    }

    /// The slot of `reg`. It shares that of a `partner` which it is copied to or from, if it can, to save the copy.
    pub fn slot(&mut self, reg: Reg, partner: Option<Reg>) -> Slot {
        let preferred = partner.and_then(|partner| self.values[partner].slot);
        *self.values[reg].slot.get_or_insert_with(|| self.stack.allocate(reg, self.live, preferred))
    }
}
