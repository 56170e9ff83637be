//! Instruction selection: turns legal form into x86 instructions on virtual registers.
//!
//! One x86 instruction can do the work of several in the IR:
//!
//! ```text
//! v2 = shl v1, 2
//! v3 = ptr_add v0, v2
//! v4 = load v3              vaddps v6, v5, [v0 + v1 * 4]
//! v6 = fadd v5, v4
//! ```
//!
//! 1. `schedule` orders each block's instructions, and counts the uses of each value.
//! 2. Blocks and instructions are visited backward, so that every use of a value is seen before its definition.
//! 3. A use either *folds* the definition into its own instruction, or asks for the value in a register.
//! 4. A definition is emitted only if some use asked for it, or if it has an effect. Above, none asks for `v2` to `v4`.
//!
//! A constant is a register with no definition, which the allocator loads where that pays.
//!
//! | value | is held as |
//! |---|---|
//! | `i32` | the low half of a general register, whose upper half is undefined |
//! | `bool` | an `i32` that is 0 or 1 |
//! | scalar float | the first lane of a vector register |
//! | mask, with AVX2 | a vector with all bits of its set lanes set |
//! | mask, with AVX-512 | a mask register, whose bits past the last lane are undefined |

mod address;
mod blend;
mod constants;
mod convert;
mod flags;
mod gather;
mod integer;
mod lanewise;
mod mask;
mod memory;
mod narrow;
mod operands;
mod schedule;
mod shuffle;
mod support;
mod ternary;

pub use support::supports;

use crate::Wide;
use crate::inst::{Class, Format, Inst, Length, Reg};
use crate::layout::{Node, Source, lay_out};
use crate::machine::{Exit, Machine, MachineBlock, Regs};
use crate::pool::Pool;
use rustc_hash::FxHashMap;
use schedule::Delay;
use weft_ir::analysis::{Cfg, Dominators, Loops};
use weft_ir::{
    Binary, Block, BlockData, Effect, Func, Function, Module, Op, PackedOption, SecondaryMap, Terminator, Type, Value,
};

/// The functions to compile, numbered as they are first called.
#[derive(Default)]
pub struct Functions {
    pub order: Vec<Func>,
    numbers: SecondaryMap<Func, Option<u32>>,
}

impl Functions {
    pub fn number(&mut self, func: Func) -> u32 {
        *self.numbers[func].get_or_insert_with(|| {
            self.order.push(func);
            self.order.len() as u32 - 1
        })
    }
}

/// What selection knows of a value.
#[derive(Clone, Copy, Default)]
struct ValueInfo {
    /// Its register, once some use has asked for one.
    reg: Option<Reg>,
    block: PackedOption<Block>,
    uses: u32,
    /// Counts blocks and writes to memory. A load can move to any instruction with the same count.
    epoch: u32,
    /// Whether it is the argument of an edge, and so is computed in a register in any case.
    is_edge_argument: bool,
    delay: Option<Delay>,
}

struct Selector<'a> {
    target: Wide,
    func: &'a Function,
    loops: &'a Loops,
    pool: &'a mut Pool,
    functions: &'a mut Functions,
    info: SecondaryMap<Value, ValueInfo>,
    has_vectors: bool,
    /// The scheduled instructions of all blocks.
    order: Vec<Value>,
    /// For each block, where its instructions end in `order`, and its last epoch.
    ends: SecondaryMap<Block, (usize, u32)>,
    /// The registers for constants in the pool, by their offset and the length that they fill.
    pooled: FxHashMap<(i32, Length), Reg>,
    /// Where the instruction that is being selected stands.
    block: Block,
    epoch: u32,
    /// Its blocks and instructions are in reverse order until the end. Those for one value are pushed forward, and then
    /// reversed.
    machine: Machine,
}

