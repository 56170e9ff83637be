//! Register allocation, in one pass over the blocks of a function in SSA form.
//!
//! A value keeps its register until another needs one and its own next use is the furthest off. It is then stored
//! once, where it is defined, unless the place of its eviction runs less often. A value that is on its way to a block's
//! parameter asks for that parameter's register, so most edges need no moves.
//!
//! regalloc2 takes a microsecond or more for each instruction, which would be most of a kernel's whole compilation.

mod check;
mod commute;
mod edges;
mod liveness;
mod moves;
mod registers;
mod stack;

use crate::inst::{Base, Inst, Operand, Reg, Special};
use crate::machine::{Exit, Frame, Machine};
use crate::opcodes::Span;
use liveness::{Liveness, Position};
use moves::Place;
use registers::{PRESERVED, PerReg, Registers, Unit, Units, each, physical, unit};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use stack::{Slot, Stack};

/// How many positions ahead a use is near enough to keep a register for.
const SOON: Position = 12;

/// What is known of a virtual register so far.
#[derive(Clone, Copy, Default)]
struct Value {
    /// Where it was last put. [`Registers`] says whether it is still there.
    unit: u8,
    /// Where it was defined, if that was in a register.
    first_unit: Option<u8>,
    /// For a parameter that has no place yet, where the first of its arguments went.
    promised: Option<u8>,
    /// Whether its slot holds it from its definition on.
    always_stored: bool,
    slot: Option<Slot>,
    /// How many instructions had been emitted once it was defined.
    defined_after: u32,
    /// How many of its uses are known to be past.
    uses_past: u32,
    /// For a constant, the end of the last loop that has set a register aside for it.
    resident_until: Position,
    /// Zero, except while a loop is weighing it.
    benefit: u32,
}

struct Allocator<'a> {
    machine: &'a Machine,
    live: &'a Liveness,
    allocatable: [Units; 3],
    values: PerReg<Value>,
    stack: Stack,
    scratch_slots: [Option<Slot>; 2],

    block: usize,
    position: Position,
    registers: Registers,
    /// The units that the current instruction reads, or has reserved.
    locked: Units,
    /// Where each unit will be wanted for the next value of a loop's parameter.
    renewals: [Position; 64],
    /// The registers as each block left them, and as they enter the blocks that have later predecessors.
    exits: Vec<Registers>,
    entries: FxHashMap<usize, Registers>,

    insts: Vec<Inst>,
    /// Instructions that are found to be needed later on, with their block and how many of `insts` precede them.
    additions: Vec<(u32, u32, Inst)>,
}

/// Makes all registers physical, and adds the moves that this takes. It fails only if a debug build's check does.
pub fn allocate(machine: &mut Machine, vector_registers: u32) -> Result<Frame, String> {
    let live = Liveness::new(machine);
    let original = cfg!(debug_assertions).then(|| machine.clone());
    let frame = assign(machine, &live, vector_registers);
    if let Some(original) = original {
        check::check(&original, machine, &frame, vector_registers)
            .map_err(|complaint| format!("its registers are wrongly allocated: {complaint}"))?;
    }
    Ok(frame)
}

fn assign(machine: &mut Machine, live: &Liveness, vector_registers: u32) -> Frame {
    let mut allocator = Allocator {
        machine,
        live,
        allocatable: registers::allocatable(vector_registers),
        values: PerReg::new(machine.virtual_registers),
        stack: Stack::new(machine.length),
        scratch_slots: [None; 2],
        block: 0,
        position: 0,
        registers: Registers::EMPTY,
        locked: 0,
        renewals: [0; 64],
        exits: Vec::with_capacity(machine.blocks.len()),
        entries: FxHashMap::default(),
        insts: Vec::with_capacity(machine.insts.len() * 5 / 4),
        additions: Vec::new(),
    };
    let ends: Vec<usize> = (0..machine.blocks.len()).map(|block| allocator.block(block)).collect();
    let Allocator { insts, mut additions, stack, .. } = allocator;

    additions.sort_by_key(|&(block, after, _)| (block, after));
    let (mut additions, mut copied) = (additions.iter().peekable(), 0);
    machine.insts.clear();
    for ((index, block), end) in (0..).zip(&mut machine.blocks).zip(ends) {
        let start = machine.insts.len();
        let mut copy_until = |merged: &mut Vec<Inst>, until: usize| {
            merged.extend_from_slice(&insts[std::mem::replace(&mut copied, until)..until]);
        };
        while let Some(&(_, after, inst)) = additions.next_if(|addition| addition.0 == index) {
            copy_until(&mut machine.insts, end.min(after as usize));
            machine.insts.push(inst);
        }
        copy_until(&mut machine.insts, end);
        block.insts = start..machine.insts.len();
    }
    let written = machine.insts.iter().filter_map(|inst| inst.result).fold(0, |units, reg| units | 1u64 << unit(reg));
    Frame { spill_bytes: stack.bytes, saved: (written & PRESERVED) as u32 }
}

