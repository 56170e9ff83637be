//! Instruction selection.
//!
//! Blocks and instructions are visited backward, so every use of a value is seen before its definition. A use either
//! takes the definition into its own instruction or asks for the value in a register, and only what was asked for, or
//! has an effect, is emitted. A constant is a register with no definition, which allocation loads where it pays.
//!
//! In a general register, the upper half of an `i32` is undefined, and a `bool` is an `i32` that is 0 or 1. A scalar
//! float is the first lane of a vector register. With AVX2 a mask has all bits of its set lanes set; with AVX-512, the
//! bits past its last lane are undefined.

mod constants;
mod convert;
mod flags;
mod integer;
mod lanewise;
mod mask;
mod memory;
mod operands;
mod schedule;
mod shuffle;
mod support;

pub use support::supports;

use crate::Wide;
use crate::inst::{Class, Inst, Length, Reg, Shape};
use crate::layout::{Node, Source, lay_out};
use crate::machine::{Exit, Machine, MachineBlock, Regs};
use crate::pool::Pool;
use rustc_hash::FxHashMap;
use schedule::Wait;
use weft_ir::analysis::{Cfg, Dominators, Loops};
use weft_ir::{Block, BlockData, Effect, Func, Function, Op, PackedOption, SecondaryMap, Terminator, Type, Value};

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

#[derive(Clone, Copy, Default)]
struct Facts {
    /// Set by the first use that asks for it.
    reg: Option<Reg>,
    block: PackedOption<Block>,
    uses: u32,
    /// Equal for two instructions if they are in one block and nothing between them writes memory.
    epoch: u32,
    /// Whether an edge passes it.
    passed: bool,
    wait: Option<Wait>,
}

struct Selector<'a> {
    target: Wide,
    func: &'a Function,
    loops: &'a Loops,
    pool: &'a mut Pool,
    functions: &'a mut Functions,
    facts: SecondaryMap<Value, Facts>,
    has_vectors: bool,
    /// The instructions of all blocks, and for each block where its own end there and its last epoch.
    order: Vec<Value>,
    ends: SecondaryMap<Block, (usize, u32)>,
    /// The registers for constants in the pool, by their offset and the length that they fill.
    pooled: FxHashMap<(i32, Length), Reg>,
    /// Where the instruction that is being selected stands.
    block: Block,
    epoch: u32,
    /// Its instructions are in reverse, except for those of the current selection.
    machine: Machine,
}

pub fn select(target: Wide, func: &Function, pool: &mut Pool, functions: &mut Functions) -> Result<Machine, String> {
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
        length: Length::X,
    };
    let mut selector = Selector {
        target,
        func,
        loops: &loops,
        pool,
        functions,
        facts: SecondaryMap::new(),
        has_vectors: false,
        order: Vec::with_capacity(machine.insts.capacity()),
        ends: SecondaryMap::with_capacity(func.blocks.len()),
        pooled: FxHashMap::default(),
        block: Function::ENTRY,
        epoch: 0,
        machine,
    };
    selector.survey(&cfg);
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
    fn survey(&mut self, cfg: &Cfg) {
        let func = self.func;
        self.facts.resize(func.values.len());
        for &block in &cfg.order {
            self.schedule(block);
            let BlockData { params, terminator, .. } = &func[block];
            self.has_vectors |= params.iter().any(|&param| func.ty(param).is_vector());
            for (position, value) in terminator.uses().enumerate() {
                let value = self.peel(value);
                self.facts[value].uses += 1;
                self.facts[value].passed |= position > 0 || terminator.operand().is_none();
            }
            self.ends[block] = (self.order.len(), self.epoch);
            self.epoch += 1;
        }
        if self.has_vectors {
            self.machine.length = self.length();
        }
    }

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
        let mut params = Regs::new();
        if let Source::Block(_) = node.source {
            let end = self.ends[block].0;
            for position in (end - func[block].insts.len()..end).rev() {
                let value = self.order[position];
                self.epoch = self.facts[value].epoch;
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
        if (self.facts[value].reg.is_none() && op.effect() < Effect::Writes) || is_idle_fence {
            return Ok(());
        }
        let start = self.machine.insts.len();
        let inst = self.instruction(value).ok_or_else(|| format!("there is no instruction for `{op}`"))?;
        let result = (ty != Type::VOID).then(|| self.reg(value));
        self.machine.insts.push(Inst { result, ..inst });
        self.machine.insts[start..].reverse();
        Ok(())
    }

    /// The last instruction that computes `value`, without its result. Those before it are emitted.
    fn instruction(&mut self, value: Value) -> Option<Inst> {
        let func = self.func;
        let weft_ir::Inst { op, ty, ref args, .. } = func[value];
        let is_general = self.class(ty) == Class::General;
        match (op, &args[..]) {
            (Op::Compare(_) | Op::Any, _) if is_general => Some(self.flags_as_bool(value)),
            (Op::Unary(_) | Op::Binary(_) | Op::PtrAdd | Op::Select, _) if is_general => self.integer(value),
            (Op::MaskBits, &[mask]) => Some(self.mask_bits(mask)),
            _ if ty.is_bool() && ty.is_vector() => self.mask(value),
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

    fn length(&self) -> Length {
        if self.target.avx512 { Length::Z } else { Length::Y }
    }

    /// That of a mask is the shape of the lanes that it selects.
    fn shape(&self, ty: Type) -> Shape {
        match ty.is_vector() {
            true => Shape { length: self.length(), wide: u32::from(ty.lanes) * 8 == self.length().bytes() },
            false => Shape::scalar(ty),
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