pub fn select(
    target: Wide,
    module: &Module,
    func: Func,
    pool: &mut Pool,
    functions: &mut Functions,
) -> Result<Machine, String> {
    let func = &module[func];
    if func.is_declaration() {
        return Err("it has no definition".into());
    }
    if !passes_in_registers(func, func.params(), func.result) {
        return Err("a function takes at most six integers, and returns one or nothing".into());
    }
    let cfg = Cfg::new(func);
    let dominators = Dominators::new(&cfg);
    let loops = Loops::new(&cfg, &dominators);
    let (nodes, spans) = lay_out(func, &cfg, &dominators, &loops);
    let machine = Machine {
        blocks: Vec::with_capacity(nodes.len()),
        insts: Vec::with_capacity(cfg.order.iter().map(|&block| func[block].insts.len() + 2).sum()),
        loops: spans,
        arguments: Vec::new(),
        constants: Vec::new(),
        virtual_registers: 0,
        length: Length::Xmm,
        has_origins: !module.files.is_empty(),
    };
    let mut selector = Selector {
        target,
        func,
        loops: &loops,
        pool,
        functions,
        info: SecondaryMap::new(),
        has_vectors: false,
        order: Vec::with_capacity(machine.insts.capacity()),
        ends: SecondaryMap::with_capacity(func.blocks.len()),
        pooled: FxHashMap::default(),
        block: Function::ENTRY,
        epoch: 0,
        machine,
    };
    selector.schedule_all(&cfg);
    nodes.into_iter().rev().try_for_each(|node| selector.node(node))?;

    let mut machine = selector.machine;
    machine.insts.reverse();
    machine.blocks.reverse();
    let count = machine.insts.len();
    machine.blocks.iter_mut().for_each(|block| block.insts = count - block.insts.end..count - block.insts.start);
    Ok(machine)
}

fn passes_in_registers(func: &Function, args: &[Value], result: Type) -> bool {
    let is_general = |ty: Type| !ty.is_vector() && !ty.is_float();
    args.len() <= Reg::ARGUMENTS.len() && is_general(result) && args.iter().all(|&arg| is_general(func.ty(arg)))
}

