//! Loads, stores, atomics and calls.

use super::integer::alu;
use super::{Selector, passes_in_registers};
use crate::inst::{Base, Class, Inst, Length, Mem, Reg, Shape, Special};
use crate::opcodes::*;
use weft_ir::{Atomic, Binary, Op, Space, Type, Value, Width};

impl Selector<'_> {
    pub fn access(&mut self, value: Value) -> Option<Inst> {
        let inst = &self.func[value];
        let (ty, avx512) = (inst.ty, self.target.avx512);
        Some(match (inst.op, &inst.args[..]) {
            (Op::Load(access), &[address]) => self.load(ty, access.width, address),
            (Op::Store(access), &[address, value]) if access.streaming => {
                Inst { opcode: VMOVNT, ..self.store(access.width, address, value) }
            }
            (Op::Store(access), &[address, value]) => self.store(access.width, address, value),
            (Op::MaskedLoad(access), &[address, mask]) if avx512 => {
                self.load(ty, access.width, address).zero_masked(self.reg(mask))
            }
            (Op::MaskedLoad(_), &[address, mask]) => {
                VMASKLOAD.unary(self.shape(ty), self.address(address)).masked(self.reg(mask))
            }
            (Op::MaskedStore(access), &[address, mask, value]) => {
                let store = self.store(access.width, address, value).masked(self.reg(mask));
                if avx512 { store } else { Inst { opcode: VMASKSTORE, ..store } }
            }
            (Op::Gather(_, scale), &[base, mask, ref indices @ ..]) => self.gather(ty, scale, base, mask, indices),
            (Op::Scatter(_, scale), &[base, mask, value, ref indices @ ..]) => {
                self.scatter(value, scale, base, mask, indices)
            }
            (Op::Atomic(op, space, _), &[address, ref operands @ ..]) => {
                self.atomic(op, space, ty, address, operands)?
            }
            // A locked instruction orders ordinary accesses as `mfence` does, and sooner.
            (Op::Fence(_), _) => {
                let idle = Alu::Or.with_immediate().unary(Shape::NARROW, Mem::new(Base::Stack, -64)).immediate(0);
                Inst { locked: true, ..idle }
            }
            (Op::Zeros, _) => LEA.unary(Shape::WIDE, self.pool.add(8, [0])),
            (Op::Prefetch, &[address]) => PREFETCH.unary(Shape::NARROW, self.address(address)),
            (Op::Call(callee), args) => {
                let number = self.functions.number(callee) as i32;
                self.call(CALL.nullary(Shape::NARROW).immediate(number), args, ty)?
            }
            (Op::CallHost, &[address, ref args @ ..]) => {
                let call = CALL.unary(Shape::NARROW, self.whole(address));
                self.call(call, args, ty)?
            }
            _ => return None,
        })
    }

    fn call(&mut self, call: Inst, args: &[Value], result: Type) -> Option<Inst> {
        passes_in_registers(self.func, args, result).then(|| {
            let args = self.regs(args);
            self.machine.arguments.push(args);
            call.special(Special::Call(self.machine.arguments.len() as u32 - 1))
        })
    }

    fn load(&mut self, ty: Type, width: Width, address: Value) -> Inst {
        let forms = if self.class(ty) == Class::General {
            [MOV, MOVZX_BYTE, MOVZX_SHORT]
        } else {
            [VLOAD, VPMOVZXBD, VPMOVZXWD]
        };
        forms[width as usize].unary(self.shape(ty), self.address(address))
    }

    fn store(&mut self, width: Width, address: Value, value: Value) -> Inst {
        let ty = self.func.ty(value);
        let (shape, place) = (self.shape(ty), self.address(address));
        if self.class(ty) == Class::General {
            return match (width, self.immediate(value), self.update(address, value)) {
                (Width::Full, Some(immediate), _) => MOV_IMMEDIATE.unary(shape, place).immediate(immediate),
                (Width::Full, _, Some((alu, y))) => match self.immediate(y) {
                    Some(immediate) => alu.with_immediate().unary(shape, place).immediate(immediate),
                    None => alu.to_memory().binary(shape, self.reg(y), place),
                },
                _ => [MOV_STORE, MOV_STORE_BYTE, MOV_STORE_SHORT][width as usize].binary(shape, self.reg(value), place),
            };
        }
        match width {
            _ if self.target.avx512 => [VSTORE, VPMOVDB, VPMOVDW][width as usize].binary(shape, self.reg(value), place),
            Width::Full => VSTORE.binary(shape, self.reg(value), place),
            Width::Byte => VSTORE.binary(Shape::WIDE, self.pack(value, width), place),
            Width::Short => VSTORE.binary(shape.of(Length::X), self.pack(value, width), place),
        }
    }

    /// The operation and its other operand, if `value` is computed from what is at `address`.
    fn update(&self, address: Value, value: Value) -> Option<(Alu, Value)> {
        let Op::Binary(op) = self.func[value].op else { return None };
        let (x, y) = self.inner_binary(value, op)?;
        let (x, y) = if op.is_commutative() && self.inner_load(y) == Some(address) { (y, x) } else { (x, y) };
        (self.inner_load(x) == Some(address)).then_some((alu(op)?, y))
    }

    fn atomic(&mut self, op: Atomic, space: Space, ty: Type, address: Value, operands: &[Value]) -> Option<Inst> {
        let shape = Shape::scalar(ty);
        let inst = match (op, operands) {
            (Atomic::Load, _) => return Some(self.load(ty, Width::Full, address)),
            (Atomic::Store, &[value]) => return Some(self.store(Width::Full, address, value)),
            (Atomic::Exchange, &[value]) => {
                return Some(XCHG.unary(shape, self.address(address)).tied(self.reg(value)));
            }
            (Atomic::CompareExchange, &[expected, desired]) => {
                let exchange = CMPXCHG.binary(shape, self.reg(desired), self.address(address));
                exchange.tied(self.reg(expected)).special(Special::Accumulator)
            }
            (Atomic::Update(Binary::Add), &[y]) => XADD.unary(shape, self.address(address)).tied(self.reg(y)),
            (Atomic::Update(Binary::Sub), &[y]) => {
                let negated = NEG.nullary(shape).tied(self.reg(y));
                XADD.unary(shape, self.address(address)).tied(self.general(negated))
            }
            _ => return None,
        };
        // A work-group runs on one thread.
        Some(Inst { locked: !matches!(space, Space::Private | Space::Local), ..inst })
    }

    /// A gather or scatter without its data, for each register of indices.
    fn indexed(
        &mut self,
        opcodes: [Opcode; 2],
        shape: Shape,
        scale: u8,
        [base, mask]: [Value; 2],
        indices: &[Value],
    ) -> (Inst, Option<Inst>) {
        let mut offset = 0;
        let base = self.displace(base, 0, &mut offset);
        let (base, mask) = (Base::Reg(self.reg(base)), self.reg(mask));
        let opcode = opcodes[usize::from(self.func.ty(indices[0]).lane_bits() == 64)];
        let part = |this: &mut Self, indices: Value, mask: Reg| {
            let place =
                Mem { index: Some(this.reg(indices)), shift: scale.trailing_zeros() as u8, ..Mem::new(base, offset) };
            let scratch = Some(this.fresh(mask.class()));
            Inst { scratch, ..opcode.unary(shape, place).masked(mask).special(Special::Indexed) }
        };
        let low = part(self, indices[0], mask);
        let high = indices.get(1).map(|&indices| {
            let upper = self.upper_mask(mask);
            let upper = self.temporary(mask.class(), upper);
            part(self, indices, upper)
        });
        (low, high)
    }

    fn gather(&mut self, ty: Type, scale: u8, base: Value, mask: Value, indices: &[Value]) -> Inst {
        let (low, high) = self.indexed([VGATHER_BY_I32, VGATHER_BY_I64], self.shape(ty), scale, [base, mask], indices);
        high.map_or(low, |high| {
            let (low, high) = (self.vector(low), self.vector(high));
            self.join(low, high)
        })
    }

    fn scatter(&mut self, value: Value, scale: u8, base: Value, mask: Value, indices: &[Value]) -> Inst {
        let (shape, data) = (self.shape(self.func.ty(value)), self.reg(value));
        let (low, high) = self.indexed([VSCATTER_BY_I32, VSCATTER_BY_I64], shape, scale, [base, mask], indices);
        let low = Inst { first: Some(data), ..low };
        high.map_or(low, |high| {
            self.emit(low);
            Inst { first: Some(self.vector(self.upper_half(data))), ..high }
        })
    }
}
