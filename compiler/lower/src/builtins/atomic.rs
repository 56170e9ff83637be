//! Atomics and fences. The IR's updates are sequentially consistent, which satisfies every order and scope.

use super::extreme;
use crate::body::{Body, Lowered};
use crate::memory::Pointer;
use crate::number::{Number, is_nan, negate, wrap_long};
use smallvec::smallvec;
use weft_ir::{Atomic, Binary, Builder, Compare, Fence, Hint, Type, Value, Values};
use weft_spirv::spirv::{MemorySemantics, Op, Scope};
use weft_spirv::{Id, Inst, Result, unsupported};

impl Pointer {
    fn atomic(self, b: &mut Builder, op: Atomic, ty: Type, operands: &[Value]) -> Value {
        let args: Values = [self.address].iter().chain(operands).copied().collect();
        b.inst(weft_ir::Op::Atomic(op, self.space), ty, &args)
    }
}

impl<'m> Body<'_, 'm> {
    pub fn atomic(&mut self, inst: Inst<'m>) -> Lowered {
        use Atomic::*;
        let Inst { op, args, .. } = inst;
        let atomic = match op {
            Op::MemoryBarrier => {
                self.fence(args[0], true)?;
                return Ok(Some(Values::new()));
            }
            Op::AtomicLoad => Load,
            Op::AtomicStore | Op::AtomicFlagClear if self.is_weaker_than_sequential(args[2]) => Store,
            Op::AtomicStore | Op::AtomicFlagClear | Op::AtomicExchange | Op::AtomicFlagTestAndSet => Exchange,
            Op::AtomicCompareExchange | Op::AtomicCompareExchangeWeak => CompareExchange,
            Op::AtomicIAdd | Op::AtomicISub | Op::AtomicIIncrement | Op::AtomicIDecrement => Update(Binary::Add),
            Op::AtomicSMin => Update(Binary::SMin),
            Op::AtomicUMin => Update(Binary::UMin),
            Op::AtomicSMax => Update(Binary::SMax),
            Op::AtomicUMax => Update(Binary::UMax),
            Op::AtomicAnd => Update(Binary::And),
            Op::AtomicOr => Update(Binary::Or),
            Op::AtomicXor => Update(Binary::Xor),
            Op::AtomicFAddEXT => Update(Binary::FAdd),
            Op::AtomicFMinEXT => Update(Binary::FMin),
            Op::AtomicFMaxEXT => Update(Binary::FMax),
            _ => return Ok(None),
        };
        let pointer = self.pointer(args[0])?;
        let number = match op {
            Op::AtomicFlagClear | Op::AtomicFlagTestAndSet => Number::I32,
            Op::AtomicStore => self.operand(args[3])?.number,
            _ => self.shape(inst)?.0,
        };
        let operands = self.atomic_operands(inst, number)?;
        let b = &mut self.b;
        let old = match (number, atomic) {
            (Number::HALF, Load | Store | Exchange | Update(_)) => half_atomic(b, pointer, atomic, &operands),
            _ if number.bits() < 32 || number.spare() != 0 => {
                return Err(unsupported!("an atomic of {} bits", number.bits()));
            }
            (_, Store) => pointer.atomic(b, atomic, Type::VOID, &operands),
            // These ignore a NaN, which the IR's would store.
            (_, Update(Binary::FMin | Binary::FMax)) => {
                let is_number = is_nan(b, operands[0]);
                let is_number = b.not(is_number);
                b.if_else(is_number, Hint::Cold, |b, updates| match updates {
                    true => smallvec![pointer.atomic(b, atomic, number.ty(), &operands)],
                    false => smallvec![pointer.atomic(b, Load, number.ty(), &[])],
                })[0]
            }
            _ => pointer.atomic(b, atomic, number.ty(), &operands),
        };
        Ok(Some(smallvec![if op == Op::AtomicFlagTestAndSet { b.compare_imm(Compare::Ne, old, 0) } else { old }]))
    }

    fn atomic_operands(&mut self, Inst { op, args, .. }: Inst, number: Number) -> Result<Values> {
        let mut value = |position: usize| self.operand(args[position]).map(|operand| operand.values[0]);
        Ok(match op {
            Op::AtomicLoad => Values::new(),
            Op::AtomicCompareExchange | Op::AtomicCompareExchangeWeak => smallvec![value(5)?, value(4)?],
            Op::AtomicIIncrement | Op::AtomicFlagTestAndSet => smallvec![self.b.int(number.ty(), 1)],
            Op::AtomicIDecrement => smallvec![self.b.int(number.ty(), -1)],
            Op::AtomicFlagClear => smallvec![self.b.int(number.ty(), 0)],
            Op::AtomicISub => {
                let subtrahend = value(3)?;
                smallvec![negate(&mut self.b, subtrahend)]
            }
            _ => smallvec![value(3)?],
        })
    }

    fn is_weaker_than_sequential(&self, semantics: Id) -> bool {
        let sequential = u64::from(MemorySemantics::SEQUENTIALLY_CONSISTENT.bits());
        self.spirv.integer(semantics).is_ok_and(|bits| bits & sequential == 0)
    }

    /// Orders memory at a scope, which unoptimized code computes. A barrier does so within its group without help.
    pub fn fence(&mut self, scope: Id, even_within_group: bool) -> Result<()> {
        let (widest, narrowest) = (Scope::Workgroup as i64, Scope::Invocation as i64);
        let (scope, b) = (self.integer(scope, Number::I32, false)?, &mut self.b);
        let depth = b.binary_imm(Binary::Sub, scope, widest);
        let is_within_group = b.compare_imm(Compare::ULe, depth, narrowest - widest);
        let order = |b: &mut Builder, within_group: bool| {
            if even_within_group || !within_group {
                b.inst(weft_ir::Op::Fence(if within_group { Fence::Group } else { Fence::Device }), Type::VOID, &[]);
            }
            Values::new()
        };
        b.if_else(is_within_group, Hint::None, order);
        Ok(())
    }
}

/// An atomic on a half, done on the aligned word that holds it.
fn half_atomic(b: &mut Builder, pointer: Pointer, atomic: Atomic, operands: &[Value]) -> Value {
    let offset = b.binary_imm(Binary::And, pointer.address, 2);
    let back = negate(b, offset);
    let word = pointer.element(b, back, 1);
    let shift = wrap_long(b, offset);
    let shift = b.binary_imm(Binary::Shl, shift, 3);
    let extract = |b: &mut Builder, bits: Value| {
        let lowered = b.binary(Binary::LShr, bits, shift);
        Number::Int(16).wrap(b, lowered)
    };
    let mut seen = word.atomic(b, Atomic::Load, Type::I32, &[]);
    if let [operand] = *operands {
        seen = b.do_while(&[seen], |b, state| {
            let old = extract(b, state[0]);
            let new = match atomic {
                Atomic::Update(Binary::FAdd) => {
                    Number::HALF.float_op(b, [old, operand], |b, [x, y]| b.binary(Binary::FAdd, x, y))
                }
                Atomic::Update(op) => Number::HALF.float_op(b, [old, operand], |b, [x, y]| extreme(b, op, x, y)),
                _ => operand,
            };
            let change = b.binary(Binary::Xor, old, new);
            let change = b.binary(Binary::Shl, change, shift);
            let desired = b.binary(Binary::Xor, state[0], change);
            let found = word.atomic(b, Atomic::CompareExchange, Type::I32, &[state[0], desired]);
            (b.compare(Compare::Ne, found, state[0]), smallvec![found])
        })[0];
    }
    extract(b, seen)
}