impl Selector<'_> {
    /// Schedules the blocks, and counts the uses of each value.
    fn schedule_all(&mut self, cfg: &Cfg) {
        let func = self.func;
        self.info.resize(func.values.len());
        for &block in &cfg.order {
            self.schedule(block);
            let BlockData { params, terminator, .. } = &func[block];
            self.has_vectors |= params.iter().any(|&param| func.ty(param).is_vector());
            for (position, value) in terminator.uses().enumerate() {
                let value = self.without_bitcasts(value);
                self.info[value].uses += 1;
                self.info[value].is_edge_argument |= position > 0 || terminator.operand().is_none();
            }
            self.ends[block] = (self.order.len(), self.epoch);
            self.epoch += 1;
        }
        if self.has_vectors {
            self.machine.length = self.length();
        }
    }

    /// Selects the instructions of one block, from its exit back to its parameters.
    fn node(&mut self, node: Node) -> Result<(), String> {
        let (func, start) = (self.func, self.machine.insts.len());
        let (Source::Block(block) | Source::Edge(block, _)) = node.source;
        (self.block, self.epoch) = (block, self.ends[block].1);
        let terminator = &func[block].terminator;
        let exit = match (node.source, terminator) {
            (Source::Edge(_, index), _) => Exit::Jump(self.regs(&terminator.edges()[index].args)),
            (_, Terminator::Jump(edge)) => Exit::Jump(self.regs(&edge.args)),
            (_, &Terminator::Branch(condition, _)) => Exit::Branch(self.flags(condition)),
            (_, Terminator::Return(value)) => Exit::Return(value.map(|value| self.reg(value))),
            (_, Terminator::Fault(_)) => return Err("a fault is left in it".into()),
        };
        self.machine.insts[start..].reverse();
        if let Some(operand) = terminator.operand().filter(|&operand| self.is_in_this_block(operand)) {
            self.note_origin(start, operand);
        }
        let mut params = Regs::new();
        if let Source::Block(_) = node.source {
            let end = self.ends[block].0;
            for position in (end - func[block].insts.len()..end).rev() {
                let value = self.order[position];
                self.epoch = self.info[value].epoch;
                self.define(value)?;
            }
            params = self.regs(&func[block].params);
        }
        let Node { successors, cold, innermost_loop, .. } = node;
        let insts = start..self.machine.insts.len();
        self.machine.blocks.push(MachineBlock { params, insts, exit, successors, cold, innermost_loop });
        Ok(())
    }

    /// Emits an instruction, if it is needed.
    fn define(&mut self, value: Value) -> Result<(), String> {
        let (op, ty) = (self.func[value].op, self.func.ty(value));
        // One thread runs a whole work-group, and sees its own accesses in order.
        let is_idle_fence = matches!(op, Op::Fence(ordering) if !ordering.leaves_group());
        if (self.info[value].reg.is_none() && op.effect() < Effect::Writes) || is_idle_fence {
            return Ok(());
        }
        let start = self.machine.insts.len();
        let inst = self.instruction(value).ok_or_else(|| format!("there is no instruction for `{op}`"))?;
        let result = (ty != Type::VOID).then(|| self.reg(value));
        self.machine.insts.push(Inst { result, ..inst });
        self.machine.insts[start..].reverse();
        self.note_origin(start, value);
        Ok(())
    }

    /// Says what the instructions from `start` on were selected for. A load that they have folded is named in place of
    /// `value`, since that is what can crash or stall.
    fn note_origin(&mut self, start: usize, value: Value) {
        if self.machine.has_origins {
            let is_folded_load =
                |&arg: &Value| matches!(self.func[arg].op, Op::Load(_)) && self.info[arg].reg.is_none();
            let origin = self.func[value].args.iter().copied().find(is_folded_load).unwrap_or(value);
            self.machine.insts[start..].iter_mut().for_each(|inst| inst.origin = origin.into());
        }
    }

    /// Returns the last of the instructions that compute `value`, without its result, and emits those before it. The
    /// methods that return an [`Inst`] all work so.
    fn instruction(&mut self, value: Value) -> Option<Inst> {
        let func = self.func;
        let weft_ir::Inst { op, ty, ref args, .. } = func[value];
        let is_general = self.class(ty) == Class::General;
        match (op, &args[..]) {
            _ if let Some(inst) = self.on_narrow_lanes(value) => Some(inst),
            (Op::Compare(_) | Op::Any, _) if is_general => Some(self.flags_as_bool(value)),
            (Op::Unary(_) | Op::Binary(_) | Op::PtrAdd | Op::Select, _) if is_general => self.integer(value),
            (Op::MaskBits, &[mask]) => Some(self.mask_bits(mask)),
            _ if ty.is_bool() && ty.is_vector() => self.mask(value),
            (Op::Binary(Binary::Add), &[x, y]) if let Some(inst) = self.conditional_sum(x, y) => Some(inst),
            (Op::Unary(_) | Op::Binary(_) | Op::PtrAdd | Op::Fma | Op::Permute, _) => self.lanewise(value, None),
            (Op::Select, &[condition, x, y]) => self.blend(condition, x, y),
            (Op::Convert(op), &[x]) => self.convert(op, ty, x),
            (Op::Widen(op, half), &[x]) => self.widen(op, half, x),
            (Op::Narrow(op), &[low, high]) => self.narrow(op, low, high),
            (Op::Splat, &[x]) => Some(self.splat(x)),
            (Op::Extract(lane), &[x]) => Some(self.extract(x, lane.into())),
            (Op::Insert(lane), &[x, item]) => Some(self.insert(x, item, lane.into())),
            (Op::Shuffle(pattern), &[x, y]) => Some(self.shuffle(&func[pattern], x, y)),

            _ => self.access(value),
        }
    }

    /// That of a whole vector register.
    fn length(&self) -> Length {
        if self.target.avx512 { Length::Zmm } else { Length::Ymm }
    }

    /// For a mask, the format of the lanes that it selects.
    fn format(&self, ty: Type) -> Format {
        match ty.is_vector() {
            true => Format { length: self.length(), is_64_bit: u32::from(ty.lanes) * 8 == self.length().bytes() },
            false => Format::scalar(ty),
        }
    }

    fn class(&self, ty: Type) -> Class {
        match ty.is_vector() {
            true if ty.is_bool() => self.mask_class(),
            false if !ty.is_float() => Class::General,
            _ => Class::Vector,
        }
    }

    fn mask_class(&self) -> Class {
        if self.target.avx512 { Class::Mask } else { Class::Vector }
    }

    fn fresh(&mut self, class: Class) -> Reg {
        self.machine.virtual_registers += 1;
        Reg::new(class, self.machine.virtual_registers - 1)
    }

    fn emit(&mut self, inst: Inst) {
        self.machine.insts.push(inst);
    }

    /// Emits an instruction whose result goes to a new register.
    fn temporary(&mut self, class: Class, inst: Inst) -> Reg {
        let result = self.fresh(class);
        self.emit(inst.to(result));
        result
    }

    fn general(&mut self, inst: Inst) -> Reg {
        self.temporary(Class::General, inst)
    }

    fn vector(&mut self, inst: Inst) -> Reg {
        self.temporary(Class::Vector, inst)
    }
}
