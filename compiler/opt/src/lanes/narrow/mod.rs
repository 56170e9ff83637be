//! Computes vectors of `i32` in 8- or 16-bit lanes, so that an instruction does two or four times the work.
//!
//! ```text
//! v2: i32x32 = load.global.u8 v0          v2: i8x32 = load.global v0
//! v3: i32x32 = add v2, 40           =>    v3: i8x32 = uadd_sat v2, 40
//! v4: i32x32 = umin v3, 255               store.global v1, v3
//! store.global.u8 v1, v4
//! ```
//!
//! It assumes that a narrow lane *holds* each value that it is given: either the value's range fits it, or no use
//! demands more bits than it has. Every value stays right in the bits that are demanded of it. The tests in
//! `legalize/tests/targets/narrowing.rs` go one past each such limit.
//!
//! 0. [`dot`] adds up neighbouring lanes early, in a sum of which only the total matters.
//! 1. [`step`] says how one instruction can run in lanes of a size, if it can.
//! 2. [`plan`] joins such instructions into webs, and takes those that save more than their conversions cost: first from
//!    32 bits to 16, and then from 16 to 8.
//! 3. This module emits the steps, and converts where a use needs another size than its operand has.

mod dot;
mod plan;
mod step;

pub use plan::LaneBits;

use super::has_narrow_memory;
use crate::remove_dead_code;
use plan::Plan;
use rustc_hash::FxHashMap;
use step::{Action, Step};
use weft_ir::analysis::Cfg;
use weft_ir::*;

/// Takes group form without narrow types.
pub fn narrow_lanes(func: &mut Function, target: &Description) {
    let fills_registers = |ty: Type, bits: u32| u32::from(ty.lanes) * bits >= 8 * target.register_bytes();
    let is_promising = |inst: Value| has_narrow_memory(func, inst) && fills_registers(func.data_type(inst), 16);
    if !target.has_narrow_lanes || !func.insts().any(is_promising) {
        return;
    }
    find_byte_tables(func);
    let cfg = Cfg::new(func);
    dot::add_neighbours(func, &cfg, target, &fills_registers);
    let plan = Plan::new(func, &cfg, &fills_registers);
    let mut rewriter = Rewriter {
        b: Builder::new(func, Function::ENTRY),
        plan: &plan,
        fills_registers: &fills_registers,
        narrowed: SecondaryMap::new(),
        loads: FxHashMap::default(),
        converted: FxHashMap::default(),
    };
    cfg.order.iter().for_each(|&block| rewriter.block(block));
    remove_dead_code(func);
}

/// Turns each `permute` of constant bytes, as from a `shuffle` of hexadecimal digits, into a lookup.
fn find_byte_tables(func: &mut Function) {
    for inst in func.insts().filter(|&inst| func[inst].op == Op::Permute).collect::<Vec<_>>() {
        let (table, ty) = (func[inst].args[0], func.ty(func[inst].args[0]));
        let entry = |lane: u16| u8::try_from(func.const_lane(table, lane.into())?).ok();
        let has_suitable_size = ty.scalar == Scalar::I32 && (BYTE_GROUP as u16..=256).contains(&ty.lanes);
        if let Some(bytes) = (0..ty.lanes).map(entry).collect::<Option<Vec<u8>>>().filter(|_| has_suitable_size) {
            let (words, _) = bytes.as_chunks();
            let words = func.lane_constant(ty.by(ty.lanes / 4), |lane| u32::from_le_bytes(words[lane as usize]).into());
            (func[inst].op, func[inst].args[0]) = (Op::LookUpByte(ty.lanes), words);
        }
    }
}

/// A type with lanes of this size, unless it is a mask or nothing.
fn with_bits(ty: Type, bits: u32) -> Type {
    Type::int(bits).filter(|_| ty.is_int()).map_or(ty, |lane| lane.by(ty.lanes))
}

/// The same bytes of memory, for lanes of this size.
fn access_for(access: Access, bits: u32) -> Access {
    if 8 * access.lane_bytes(Type::I32) == bits { Access { width: Width::Full, ..access } } else { access }
}

/// The nearest value of a narrow type to a constant or a splat.
fn clamped(b: &mut Builder, uniform: Value, ty: Type, signed: bool) -> Value {
    let word = if b.func[uniform].op == Op::Splat { b.func[uniform].args[0] } else { uniform };
    let (least, greatest) = ty.range(signed);
    let raised = if signed { b.binary_imm(Binary::SMax, word, least as i64) } else { word };
    let word = b.binary_imm(if signed { Binary::SMin } else { Binary::UMin }, raised, greatest as i64);
    let words = if b.ty(word).is_vector() { word } else { b.splat(word, ty.lanes) };
    b.resize(words, ty.scalar, signed)
}

struct Rewriter<'a> {
    b: Builder<'a>,
    plan: &'a Plan,
    fills_registers: &'a dyn Fn(Type, u32) -> bool,
    /// What stands for each value that has a step.
    narrowed: SecondaryMap<Value, PackedOption<Value>>,
    /// Each load from narrow memory, repeated for each size of lane. Most of these stay unused.
    loads: FxHashMap<(Value, u32), Value>,
    /// The values that the current block has in another size.
    converted: FxHashMap<(Value, u32), Value>,
}

