//! Atomics and fences. An order or a scope that is only known at run time is taken to be the strongest.

use crate::body::{Body, Lowered};
use crate::memory::Pointer;
use crate::number::{Number, from_word, negate, to_word, wrap_long};
use smallvec::smallvec;
use weft_ir::{Atomic, Binary, Builder, Compare, Hint, Order, Ordering, Scope, Type, Value, Values};
use weft_spirv::spirv::{self, MemorySemantics, Op};
use weft_spirv::{Id, Inst, Result, unsupported};

/// The order in the bits of SPIR-V's memory semantics.
pub(crate) fn order_of(bits: u64) -> Order {
    let asked = [
        (MemorySemantics::ACQUIRE, Order::Acquire),
        (MemorySemantics::RELEASE, Order::Release),
        (MemorySemantics::ACQUIRE_RELEASE, Order::AcquireRelease),
        (MemorySemantics::SEQUENTIALLY_CONSISTENT, Order::Sequential),
    ];
    let orders = asked.into_iter().filter(|(flag, _)| bits & u64::from(flag.bits()) != 0);
    orders.fold(Order::Relaxed, |all, (_, order)| all.join(order))
}

pub(crate) fn scope_of(number: u64) -> Scope {
    match spirv::Scope::from_u32(number as u32) {
        Some(spirv::Scope::Invocation) => Scope::WorkItem,
        Some(spirv::Scope::Subgroup) => Scope::SubGroup,
        Some(spirv::Scope::Workgroup) => Scope::WorkGroup,
        Some(spirv::Scope::Device) => Scope::Device,
        _ => Scope::System,
    }
}

impl Pointer {
    fn atomic(self, b: &mut Builder, op: Atomic, ordering: Ordering, ty: Type, operands: &[Value]) -> Value {
        let args: Values = [self.address].iter().chain(operands).copied().collect();
        b.inst(weft_ir::Op::Atomic(op, self.space, ordering), ty, &args)
    }
}

impl<'m> Body<'_, 'm> {
    pub fn atomic(&mut self, inst: Inst<'m>) -> Lowered {
        use Atomic::*;
        let Inst { op, args, .. } = inst;
        let atomic = match op {
            Op::MemoryBarrier => {
                self.fence(args[0], args[1], true)?;
                return Ok(Some(Values::new()));
            }
            Op::AtomicLoad => Load,
            Op::AtomicStore | Op::AtomicFlagClear => Store,
            Op::AtomicExchange | Op::AtomicFlagTestAndSet => Exchange,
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
        let mut ordering = Ordering::new(self.order(args[2]), self.scope(args[1]).unwrap_or(Scope::System));
        if atomic == CompareExchange {
            ordering.order = ordering.order.join(self.order(args[3]));
        }
        self.note_atomic(args[1], [args[2], args[if atomic == CompareExchange { 3 } else { 2 }]])?;
        let b = &mut self.b;
        let old = match (number, atomic) {
            (Number::HALF, Load | Store | Exchange | Update(_)) => half_atomic(b, pointer, atomic, ordering, &operands),
            _ if number.bits() < 32 || number.spare() != 0 => {
                return Err(unsupported!("an atomic of {} bits", number.bits()));
            }
            (_, Store) => pointer.atomic(b, atomic, ordering, Type::VOID, &operands),
            _ => pointer.atomic(b, atomic, ordering, number.ty(), &operands),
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

    fn order(&self, semantics: Id) -> Order {
        self.spirv.integer(semantics).map_or(Order::Sequential, order_of)
    }

    /// Gives nothing if the scope is computed.
    fn scope(&self, scope: Id) -> Option<Scope> {
        self.spirv.integer(scope).ok().map(scope_of)
    }

    /// OpenCL 1.x has no wider fence than the work-group's `mem_fence`, and programs put it between their data in global memory
    /// and a flag that other groups read. On a GPU that takes a fence for the device. SYCL's fences, which name the memory of
    /// sub-groups too, say what they mean.
    fn may_be_for_other_groups(&self, semantics: Id) -> bool {
        use spirv::MemorySemantics as Named;
        let named = Named::from_bits_retain(self.spirv.integer(semantics).unwrap_or_default() as u32);
        self.program.options.for_gpu
            && named.contains(Named::CROSS_WORKGROUP_MEMORY)
            && !named.contains(Named::SUBGROUP_MEMORY)
    }

    /// Orders memory at a scope. A barrier does so within its group without help.
    pub fn fence(&mut self, scope: Id, semantics: Id, even_within_group: bool) -> Result<()> {
        let order = self.order(semantics);
        let emit = |b: &mut Builder, scope: Scope| {
            let ordering = Ordering::new(order, scope);
            if even_within_group || ordering.leaves_group() {
                b.inst(weft_ir::Op::Fence(ordering), Type::VOID, &[]);
            }
            Values::new()
        };
        if let Some(scope) = self.scope(scope) {
            let is_widened = even_within_group && scope == Scope::WorkGroup && self.may_be_for_other_groups(semantics);
            emit(&mut self.b, if is_widened { Scope::Device } else { scope });
            return Ok(());
        }
        // Unoptimized code computes the scope of every barrier. This test folds once the code is inlined.
        let (widest, narrowest) = (spirv::Scope::Workgroup as i64, spirv::Scope::Invocation as i64);
        let (scope, b) = (self.integer(scope, Number::I32, false)?, &mut self.b);
        let depth = b.binary_imm(Binary::Sub, scope, widest);
        let is_within_group = b.compare_imm(Compare::ULe, depth, narrowest - widest);
        b.if_else(is_within_group, Hint::None, |b, within| {
            emit(b, if within { Scope::WorkGroup } else { Scope::System })
        });
        Ok(())
    }
}

/// An atomic on a half, done on the aligned word that holds it.
fn half_atomic(b: &mut Builder, pointer: Pointer, atomic: Atomic, ordering: Ordering, operands: &[Value]) -> Value {
    let offset = b.binary_imm(Binary::And, pointer.address, 2);
    let back = negate(b, offset);
    let word = pointer.element(b, back, 1);
    let shift = wrap_long(b, offset);
    let shift = b.binary_imm(Binary::Shl, shift, 3);
    let extract = |b: &mut Builder, bits: Value| {
        let lowered = b.binary(Binary::LShr, bits, shift);
        from_word(b, Number::HALF, lowered)
    };
    let mut seen = word.atomic(b, Atomic::Load, ordering, Type::I32, &[]);
    if let [operand] = *operands {
        seen = b.do_while(&[seen], |b, state| {
            let old = extract(b, state[0]);
            let new = match atomic {
                Atomic::Update(op) => b.binary(op, old, operand),
                _ => operand,
            };
            let [old, new] = [old, new].map(|half| to_word(b, Number::HALF, half));
            let change = b.binary(Binary::Xor, old, new);
            let change = b.binary(Binary::Shl, change, shift);
            let desired = b.binary(Binary::Xor, state[0], change);
            let found = word.atomic(b, Atomic::CompareExchange, ordering, Type::I32, &[state[0], desired]);
            (b.compare(Compare::Ne, found, state[0]), smallvec![found])
        })[0];
    }
    extract(b, seen)
}
