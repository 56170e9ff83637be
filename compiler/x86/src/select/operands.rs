//! Values as registers, immediates, memory operands and addresses.

use super::Selector;
use crate::inst::{Base, Inst, Mem, Operand, Reg, Shape};
use crate::machine::Regs;
use crate::opcodes::Opcode;
use weft_ir::{Binary, Convert, Half, Op, Type, Value, Width};

impl Selector<'_> {
    /// `value` without the bitcasts of a vector, which mean nothing to a register.
    pub fn peel(&self, mut value: Value) -> Value {
        while self.func[value].op == Op::Convert(Convert::Bitcast) && self.func.ty(value).is_vector() {
            value = self.func[value].args[0];
        }
        value
    }

    /// The operand whose register already holds `value`.
    fn same_register(&self, value: Value) -> Option<Value> {
        let func = self.func;
        let (ty, &source) = (func.ty(value), func[value].args.first()?);
        let is_same = match func[value].op {
            Op::Convert(Convert::Bitcast) => self.class(ty) == self.class(func.ty(source)),
            Op::Convert(Convert::Wrap) => true,
            Op::Convert(Convert::ZExt) => self.clears_upper_half(source),
            Op::Convert(Convert::SExt) => matches!(func[source].op, Op::Load(access) if access.width != Width::Full),
            Op::Extract(0) => ty.is_float(),
            Op::Widen(_, Half::Low) => ty.is_bool() && self.target.avx512,
            Op::Select if ty == Type::I32 => {
                (func.as_const(func[value].args[1]), func.as_const(func[value].args[2])) == (Some(1), Some(0))
            }
            _ => false,
        };
        is_same.then_some(source)
    }

    /// Whether a 32-bit instruction of its own yields this `i32`.
    fn clears_upper_half(&self, value: Value) -> bool {
        matches!(self.func[value].op, Op::Binary(_) | Op::Unary(_) | Op::Load(_) | Op::Extract(_))
    }

    fn holder(&self, mut value: Value) -> Value {
        while let Some(source) = self.same_register(value) {
            value = source;
        }
        value
    }

    pub fn reg(&mut self, value: Value) -> Reg {
        let value = self.holder(value);
        if let Some(reg) = self.facts[value].reg {
            return reg;
        }
        let reg = match self.func[value].op.is_constant() {
            true => self.constant(value),
            false => self.fresh(self.class(self.func.ty(value))),
        };
        self.facts[value].reg = Some(reg);
        reg
    }

    pub fn regs(&mut self, values: &[Value]) -> Regs {
        values.iter().map(|&value| self.reg(value)).collect()
    }

    /// A scalar constant that fits in an instruction.
    pub fn immediate(&self, value: Value) -> Option<i32> {
        match self.func.ty(value) {
            Type::BOOL => self.func.as_const(value).map(|bit| bit as i32),
            Type::I32 | Type::I64 => self.func.as_signed(value)?.try_into().ok(),
            _ => None,
        }
    }

    pub fn is_local(&self, value: Value) -> bool {
        self.facts[value].block == self.block.into()
    }

    /// Whether computing `value` as part of its user saves an instruction.
    pub fn is_inner(&self, value: Value) -> bool {
        self.is_local(value) && self.facts[value].uses == 1
    }

    /// The operands of `value`, if it is this operation and inner.
    pub fn inner_binary(&self, value: Value, op: Binary) -> Option<(Value, Value)> {
        let value = self.peel(value);
        let inst = &self.func[value];
        (inst.op == Op::Binary(op) && self.is_inner(value)).then(|| (inst.args[0], inst.args[1]))
    }

    /// The `x` of a `value` in this block that is `not x`.
    pub fn complement(&self, value: Value) -> Option<Value> {
        let value = self.peel(value);
        let inst = &self.func[value];
        let is_not = inst.op == Op::Binary(Binary::Xor) && self.func.as_const(inst.args[1]) == Some(inst.ty.ones());
        (is_not && self.is_local(value)).then(|| inst.args[0])
    }

    fn is_in_this_loop(&self, value: Value) -> bool {
        let innermost = |block| self.loops.innermost(block);
        self.facts[value].block.expand().is_some_and(|block| innermost(block) == innermost(self.block))
    }

    /// The address of a full-width load that gives the same result here as where it stands.
    pub fn reloadable(&self, value: Value) -> Option<Value> {
        let Op::Load(access) = self.func[value].op else { return None };
        let unchanged = self.facts[value].epoch == self.epoch || (access.space.is_read_only() && self.is_local(value));
        (unchanged && access.width == Width::Full && !access.volatile).then(|| self.func[value].args[0])
    }

    /// The address of a load that only the current instruction uses.
    pub fn inner_load(&self, value: Value) -> Option<Value> {
        let value = self.peel(value);
        self.reloadable(value).filter(|_| self.facts[value].uses == 1)
    }

    /// The address of the scalar that a `Splat` loads, if an instruction can do both.
    fn inner_broadcast(&self, value: Value) -> Option<Value> {
        let value = self.peel(value);
        let fits = self.target.avx512 && self.func[value].op == Op::Splat && self.is_inner(value);
        if fits { self.reloadable(self.func[value].args[0]) } else { None }
    }

    pub fn is_in_memory(&self, value: Value) -> bool {
        self.func[value].op.is_constant() || self.inner_load(value).or(self.inner_broadcast(value)).is_some()
    }

    /// `value` for an instruction that takes no broadcast.
    pub fn whole(&mut self, value: Value) -> Operand {
        match self.inner_load(value) {
            Some(address) => self.address(address).into(),
            None => self.reg(value).into(),
        }
    }

    /// `value` for an instruction whose lanes are of its size.
    pub fn operand(&mut self, value: Value) -> Operand {
        match self.inner_broadcast(value) {
            Some(address) => self.address(address).broadcast().into(),
            None => self.whole(value),
        }
    }

    /// Whether `x` suits the place of a memory operand better than `y` does. A loop's invariants are the first values
    /// to be spilled.
    pub fn prefers_memory(&self, x: Value, y: Value) -> bool {
        let rank = |value: Value| match self.func[value].op {
            Op::Const(_) | Op::Lanes(_) => 3,
            _ if self.is_in_memory(value) => 2,
            _ => u8::from(!self.is_in_this_loop(self.peel(value))),
        };
        rank(x) > rank(y)
    }

    /// `opcode` on `x` and `y`, in whichever order is better.
    pub fn commuted(&mut self, opcode: Opcode, shape: Shape, x: Value, y: Value) -> Inst {
        let (x, y) = if self.prefers_memory(x, y) { (y, x) } else { (x, y) };
        self.ordered(opcode, shape, x, y)
    }

    pub fn ordered(&mut self, opcode: Opcode, shape: Shape, x: Value, y: Value) -> Inst {
        opcode.binary(shape, self.reg(x), self.operand(y))
    }

    fn addends(&self, value: Value) -> Option<(Value, Value)> {
        let inst = &self.func[value];
        matches!(inst.op, Op::PtrAdd | Op::Binary(Binary::Add)).then(|| (inst.args[0], inst.args[1]))
    }

    /// Moves the constants that were added to `value`, shifted, into `offset`. A value that an edge passes is needed
    /// anyway, and looking through it would keep its predecessor alive.
    pub fn displace(&self, mut value: Value, shift: u8, offset: &mut i32) -> Value {
        // Without a limit, the uses along a chain of additions would take quadratic time.
        for _ in 0..4 {
            let Some((base, step)) = self.addends(value).filter(|_| !self.facts[value].passed) else { break };
            let Some(sum) = self.immediate(step).and_then(|step| offset.checked_add(step.checked_mul(1 << shift)?))
            else {
                break;
            };
            (value, *offset) = (base, sum);
        }
        value
    }

    /// `value` as another one shifted left by at most 3.
    fn scaled(&self, value: Value) -> (Value, u8) {
        let inst = &self.func[value];
        if inst.op == Op::Binary(Binary::Shl)
            && let Some(shift @ 1..=3) = self.func.as_const(inst.args[1])
            && self.is_in_this_loop(value)
        {
            return (inst.args[0], shift as u8);
        }
        (value, 0)
    }

    /// `x + y + offset`
    pub fn sum(&mut self, x: Value, y: Value, mut offset: i32) -> Mem {
        if let Some(offset) = self.immediate(y).and_then(|step| offset.checked_add(step)) {
            return Mem::new(Base::Reg(self.reg(x)), offset);
        }
        let (x, y) = (self.displace(x, 0, &mut offset), self.displace(y, 0, &mut offset));
        let (base, (index, shift)) = if self.scaled(x).1 > 0 { (y, self.scaled(x)) } else { (x, self.scaled(y)) };
        let index = self.displace(index, shift, &mut offset);
        Mem { index: Some(self.reg(index)), shift, ..Mem::new(Base::Reg(self.reg(base)), offset) }
    }

    pub fn address(&mut self, address: Value) -> Mem {
        let mut offset = 0;
        let base = self.displace(address, 0, &mut offset);
        match self.addends(base) {
            Some((x, y)) if self.is_in_this_loop(base) && !self.facts[base].passed => self.sum(x, y, offset),
            _ => Mem::new(Base::Reg(self.reg(base)), offset),
        }
    }
}