impl Rewriter<'_> {
    fn block(&mut self, block: Block) {
        self.b.block = block;
        self.converted.clear();
        for param in self.b.func[block].params.clone() {
            if let Some(step) = self.plan.step(param) {
                self.b.func[param].ty = with_bits(self.b.ty(param), step.bits);
                self.narrowed[param] = param.into();
            }
        }
        for inst in std::mem::take(&mut self.b.func[block].insts) {
            self.b.location = self.b.func[inst].location;
            match self.plan.step(inst) {
                Some(step) => self.narrowed[inst] = self.emit(inst, step).into(),
                None => self.keep(inst),
            }
        }
        let mut terminator = self.b.func[block].terminator.clone();
        if let Terminator::Branch(operand, _) | Terminator::Return(Some(operand)) = &mut terminator {
            *operand = self.in_lanes_of(*operand, 32);
        }
        for edge in terminator.edges_mut() {
            for (position, arg) in edge.args.iter_mut().enumerate() {
                *arg = self.in_lanes_of(*arg, self.plan.bits(self.b.func[edge.to].params[position]));
            }
        }
        self.b.terminate(terminator);
    }

    fn keep(&mut self, inst: Value) {
        let Inst { op, ty, args, .. } = self.b.func[inst].clone();
        let bits = dot::operand_bits(op).unwrap_or(32);
        self.b.func[inst].args = args.iter().map(|&arg| self.in_lanes_of(arg, bits)).collect();
        self.b.func[self.b.block].insts.push(inst);
        let Op::Load(access) = op else { return };
        for bits in [8, 16] {
            if step::is_repeatable_load(self.b.func, inst, bits) && (self.fills_registers)(ty, bits) {
                let load = self.b.load(access_for(access, bits), with_bits(ty, bits), args[0]);
                self.loads.insert((inst, bits), load);
            }
        }
    }

    /// A value of the function as it was, in lanes of this size if it was a vector of `i32`.
    fn in_lanes_of(&mut self, value: Value, bits: u32) -> Value {
        let (held, ty) = (self.narrowed[value].expand().unwrap_or(value), self.b.ty(value));
        let is_resizable = ty.is_vector() && (ty.scalar == Scalar::I32 || ty.is_narrow());
        if !is_resizable || self.b.ty(held).lane_bits() == bits {
            return held;
        }
        if let Some(&known) = self.loads.get(&(value, bits)).or(self.converted.get(&(value, bits))) {
            return known;
        }
        let converted = self.b.resize(held, with_bits(ty, bits).scalar, self.plan.is_signed(value));
        self.converted.insert((value, bits), converted);
        converted
    }

    fn emit(&mut self, inst: Value, step: &Step) -> Value {
        let ty = with_bits(self.b.ty(inst), step.bits);
        let args: Values = step.operands.iter().map(|&operand| self.in_lanes_of(operand, step.bits)).collect();
        let b = &mut self.b;
        match step.action {
            Action::Plain(op) => b.inst(op, ty, &args),
            Action::Access(op) => {
                let source = self.in_lanes_of(self.b.func[inst].args[0], 32);
                self.b.inst(op, ty, &[&[source], &args[..]].concat())
            }
            Action::Shift(op, count) => b.binary_imm(op, args[0], count.into()),
            Action::ExtendSign { from, count } => {
                let spare = i64::from(step.bits - from);
                let raised = b.binary_imm(Binary::Shl, args[0], spare);
                b.binary_imm(Binary::AShr, raised, spare + i64::from(count))
            }
            Action::Clamping { op, at, signed } => {
                let mut operands = [args[0]; 2];
                operands[at] = clamped(b, b.func[inst].args[at], b.ty(args[0]), signed);
                b.inst(op, ty, &operands)
            }
            Action::AddNegative => {
                let zero = b.int(ty, 0);
                let amount = b.binary(Binary::Sub, zero, args[1]);
                b.inst(Op::NonWrapping(NonWrapping::USubSat), ty, &[args[0], amount])
            }
            Action::Distance => {
                let [high, low] = [Binary::UMax, Binary::UMin].map(|op| b.binary(op, args[0], args[1]));
                b.binary(Binary::Sub, high, low)
            }
            Action::MultiplyHigh { signed, scale, count } => {
                let (multiply, shift) =
                    if signed { (Binary::SMulHi, Binary::AShr) } else { (Binary::UMulHi, Binary::LShr) };
                let factor = b.binary_imm(Binary::Shl, args[1], scale.into());
                let high = b.binary(multiply, args[0], factor);
                b.binary_imm(shift, high, count.into())
            }
            Action::Divide { signed, factor, count } => {
                let signs = if signed { b.binary_imm(Binary::AShr, args[0], 15) } else { b.int(ty, 0) };
                let flip = |b: &mut Builder, x: Value| {
                    let inverted = b.binary(Binary::Xor, x, signs);
                    b.binary(Binary::Sub, inverted, signs)
                };
                let magnitude = flip(b, args[0]);
                let high = b.binary_imm(Binary::UMulHi, magnitude, factor.into());
                let quotient = b.binary_imm(Binary::LShr, high, count.into());
                flip(b, quotient)
            }
            Action::PickInGroup => {
                let within = b.binary_imm(Binary::And, args[1], BYTE_GROUP as i64 - 1);
                b.inst(Op::PickBytes, ty, &[args[0], within])
            }
        }
    }
}
