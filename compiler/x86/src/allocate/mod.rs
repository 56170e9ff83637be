//! Register allocation: gives each virtual register a physical one, or a stack slot while there are too few.
//!
//! A small kernel has about a millisecond for its whole compilation. So this is one forward pass over the blocks, which
//! never revisits a decision. When it needs a register and none is free, it evicts the value whose next use is furthest
//! off (Belady's rule). With two registers:
//!
//! ```text
//! v1 = load [a]     mov r1, [a]
//!                   mov [rsp], r1     added afterwards, when v1 is evicted
//! v2 = load [b]     mov r2, [b]
//! v3 = load [c]     mov r1, [c]       evicts v1, which is needed later than v2
//! v4 = v2 * v3      imul r2, r1
//! v5 = v4 + v1      add r2, [rsp]     reads v1 straight from its slot
//! ```
//!
//! 1. `liveness` finds where each value is live and used. `hints` finds the block parameter that it flows into: if
//!    the two get one register, the edge needs no move.
//! 2. At a block's start, `edges` decides what each register holds, with the help of `loops` at a loop's header.
//!    `moves` orders the copies that bring each predecessor in line.
//! 3. `instruction` puts each instruction's operands in registers. `choose` picks those, `spill` stores the values that
//!    are evicted, and `stack` finds their slots.
//! 4. In debug builds, `check` proves the result right.

mod check;
mod choose;
mod commute;
mod edges;
mod hints;
mod instruction;
mod liveness;
mod loops;
mod moves;
mod registers;
mod spill;
mod stack;

use crate::inst::{Inst, Reg};
use crate::machine::{Exit, Frame, Machine};
use liveness::{Liveness, Position};
use moves::Location;
use registers::{PRESERVED, PerReg, Registers, Unit, Units, unit, units_in};
use rustc_hash::FxHashMap;
use stack::{Slot, Stack};

/// How many positions ahead a use is near enough to keep a register for.
const SOON: Position = 12;

/// What has been decided for a virtual register so far.
#[derive(Clone, Copy, Default)]
struct ValueState {
    /// The register that it was last put in. [`Registers`] says whether it is still there.
    unit: u8,
    /// The register that it was defined in. A parameter that starts in its slot has none.
    defined_in: Option<u8>,
    /// For a parameter whose block is still to come, the register of the first value that flows into it.
    expected_in: Option<u8>,
    /// Whether it is stored right after its definition, so that evicting it costs nothing.
    is_stored_at_definition: bool,
    slot: Option<Slot>,
    /// How many instructions had been emitted once it was defined, which is where that store goes.
    defined_after: u32,
    /// How many of its uses are behind the current position, as last counted.
    uses_past: u32,
    /// For a constant, the end of the last loop that has reserved a register for it.
    resident_until: Position,
    /// What the loop being entered gains by keeping it in a register. Zero at other times.
    loop_weight: u32,
}

