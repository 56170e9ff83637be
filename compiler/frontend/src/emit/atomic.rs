//! Atomics, barriers and fences. An order, scope or set of flags may be computed at run time.

use super::Emitter;
use super::place::Address;
use crate::AddressSpace;
use crate::builtins::SEQUENTIALLY_CONSISTENT;
use crate::constant::Bits;
use crate::diagnostics::Result;
use crate::tree::{Comparison, Expr};
use crate::types::{Scalar, Type};
use spirv::{Capability, MemorySemantics as Semantics, Op, Scope, Word};
use weft_spirv::Id;

type Arguments<'r, 'a> = &'r [&'a Expr<'a>];

/// By `memory_order`. The second, `consume`, is C's alone.
const ORDERS: [Word; 6] = [
    Semantics::RELAXED.bits(),
    Semantics::ACQUIRE.bits(),
    Semantics::ACQUIRE.bits(),
    Semantics::RELEASE.bits(),
    Semantics::ACQUIRE_RELEASE.bits(),
    Semantics::SEQUENTIALLY_CONSISTENT.bits(),
];

/// By `memory_scope`.
const SCOPES: [Word; 5] = [
    Scope::Invocation as Word,
    Scope::Workgroup as Word,
    Scope::Device as Word,
    Scope::CrossDevice as Word,
    Scope::Subgroup as Word,
];

const LOCAL: Word = Semantics::WORKGROUP_MEMORY.bits();
const GLOBAL: Word = Semantics::CROSS_WORKGROUP_MEMORY.bits();
const IMAGE: Word = Semantics::IMAGE_MEMORY.bits();

/// By `cl_mem_fence_flags`.
const FENCES: [Word; 8] =
    [0, LOCAL, GLOBAL, LOCAL | GLOBAL, IMAGE, IMAGE | LOCAL, IMAGE | GLOBAL, IMAGE | LOCAL | GLOBAL];

/// An operand that is a constant if it can be, as drivers prefer.
#[derive(Clone, Copy)]
enum Operand {
    Known(Word),
    Computed(Id),
}

/// The memory that an atomic operation on an object behind `pointer` orders.
fn memory_of(pointer: &Expr) -> Operand {
    Operand::Known(match pointer.ty.pointee().map(|pointee| pointee.qualifiers.space()) {
        Some(AddressSpace::Local) => LOCAL,
        Some(AddressSpace::Global) => GLOBAL,
        _ => LOCAL | GLOBAL,
    })
}

