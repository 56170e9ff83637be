//! Puts the operands of one instruction in registers.

use super::Allocator;
use super::registers::{PRESERVED, Unit, Units, physical, unit, units_in};
use crate::inst::{Base, Constraint, Inst, Operand, Reg};
use crate::opcodes::MemorySize;
use smallvec::SmallVec;

impl Allocator<'_> {
    /// Emits an instruction with physical registers, after the loads and copies that it needs.
    pub fn instruction(&mut self, original: Inst) {
        let mut inst = original;
        self.locked = 0;
        let (pinned_result, clobbered) = self.fix_registers(&mut inst);
        self.machine.for_each_source(&inst, |reg| self.locked |= self.unit_of(reg).map_or(0, |unit| 1 << unit));
        inst.first = inst.first.map(|reg| self.load(reg));
        inst.mask = inst.mask.map(|reg| self.load(reg));
        match &mut inst.second {
            &mut Operand::Reg(reg)
                if inst.opcode.memory_size != MemorySize::None && self.is_read_in_place(reg, &original) =>
            {
                inst.second = self.operand(self.location(reg));
            }
            Operand::Reg(reg) => *reg = self.load(*reg),
            Operand::Mem(mem) => {
                mem.index = mem.index.map(|reg| self.load(reg));
                if let Base::Reg(reg) = &mut mem.base {
                    *reg = self.load(*reg);
                }
            }
            Operand::None => {}
        }
        inst.scratch = inst.scratch.map(|reg| physical(self.claim_unit(reg)));

        // The registers of the sources that have their last use here.
        let mut dying = 0;
        self.machine.for_each_source(&original, |reg| {
            dying |= self.unit_of(reg).filter(|_| !self.is_live(reg)).map_or(0, |unit| 1 << unit);
        });
        let result_unit = inst.result.map(|result| match (pinned_result, inst.tied) {
            (Some(unit), _) => unit,
            // The instruction overwrites `tied`, so it gets a copy if that is still needed.
            (_, Some(tied)) => {
                self.unit_of(tied).filter(|unit| (dying & !clobbered) >> unit & 1 != 0).unwrap_or_else(|| {
                    let unit = self.claim_unit(result);
                    self.copy_to(unit, tied);
                    unit
                })
            }
            // The result may take a dying source's register, except in a gather, which writes while it still reads.
            (None, None) if inst.constraint != Constraint::GatherOrScatter => {
                self.registers.release(dying);
                self.locked &= !dying;
                self.claim_unit(result)
            }
            (None, None) => self.claim_unit(result),
        });
        self.registers.release(dying | clobbered);
        self.insts.push(Inst { result: result_unit.map(physical), ..inst });
        if let (Some(result), Some(unit)) = (inst.result, result_unit)
            && self.is_live(result)
        {
            self.define(result, unit);
        }
    }

    /// Handles an instruction that works on fixed registers. Copies those sources into place and takes them out of
    /// `inst`, and moves live values out of the registers that it destroys. Returns the result's register, if that is
    /// fixed, and the destroyed ones.
    fn fix_registers(&mut self, inst: &mut Inst) -> (Option<Unit>, Units) {
        let mut pins = SmallVec::<[(Unit, Reg); 6]>::new();
        let [rax, rcx, rdx] = [Reg::RAX, Reg::RCX, Reg::RDX].map(unit);
        let mut pin = |unit: Unit, source: &mut Option<Reg>| pins.extend(source.take().map(|reg| (unit, reg)));
        let (result, clobbered): (_, Units) = match inst.constraint {
            Constraint::None | Constraint::GatherOrScatter | Constraint::Statement | Constraint::Trap => {
                return (None, 0);
            }
            Constraint::ResultInRax | Constraint::ResultInRdx => {
                pin(rax, &mut inst.tied);
                pin(rdx, &mut inst.first);
                (Some(if inst.constraint == Constraint::ResultInRax { rax } else { rdx }), 1 << rax | 1 << rdx)
            }
            Constraint::TiedInRax => {
                pin(rax, &mut inst.tied);
                (Some(rax), 1 << rax)
            }
            Constraint::CountInRcx => {
                pin(rcx, &mut inst.first);
                (None, 1 << rcx)
            }
            Constraint::Call(call) => {
                pins.extend(
                    Reg::ARGUMENTS.map(unit).into_iter().zip(self.machine.arguments[call as usize].iter().copied()),
                );
                (Some(rax), !PRESERVED)
            }
        };
        let written = pins.iter().fold(0, |units, pin| units | 1 << pin.0);
        let mut in_place: Units = 0;
        for unit in units_in(self.registers.taken & clobbered) {
            let reg = self.registers.owner(unit);
            let is_pinned = pins.contains(&(unit, reg));
            in_place |= Units::from(is_pinned) << unit;
            if self.is_live(reg) || (written >> unit & 1 != 0 && !is_pinned) {
                self.relocate(unit, clobbered);
            }
        }
        pins.iter().filter(|pin| in_place >> pin.0 & 1 == 0).for_each(|&(unit, reg)| self.copy_to(unit, reg));
        self.locked = if matches!(inst.constraint, Constraint::Call(_)) { written } else { clobbered };
        (result, clobbered)
    }

    /// Moves the value in a register to a free one that is not among `avoided`, or else to the stack.
    fn relocate(&mut self, unit: Unit, avoided: Units) {
        let reg = self.registers.owner(unit);
        let Some(to) = self.choose(reg, self.allocatable[reg.class() as usize] & !self.registers.taken & !avoided)
        else {
            return self.evict(unit);
        };
        self.copy_to(to, reg);
        self.put(to, reg, self.registers.is_clean(unit));
        self.registers.release(1 << unit);
    }

    /// Whether an operand that may be in memory is read from wherever it is now, with no load of its own. Loads run at
    /// half the rate of arithmetic, so a value that is about to be used twice is loaded if registers are free, or hold
    /// earlier such values.
    fn is_read_in_place(&self, reg: Reg, inst: &Inst) -> bool {
        let is_spare = |&unit: &Unit| {
            let owner = || self.registers.owner(unit);
            self.registers.taken >> unit & 1 == 0
                || (self.is_stored(unit)
                    && self.values[owner()].resident_until <= self.position
                    && !self.is_used_soon(owner(), 1))
        };
        let has_two_spare =
            || units_in(self.allocatable[reg.class() as usize] & !self.locked).filter(is_spare).nth(1).is_some();
        let has_memory = self.live[reg].constant.is_none_or(|index| self.machine.constants[index as usize].suits(inst));
        self.unit_of(reg).is_some() || (has_memory && !(self.is_used_soon(reg, 2) && has_two_spare()))
    }

    /// The physical register of a value, which is loaded into one if need be.
    fn load(&mut self, reg: Reg) -> Reg {
        physical(self.unit_of(reg).unwrap_or_else(|| {
            let unit = self.claim_unit(reg);
            self.copy_to(unit, reg);
            self.put(unit, reg, true);
            unit
        }))
    }
}
