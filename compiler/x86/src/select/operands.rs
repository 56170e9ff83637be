//! Turns values into operands: registers, immediates, and loads that are folded into their users.

use super::Selector;
use crate::inst::{Format, Inst, Operand, Reg};
use crate::machine::Regs;
use crate::opcodes::Opcode;
use weft_ir::analysis::largest;
use weft_ir::{Binary, Convert, Half, Op, Type, Value, Width};

impl Selector<'_> {
    /// Looks through the bitcasts of a vector, which need no instruction.
    pub fn without_bitcasts(&self, mut value: Value) -> Value {
        while self.func[value].op == Op::Convert(Convert::Bitcast) && self.func.ty(value).is_vector() {
            value = self.func[value].args[0];
        }
        value
    }

    /// If `value` needs no instruction, the operand whose register already holds it.
    fn same_register(&self, value: Value) -> Option<Value> {
        let func = self.func;
        let (ty, &source) = (func.ty(value), func[value].args.first()?);
        let is_same = match func[value].op {
            Op::Convert(Convert::Bitcast) => self.class(ty) == self.class(func.ty(source)),
            Op::Convert(Convert::Wrap) | Op::Reinterpret => true,
            Op::Convert(Convert::ZExt) => self.clears_upper_half(source),
            Op::Convert(Convert::SExt) => self.clears_upper_half(source) && largest(func, source) >> 31 == 0,
            Op::Extract(0) => ty.is_float(),
            Op::Widen(_, Half::Low) => ty.is_bool() && self.target.avx512,
            Op::Select if ty == Type::I32 => {
                (func.as_const(func[value].args[1]), func.as_const(func[value].args[2])) == (Some(1), Some(0))
            }
            _ => false,
        };
        is_same.then_some(source)
    }

    /// Whether this `i32` comes from a 32-bit instruction, which zeroes the upper half of its register.
    fn clears_upper_half(&self, value: Value) -> bool {
        matches!(self.func[value].op, Op::Binary(_) | Op::Unary(_) | Op::Load(_) | Op::Extract(_))
    }

    /// The value whose register `value` shares.
    fn register_owner(&self, mut value: Value) -> Value {
        while let Some(source) = self.same_register(value) {
            value = source;
        }
        value
    }

    /// Asks for a value in a register, which makes its definition be emitted.
    pub fn reg(&mut self, value: Value) -> Reg {
        let value = self.register_owner(value);
        if let Some(reg) = self.info[value].reg {
            return reg;
        }
        let reg = match self.func[value].op.is_constant() {
            true => self.constant(value),
            false => self.fresh(self.class(self.func.ty(value))),
        };
        self.info[value].reg = Some(reg);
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

    /// Whether it is defined in the current block.
    pub fn is_in_this_block(&self, value: Value) -> bool {
        self.info[value].block == self.block.into()
    }

    /// Whether it has one use, in its own block, so that folding it into that use saves an instruction.
    pub fn is_foldable(&self, value: Value) -> bool {
        self.is_in_this_block(value) && self.info[value].uses == 1
    }

    /// The operands of `value`, if it is this operation and can be folded.
    pub fn foldable_binary(&self, value: Value, op: Binary) -> Option<(Value, Value)> {
        let value = self.without_bitcasts(value);
        let inst = &self.func[value];
        (inst.op == Op::Binary(op) && self.is_foldable(value)).then(|| (inst.args[0], inst.args[1]))
    }

    /// The `x` of a `value` in this block that is `not x`.
    pub fn complement(&self, value: Value) -> Option<Value> {
        let value = self.without_bitcasts(value);
        let inst = &self.func[value];
        let is_not = inst.op == Op::Binary(Binary::Xor) && self.func.as_const(inst.args[1]) == Some(inst.ty.ones());
        (is_not && self.is_in_this_block(value)).then(|| inst.args[0])
    }

    pub fn is_in_this_loop(&self, value: Value) -> bool {
        let innermost = |block| self.loops.innermost(block);
        self.info[value].block.expand().is_some_and(|block| innermost(block) == innermost(self.block))
    }

    /// If `value` is a full-width load that could as well happen here, its address.
    pub fn movable_load(&self, value: Value) -> Option<Value> {
        self.movable_load_of(value, Width::Full)
    }

    pub fn movable_load_of(&self, value: Value, width: Width) -> Option<Value> {
        let Op::Load(access) = self.func[value].op else { return None };
        let unchanged =
            self.info[value].epoch == self.epoch || (access.space.is_read_only() && self.is_in_this_block(value));
        (unchanged && access.width == width && !access.volatile).then(|| self.func[value].args[0])
    }

    /// The same, for a load that has no other use.
    pub fn foldable_load(&self, value: Value) -> Option<Value> {
        let value = self.without_bitcasts(value);
        self.movable_load(value).filter(|_| self.info[value].uses == 1)
    }

    /// The address of the scalar that a `Splat` loads, if an instruction can do both.
    fn foldable_broadcast(&self, value: Value) -> Option<Value> {
        let value = self.without_bitcasts(value);
        let fits = self.target.avx512 && self.func[value].op == Op::Splat && self.is_foldable(value);
        if fits { self.movable_load(self.func[value].args[0]) } else { None }
    }

    /// Whether it can be a memory operand with no load of its own.
    pub fn is_in_memory(&self, value: Value) -> bool {
        self.func[value].op.is_constant() || self.foldable_load(value).or(self.foldable_broadcast(value)).is_some()
    }

    /// A register, or a folded load of all of the value.
    pub fn reg_or_memory(&mut self, value: Value) -> Operand {
        match self.foldable_load(value) {
            Some(address) => self.address(address).into(),
            None => self.reg(value).into(),
        }
    }

    /// The same, or a folded load of one lane that is broadcast. The instruction's lanes must have the value's size.
    pub fn reg_memory_or_broadcast(&mut self, value: Value) -> Operand {
        match self.foldable_broadcast(value) {
            Some(address) => self.address(address).broadcast().into(),
            None => self.reg_or_memory(value),
        }
    }

    /// Whether `x` is a better second operand than `y`, that being the one which can be in memory. Constants come
    /// first, then loads that can be folded, then a loop's invariants, which are the first values to be spilled.
    pub fn prefers_memory(&self, x: Value, y: Value) -> bool {
        let rank = |value: Value| match self.func[value].op {
            Op::Const(_) | Op::Lanes(_) => 3,
            _ if self.is_in_memory(value) => 2,
            _ => u8::from(!self.is_in_this_loop(self.without_bitcasts(value))),
        };
        rank(x) > rank(y)
    }

    /// `opcode` on `x` and `y`, in whichever order is better.
    pub fn commuted(&mut self, opcode: Opcode, format: Format, x: Value, y: Value) -> Inst {
        let (x, y) = if self.prefers_memory(x, y) { (y, x) } else { (x, y) };
        self.ordered(opcode, format, x, y)
    }

    pub fn ordered(&mut self, opcode: Opcode, format: Format, x: Value, y: Value) -> Inst {
        opcode.binary(format, self.reg(x), self.reg_memory_or_broadcast(y))
    }
}