impl Allocator<'_> {
    /// Returns where the block's instructions end.
    fn block(&mut self, index: usize) -> usize {
        let block = &self.machine.blocks[index];
        (self.block, self.position) = (index, self.live.starts[index]);
        self.enter(index);
        for &inst in &self.machine.insts[block.insts.clone()] {
            self.position += 1;
            self.instruction(inst);
        }
        self.position += 1;
        match block.exit {
            Exit::Return(Some(result)) => self.copy_to(unit(Reg::RAX), result),
            Exit::Jump(_) if let Some(entry) = self.entries.get(&(block.successors[0] as usize)) => {
                self.connect(index, block.successors[0] as usize, &entry.clone());
            }
            _ => {}
        }
        self.exits.push(self.registers.clone());
        self.insts.len()
    }

    fn instruction(&mut self, original: Inst) {
        let mut inst = original;
        self.locked = 0;
        let (pinned_result, clobbered) = self.pin(&mut inst);
        self.machine.for_each_source(&inst, |reg| self.locked |= self.unit_of(reg).map_or(0, |unit| 1 << unit));
        inst.first = inst.first.map(|reg| self.load(reg));
        inst.mask = inst.mask.map(|reg| self.load(reg));
        match &mut inst.second {
            &mut Operand::Reg(reg) if inst.opcode.span != Span::None && self.is_best_left(reg, &original) => {
                inst.second = self.operand(self.place(reg));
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
        inst.scratch = inst.scratch.map(|reg| physical(self.vacant(reg)));

        let mut dying = 0;
        self.machine.for_each_source(&original, |reg| {
            dying |= self.unit_of(reg).filter(|_| !self.is_live(reg)).map_or(0, |unit| 1 << unit);
        });
        let result_unit = inst.result.map(|result| match (pinned_result, inst.tied) {
            (Some(unit), _) => unit,
            (_, Some(tied)) => {
                self.unit_of(tied).filter(|unit| (dying & !clobbered) >> unit & 1 != 0).unwrap_or_else(|| {
                    let unit = self.vacant(result);
                    self.copy_to(unit, tied);
                    unit
                })
            }
            // Any other instruction than a gather has read its sources by the time that it writes.
            (None, None) if inst.special != Special::Indexed => {
                self.registers.release(dying);
                self.locked &= !dying;
                self.vacant(result)
            }
            (None, None) => self.vacant(result),
        });
        self.registers.release(dying | clobbered);
        self.insts.push(Inst { result: result_unit.map(physical), ..inst });
        if let (Some(result), Some(unit)) = (inst.result, result_unit)
            && self.is_live(result)
        {
            self.define(result, unit);
        }
    }

    /// Puts the sources that need particular registers there, takes them out of `inst`, and clears the registers that
    /// it overwrites. Returns the result's unit, if that is fixed, and those registers.
    fn pin(&mut self, inst: &mut Inst) -> (Option<Unit>, Units) {
        let mut pins = SmallVec::<[(Unit, Reg); 6]>::new();
        let [rax, rcx, rdx] = [Reg::RAX, Reg::RCX, Reg::RDX].map(unit);
        let mut pin = |unit: Unit, source: &mut Option<Reg>| pins.extend(source.take().map(|reg| (unit, reg)));
        let (result, clobbered): (_, Units) = match inst.special {
            Special::None | Special::Indexed => return (None, 0),
            Special::YieldsRax | Special::YieldsRdx => {
                pin(rax, &mut inst.tied);
                pin(rdx, &mut inst.first);
                (Some(if inst.special == Special::YieldsRax { rax } else { rdx }), 1 << rax | 1 << rdx)
            }
            Special::Accumulator => {
                pin(rax, &mut inst.tied);
                (Some(rax), 1 << rax)
            }
            Special::Count => {
                pin(rcx, &mut inst.first);
                (None, 1 << rcx)
            }
            Special::Call(call) => {
                pins.extend(
                    Reg::ARGUMENTS.map(unit).into_iter().zip(self.machine.arguments[call as usize].iter().copied()),
                );
                (Some(rax), !PRESERVED)
            }
        };
        let written = pins.iter().fold(0, |units, pin| units | 1 << pin.0);
        let mut in_place: Units = 0;
        for unit in each(self.registers.taken & clobbered) {
            let reg = self.registers.owner(unit);
            let is_pinned = pins.contains(&(unit, reg));
            in_place |= Units::from(is_pinned) << unit;
            if self.is_live(reg) || (written >> unit & 1 != 0 && !is_pinned) {
                self.relocate(unit, clobbered);
            }
        }
        pins.iter().filter(|pin| in_place >> pin.0 & 1 == 0).for_each(|&(unit, reg)| self.copy_to(unit, reg));
        self.locked = if matches!(inst.special, Special::Call(_)) { written } else { clobbered };
        (result, clobbered)
    }

    /// Moves a unit's owner to a free unit that is not one of `avoided`, or else to the stack.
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

    /// A constant is worth its register only in a loop that has room for it, or if it is soon used again.
    fn is_live(&self, reg: Reg) -> bool {
        match self.live[reg].constant {
            Some(_) => self.position < self.values[reg].resident_until || self.is_used_soon(reg, 1),
            None => self.live.is_live(reg, self.position),
        }
    }

    fn is_used_soon(&self, reg: Reg, times: usize) -> bool {
        let uses = self.live.uses_of(reg);
        let later = &uses[uses.partition_point(|found| found.position <= self.position)..];
        later
            .get(times - 1)
            .is_some_and(|last| last.position <= self.position + SOON && last.block as usize == self.block)
    }

    /// Whether an operand that may be in memory should stay where it is. Loads run at half the rate of arithmetic,
    /// so interleaved copies of one operation share a load if a register is free.
    fn is_best_left(&self, reg: Reg, inst: &Inst) -> bool {
        let free = self.allocatable[reg.class() as usize] & !self.registers.taken & !self.locked;
        let has_memory = self.live[reg].constant.is_none_or(|index| self.machine.constants[index as usize].suits(inst));
        self.unit_of(reg).is_some() || (has_memory && (free.count_ones() < 2 || !self.is_used_soon(reg, 2)))
    }

    fn unit_of(&self, reg: Reg) -> Option<Unit> {
        Some(self.values[reg].unit.into()).filter(|&unit| self.registers.holds(unit, reg))
    }

    fn place(&self, reg: Reg) -> Place {
        match (self.unit_of(reg), self.values[reg].slot, self.live[reg].constant) {
            (Some(unit), ..) => Place::Unit(unit),
            (_, Some(slot), _) => Place::Slot(slot),
            (.., Some(index)) => Place::Constant(index),
            _ => unreachable!("a live value is in a register or in its slot"),
        }
    }

    fn put(&mut self, unit: Unit, reg: Reg, clean: bool) {
        self.registers.take(unit, reg, clean);
        self.values[reg].unit = unit as u8;
    }

    fn adopt(&mut self, registers: Registers) {
        each(registers.taken).for_each(|unit| self.values[registers.owner(unit)].unit = unit as u8);
        self.registers = registers;
    }

    fn restore(&mut self, block: usize) {
        self.adopt(self.exits[block].clone());
    }

    fn define(&mut self, reg: Reg, unit: Unit) {
        self.put(unit, reg, false);
        self.note_definition(reg, unit);
    }

    fn note_definition(&mut self, reg: Reg, unit: Unit) {
        let value = &mut self.values[reg];
        (value.first_unit, value.defined_after) = (Some(unit as u8), self.insts.len() as u32);
        if let Some(goal) = self.live[reg].goal {
            self.values[goal].promised.get_or_insert(unit as u8);
        }
    }

    fn copy_to(&mut self, unit: Unit, reg: Reg) {
        if self.unit_of(reg) != Some(unit) {
            self.insts.push(self.fill(unit, self.place(reg)));
        }
    }

    fn load(&mut self, reg: Reg) -> Reg {
        physical(self.unit_of(reg).unwrap_or_else(|| {
            let unit = self.vacant(reg);
            self.copy_to(unit, reg);
            self.put(unit, reg, true);
            unit
        }))
    }

    /// The unit of the nearest parameter that `reg` is on its way to, among those that have one.
    fn hint(&self, reg: Reg) -> Option<Unit> {
        let goals = || std::iter::successors(self.live[reg].goal, |&goal| self.live[goal].goal).take(4);
        let value = |goal: Reg| &self.values[goal];
        let settled = goals().find_map(|goal| value(goal).first_unit);
        settled.or_else(|| goals().find_map(|goal| value(goal).promised)).map(Unit::from)
    }

    /// The best of the `free` units for `reg`.
    fn choose(&self, reg: Reg, free: Units) -> Option<Unit> {
        let (life, calls) = (&self.live[reg], &self.live.calls);
        let resident_until = self.values[reg].resident_until;
        let end = if life.constant.is_some() { resident_until.max(self.position + SOON) } else { life.end };
        let meets_call =
            calls.get(calls.partition_point(|&call| call <= self.position)).is_some_and(|&call| call < end);
        let suited = if meets_call { PRESERVED } else { !PRESERVED };
        let is_spare = |&unit: &Unit| !(self.position + 1..end).contains(&self.renewals[unit]);
        (self.hint(reg).filter(|unit| free >> unit & 1 != 0))
            .or_else(|| each(free & suited).chain(each(free & !suited)).find(is_spare))
            .or_else(|| each(free).max_by_key(|&unit| self.renewals[unit]))
    }

    /// Locks a unit for `reg`, and evicts its owner if none is free.
    fn vacant(&mut self, reg: Reg) -> Unit {
        let usable = self.allocatable[reg.class() as usize] & !self.locked;
        let unit = self.choose(reg, usable & !self.registers.taken).unwrap_or_else(|| {
            let victim = each(usable).max_by_key(|&unit| self.dispensability(unit)).unwrap_or_default();
            self.evict(victim);
            victim
        });
        self.locked |= 1 << unit;
        unit
    }

    /// A constant in passing is the first to go. Of the others, one that needs no store is the cheaper to lose.
    fn dispensability(&mut self, unit: Unit) -> u64 {
        let reg = self.registers.owner(unit);
        if self.live[reg].constant.is_some() && self.values[reg].resident_until <= self.position {
            return u64::MAX;
        }
        self.distance(reg) << u8::from(self.is_stored(unit))
    }

    /// How far off the next use is, where leaving the current loop counts as very far, and cold uses as further yet.
    fn distance(&mut self, reg: Reg) -> u64 {
        const OUTSIDE: u64 = 1 << 32;
        let (life, blocks) = (&self.live[reg], &self.machine.blocks);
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
            Some(last) if life.start < start && last.position > start => {
                (end - self.position + last.position - start).into()
            }
            _ => OUTSIDE + ahead,
        }
    }

    fn is_stored(&self, unit: Unit) -> bool {
        self.registers.is_clean(unit) || self.values[self.registers.owner(unit)].always_stored
    }

    fn evict(&mut self, unit: Unit) {
        if let Some(slot) = self.must_store(unit, self.block) {
            self.insts.push(self.machine.copy(self.stack.address(slot).into(), physical(unit).into()));
        }
        self.registers.release(1 << unit);
    }

    /// Sees to it that the owner of `unit` is in its slot by now, unless that is best done here in `block`, in which
    /// case the slot is returned.
    fn must_store(&mut self, unit: Unit, block: usize) -> Option<Slot> {
        if self.is_stored(unit) {
            return None;
        }
        let reg = self.registers.owner(unit);
        let (slot, home) = (self.slot(reg, self.live[reg].goal), self.live[reg].block);
        let frequency = |block: u32| (!self.machine.blocks[block as usize].cold, self.machine.depth(block));
        if frequency(block as u32) < frequency(home) {
            return Some(slot);
        }
        let value = &mut self.values[reg];
        value.always_stored = true;
        let store = self.machine.copy(self.stack.address(slot).into(), physical(value.first_unit?.into()).into());
        self.additions.push((home, value.defined_after, store));
        None
    }

    /// The slot of `reg`. Sharing that of a `partner`, which it is copied to or from, saves the copy.
    fn slot(&mut self, reg: Reg, partner: Option<Reg>) -> Slot {
        let preferred = partner.and_then(|partner| self.values[partner].slot);
        *self.values[reg].slot.get_or_insert_with(|| self.stack.allocate(reg, self.live, preferred))
    }
}