struct Allocator<'a> {
    machine: &'a Machine,
    live: &'a Liveness,
    /// For each class.
    allocatable: [Units; 3],
    values: PerReg<ValueState>,
    stack: Stack,
    /// For the moves on an edge: one to break a cycle, and one to free a register for a copy between slots.
    scratch_slots: [Option<Slot>; 2],

    block: usize,
    position: Position,
    registers: Registers,
    /// The registers that may not be evicted, since the current instruction reads or has claimed them.
    locked: Units,
    /// For a register that holds a loop's parameter, where the value for the next iteration is defined. Other values
    /// should have left it by then.
    next_value_at: [Position; 64],
    /// What the registers held at the end of each block so far.
    exits: Vec<Registers>,
    /// What they must hold at the start of each block that a later one jumps back to.
    entries: FxHashMap<usize, Registers>,

    insts: Vec<Inst>,
    /// Stores and moves for code that is already emitted: the block, how many of `insts` come first, and the
    /// instruction.
    insertions: Vec<(u32, u32, Inst)>,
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
        next_value_at: [0; 64],
        exits: Vec::with_capacity(machine.blocks.len()),
        entries: FxHashMap::default(),
        insts: Vec::with_capacity(machine.insts.len() * 5 / 4),
        insertions: Vec::new(),
    };
    let ends: Vec<usize> = (0..machine.blocks.len()).map(|block| allocator.block(block)).collect();
    let Allocator { insts, mut insertions, stack, .. } = allocator;

    // Merge the insertions into the blocks.
    insertions.sort_by_key(|&(block, after, _)| (block, after));
    let (mut insertions, mut copied) = (insertions.iter().peekable(), 0);
    machine.insts.clear();
    for ((index, block), end) in (0..).zip(&mut machine.blocks).zip(ends) {
        let start = machine.insts.len();
        let mut copy_until = |merged: &mut Vec<Inst>, until: usize| {
            merged.extend_from_slice(&insts[std::mem::replace(&mut copied, until)..until]);
        };
        while let Some(&(_, after, inst)) = insertions.next_if(|insertion| insertion.0 == index) {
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
    /// Allocates a block, and returns where its instructions end in `insts`.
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
                self.resolve_edge(index, block.successors[0] as usize, &entry.clone());
            }
            _ => {}
        }
        self.exits.push(self.registers.clone());
        self.insts.len()
    }

    /// Whether a value is still worth its register. A constant can be loaded again, so it is only if a loop has
    /// reserved one for it, or if it is soon used again.
    fn is_live(&self, reg: Reg) -> bool {
        match self.live[reg].constant {
            Some(_) => self.position < self.values[reg].resident_until || self.is_used_soon(reg, 1),
            None => self.live.is_live(reg, self.position),
        }
    }

    /// Whether it is used so many more times within [`SOON`] positions of this block.
    fn is_used_soon(&self, reg: Reg, times: usize) -> bool {
        let uses = self.live.uses_of(reg);
        let later = &uses[uses.partition_point(|found| found.position <= self.position)..];
        later
            .get(times - 1)
            .is_some_and(|last| last.position <= self.position + SOON && last.block as usize == self.block)
    }

    fn unit_of(&self, reg: Reg) -> Option<Unit> {
        Some(self.values[reg].unit.into()).filter(|&unit| self.registers.holds(unit, reg))
    }

    fn location(&self, reg: Reg) -> Location {
        match (self.unit_of(reg), self.values[reg].slot, self.live[reg].constant) {
            (Some(unit), ..) => Location::Unit(unit),
            (_, Some(slot), _) => Location::Slot(slot),
            (.., Some(index)) => Location::Constant(index),
            _ => unreachable!("a live value is in a register or in its slot"),
        }
    }

    fn put(&mut self, unit: Unit, reg: Reg, clean: bool) {
        self.registers.take(unit, reg, clean);
        self.values[reg].unit = unit as u8;
    }

    /// Makes these the current contents of the registers.
    fn set_registers(&mut self, registers: Registers) {
        units_in(registers.taken).for_each(|unit| self.values[registers.owner(unit)].unit = unit as u8);
        self.registers = registers;
    }

    /// Goes back to the contents at the end of a block.
    fn resume_after(&mut self, block: usize) {
        self.set_registers(self.exits[block].clone());
    }

    fn define(&mut self, reg: Reg, unit: Unit) {
        self.put(unit, reg, false);
        self.note_definition(reg, unit);
    }

    fn note_definition(&mut self, reg: Reg, unit: Unit) {
        let value = &mut self.values[reg];
        (value.defined_in, value.defined_after) = (Some(unit as u8), self.insts.len() as u32);
        if let Some(destination) = self.live[reg].destination {
            self.values[destination].expected_in.get_or_insert(unit as u8);
        }
    }

    fn copy_to(&mut self, unit: Unit, reg: Reg) {
        if self.unit_of(reg) != Some(unit) {
            self.insts.push(self.load_from(unit, self.location(reg)));
        }
    }
}