impl<'a> Emitter<'a, '_> {
    fn operand(&mut self, operand: Operand) -> Id {
        match operand {
            Operand::Known(value) => self.word(value),
            Operand::Computed(id) => id,
        }
    }

    /// The entry of `table` that `index` selects, or `default` if there is no index.
    fn translate(&mut self, table: &[Word], index: Option<&&Expr<'a>>, default: Word) -> Result<Operand> {
        let Some(index) = index else { return Ok(Operand::Known(default)) };
        if let Some(index) = index.constant() {
            return Ok(Operand::Known(table.get(index as usize).copied().unwrap_or(default)));
        }
        let (index, mut value) = (self.value(index)?, self.word(default));
        for (number, &entry) in (0..).zip(table) {
            let (number, entry) = (self.word(number), self.word(entry));
            let is_chosen = self.compare(Comparison::Equal, Type::UINT, index, number);
            value = self.instruction(Op::Select, Type::UINT, &[is_chosen, entry, value]);
        }
        Ok(Operand::Computed(value))
    }

    fn scope(&mut self, scope: Option<&&Expr<'a>>, default: Scope) -> Result<Id> {
        self.translate(&SCOPES, scope, default as Word).map(|scope| self.operand(scope))
    }

    fn semantics(&mut self, order: Option<&&Expr<'a>>, default: Bits, memory: Operand) -> Result<Id> {
        Ok(match (self.translate(&ORDERS, order, ORDERS[default as usize])?, memory) {
            (Operand::Known(order), Operand::Known(memory)) => self.word(order | memory),
            (order, memory) => {
                let operands = [self.operand(order), self.operand(memory)];
                self.instruction(Op::BitwiseOr, Type::UINT, &operands)
            }
        })
    }

    pub(super) fn barrier(&mut self, group: Scope, arguments: Arguments<'_, 'a>) -> Result<Id> {
        let memory = self.translate(&FENCES, arguments.first(), LOCAL | GLOBAL)?;
        let scope = self.scope(arguments.get(1), group)?;
        let operands = [self.word(group as Word), scope, self.semantics(None, SEQUENTIALLY_CONSISTENT, memory)?];
        Ok(self.result(Op::ControlBarrier, Type::Void, &operands))
    }

    pub(super) fn fence(&mut self, order: Option<Bits>, arguments: Arguments<'_, 'a>) -> Result<Id> {
        let memory = self.translate(&FENCES, arguments.first(), LOCAL | GLOBAL)?;
        let semantics = self.semantics(arguments.get(1), order.unwrap_or(SEQUENTIALLY_CONSISTENT), memory)?;
        let scope = self.scope(arguments.get(2), Scope::Workgroup)?;
        Ok(self.result(Op::MemoryBarrier, Type::Void, &[scope, semantics]))
    }

    pub(super) fn fence_flags_of(&mut self, pointer: &Expr<'a>) -> Result<Id> {
        let operands = [self.apply(Op::GenericPtrMemSemantics, Type::UINT, &[pointer])?, self.word(LOCAL.ilog2())];
        Ok(self.instruction(Op::ShiftRightLogical, Type::UINT, &operands))
    }

    fn require_atomics(&mut self, op: Op, scalar: Scalar) {
        use Capability::*;
        let by_size =
            |[half, single, double]: [Capability; 3]| [half, single, double][scalar.size().ilog2() as usize - 1];
        match op {
            Op::AtomicFAddEXT => {
                self.module.require(by_size([AtomicFloat16AddEXT, AtomicFloat32AddEXT, AtomicFloat64AddEXT]))
            }
            Op::AtomicFMinEXT | Op::AtomicFMaxEXT => {
                self.module.require(by_size([AtomicFloat16MinMaxEXT, AtomicFloat32MinMaxEXT, AtomicFloat64MinMaxEXT]));
            }
            _ if scalar.size() == 8 => self.module.require(Int64Atomics),
            _ => {}
        }
    }

    pub(super) fn legacy_atomic(&mut self, op: Op, arguments: Arguments<'_, 'a>, ty: Type<'a>) -> Result<Id> {
        self.require_atomics(op, ty.element());
        let (scope, relaxed) = (self.word(Scope::Device as Word), self.word(Semantics::RELAXED.bits()));
        let operands: &[Id] = match self.values(arguments)?[..] {
            [pointer, expected, new] => &[pointer, scope, relaxed, relaxed, new, expected],
            [pointer, value] => &[pointer, scope, relaxed, value],
            ref only => &[only[0], scope, relaxed],
        };
        Ok(self.instruction(op, ty, operands))
    }

    /// An atomic of C11 that has `count` operands between its object and its order.
    pub(super) fn atomic(
        &mut self,
        mut op: Op,
        scalar: Scalar,
        count: usize,
        arguments: Arguments<'_, 'a>,
        ty: Type<'a>,
    ) -> Result<Id> {
        let (leading, options) = arguments.split_at(1 + count);
        let mut operands = self.values(leading)?;
        if op == Op::AtomicISub && scalar.is_float() {
            (op, operands[1]) = (Op::AtomicFAddEXT, self.instruction(Op::FNegate, ty, &[operands[1]]));
        }
        self.require_atomics(op, scalar);
        let semantics = self.semantics(options.first(), SEQUENTIALLY_CONSISTENT, memory_of(leading[0]))?;
        operands.insert_from_slice(1, &[self.scope(options.get(1), Scope::Device)?, semantics]);
        if op != Op::AtomicFlagTestAndSet {
            return Ok(self.result(op, ty, &operands));
        }
        let truth = self.truth_type(1);
        let was_set = self.raw(op, truth, &operands);
        Ok(self.integer_of_truth(was_set, ty))
    }

    /// SPIR-V compares and exchanges integers only, so a floating-point object is treated as one.
    pub(super) fn compare_exchange(&mut self, scalar: Scalar, arguments: Arguments<'_, 'a>) -> Result<Id> {
        self.require_atomics(Op::AtomicCompareExchange, scalar);
        let (ids, bits) = (self.values(&arguments[..3])?, Type::of(Scalar::integer(scalar.size(), false)));
        let [object, expected] = [0, 1].map(|index| {
            let pointee = arguments[index].ty.pointee().map_or(bits.unqualified(), |&pointee| pointee);
            self.retyped(Address::new(ids[index], pointee), bits)
        });
        let memory = memory_of(arguments[0]);
        let success = self.semantics(arguments.get(3), SEQUENTIALLY_CONSISTENT, memory)?;
        let failure = self.semantics(arguments.get(4), SEQUENTIALLY_CONSISTENT, memory)?;
        let scope = self.scope(arguments.get(5), Scope::Device)?;
        let (new, wanted) = (self.reinterpret(ids[2], Type::of(scalar), bits), self.load(expected));
        let found =
            self.instruction(Op::AtomicCompareExchange, bits, &[object.pointer, scope, success, failure, new, wanted]);
        let (is_equal, failed, end) =
            (self.compare(Comparison::Equal, bits, found, wanted), self.module.id(), self.module.id());
        self.fork(is_equal, end, failed);
        self.begin(failed);
        self.store(expected, found);
        self.begin(end);
        Ok(self.integer_of_truth(is_equal, Type::BOOL))
    }
}
