//! Calls of built-in functions, but for atomics and images.

use super::Emitter;
use super::expression::{Operands, conversion_op};
use super::types::storage_class;
use crate::builtins::{Action, Instruction};
use crate::diagnostics::{Result, fail};
use crate::tree::{Comparison, Expr};
use crate::types::{Scalar, Type};
use spirv::{BuiltIn, Capability, Decoration, FPRoundingMode, GroupOperation, Op, Scope, StorageClass, Word};
use weft_spirv::{Id, Section};

type Arguments<'r, 'a> = &'r [&'a Expr<'a>];

impl<'a> Emitter<'a, '_> {
    pub(super) fn builtin(
        &mut self,
        action: &Action,
        scalar: Scalar,
        arguments: Arguments<'_, 'a>,
        call: &Expr<'a>,
    ) -> Result<Id> {
        let ty = call.ty;
        match *action {
            Action::Identity => self.value(arguments[0]),
            Action::Constant(bits) => Ok(self.constant(ty, bits)),
            Action::Convert { saturates, rounding } => self.rounded(arguments[0], ty, saturates, rounding),
            Action::Extended(ops, literal) => {
                let mut operands = self.values(arguments)?;
                operands.extend(literal);
                self.clamp_vector_offset(scalar.choose(ops), &mut operands);
                Ok(self.extended(scalar.choose(ops), ty, &operands))
            }
            Action::Instruction(instruction) => self.core_instruction(instruction, scalar, arguments, ty),
            Action::SignBits(op) => {
                let (signs, truth) = (self.sign_bits(arguments[0])?, self.truth_type(1));
                let truth = if arguments[0].ty.is_vector() { self.raw(op, truth, &[signs]) } else { signs };
                Ok(self.integer_of_truth(truth, ty))
            }
            Action::Dot if scalar.is_float() => {
                self.apply(if arguments[0].ty.is_vector() { Op::Dot } else { Op::FMul }, ty, arguments)
            }
            Action::Dot => self.integer_dot([0, 1].map(|at| arguments[at].ty.element().is_signed()), arguments, ty),
            Action::PackedDot { is_signed } => self.integer_dot(is_signed, arguments, ty),
            Action::CountBits(op) => {
                let value = self.value(arguments[0])?;
                let count = self.extended(op, arguments[0].ty, &[value]);
                Ok(self.convert(count, arguments[0].ty, ty))
            }
            Action::ByteSwap => {
                let (value, bytes) = (self.value(arguments[0])?, Type::Arithmetic(Scalar::UChar, ty.size() as u8));
                let value = self.reinterpret(value, ty, bytes);
                let value = self.swizzle(value, bytes, &[7, 6, 5, 4, 3, 2, 1, 0][8 - ty.size() as usize..]);
                Ok(self.reinterpret(value, bytes, ty))
            }
            Action::CopyBytes if arguments[2].constant() == Some(0) => Ok(0),
            Action::CopyBytes => self.values(arguments).map(|ids| self.result(Op::CopyMemorySized, ty, &ids)),
            Action::Unreachable => {
                self.terminate(Op::Unreachable, &[], &[]);
                Ok(0)
            }
            Action::DebugTrap => {
                self.debug_trap();
                Ok(0)
            }
            Action::WorkItem(which, default) => self.work_item(which, default, arguments.first().copied(), ty),
            Action::AsyncCopy => self.async_copy(arguments),
            Action::AsyncCopyLines => self.async_copy_lines(arguments),
            Action::Pipe(op, scope) => self.pipe(op, scope, arguments, ty),
            Action::WorkGroupBroadcast => {
                self.module.require(Capability::Groups);
                let (scope, ids) = (self.word(Scope::Workgroup as Word), self.values(arguments)?);
                let local_id = match ids[1..] {
                    [only] => only,
                    ref several => self.instruction(
                        Op::CompositeConstruct,
                        Type::Arithmetic(Scalar::ULong, several.len() as u8),
                        several,
                    ),
                };
                Ok(self.instruction(Op::GroupBroadcast, ty, &[scope, ids[0], local_id]))
            }
            Action::CastFromGeneric => {
                let class = ty.pointee().map_or(StorageClass::Generic, |to| storage_class(to.qualifiers.space()));
                self.value(arguments[0])
                    .map(|id| self.instruction(Op::GenericCastToPtrExplicit, ty, &[id, class as Word]))
            }
            Action::Barrier(scope) => self.barrier(scope, arguments),
            Action::Fence(order) => self.fence(order, arguments),
            Action::FenceFlagsOf => self.fence_flags_of(arguments[0]),
            Action::LegacyAtomic(ops) => self.legacy_atomic(scalar.choose(ops), arguments, ty),
            Action::Atomic(ops, operands) => self.atomic(scalar.choose(ops), scalar, operands, arguments, ty),
            Action::AtomicInit => self.values(arguments).map(|ids| self.result(Op::Store, ty, &ids)),
            Action::CompareExchange => self.compare_exchange(scalar, arguments),
            Action::ReadImage => self.read_image(arguments, ty),
            Action::WriteImage => self.values(arguments).map(|ids| self.result(Op::ImageWrite, ty, &ids)),
            Action::ImageQuery(query) => self.query_image(query, arguments[0], ty),
            Action::BlockRead | Action::BlockWrite => {
                let (capability, read, write) = match arguments[0].ty {
                    Type::Image(..) => (
                        Capability::SubgroupImageBlockIOINTEL,
                        Op::SubgroupImageBlockReadINTEL,
                        Op::SubgroupImageBlockWriteINTEL,
                    ),
                    _ => (
                        Capability::SubgroupBufferBlockIOINTEL,
                        Op::SubgroupBlockReadINTEL,
                        Op::SubgroupBlockWriteINTEL,
                    ),
                };
                self.module.require(capability);
                self.values(arguments).map(|ids| self.result(if ty == Type::Void { write } else { read }, ty, &ids))
            }
        }
    }

    /// An instruction that has a result unless `ty` is `void`.
    pub(super) fn result(&mut self, op: Op, ty: Type<'a>, operands: &[Word]) -> Id {
        if ty != Type::Void {
            return self.instruction(op, ty, operands);
        }
        self.effect(op, operands);
        0
    }

    fn core_instruction(
        &mut self,
        form: Instruction,
        scalar: Scalar,
        arguments: Arguments<'_, 'a>,
        ty: Type<'a>,
    ) -> Result<Id> {
        let op = scalar.choose(form.ops);
        let has_cluster = form.operation == Some(GroupOperation::ClusteredReduce)
            || (op == Op::GroupNonUniformRotateKHR && arguments.len() == 3);
        if let [.., size] = arguments
            && has_cluster
            && !size.constant().is_some_and(u64::is_power_of_two)
        {
            fail!(size.pos, "a cluster's size must be a constant power of two");
        }
        form.capability.into_iter().for_each(|capability| self.module.require(capability));
        let mut operands: Operands = form.scope.map(|scope| self.word(scope as Word)).into_iter().collect();
        operands.extend(form.operation.map(|operation| operation as Word));
        for (index, argument) in arguments.iter().enumerate() {
            operands.push(if form.takes_truth && index == 0 { self.truth(argument)? } else { self.value(argument)? });
        }
        if !form.gives_truth {
            return Ok(self.result(op, ty, &operands));
        }
        let truth = self.truth_type(ty.lanes());
        let truth = self.raw(op, truth, &operands);
        Ok(self.integer_of_truth(truth, ty))
    }

    /// `convert_` with saturation or a rounding mode.
    fn rounded(
        &mut self,
        operand: &Expr<'a>,
        ty: Type<'a>,
        saturates: bool,
        mode: Option<FPRoundingMode>,
    ) -> Result<Id> {
        let (value, from, to) = (self.value(operand)?, operand.ty.element(), ty.element());
        if saturates && !from.is_float() && from.is_signed() != to.is_signed() {
            return Ok(self.instruction(
                if from.is_signed() { Op::SatConvertSToU } else { Op::SatConvertUToS },
                ty,
                &[value],
            ));
        }
        let Some(op) = conversion_op(from, to) else { return Ok(value) };
        let converted = self.instruction(op, ty, &[value]);
        if saturates {
            self.module.decorate(converted, Decoration::SaturatedConversion, &[]);
        }
        if let Some(mode) = mode.filter(|_| from.is_float() || to.is_float()) {
            self.module.decorate(converted, Decoration::FPRoundingMode, &[mode as Word]);
        }
        Ok(converted)
    }

    fn integer_dot(&mut self, is_signed: [bool; 2], arguments: Arguments<'_, 'a>, ty: Type<'a>) -> Result<Id> {
        let mut operands = self.values(arguments)?;
        let [plain, accumulating] = match is_signed {
            [true, true] => [Op::SDot, Op::SDotAccSat],
            [false, false] => [Op::UDot, Op::UDotAccSat],
            _ => [Op::SUDot, Op::SUDotAccSat],
        };
        if is_signed == [false, true] {
            operands.swap(0, 1);
        }
        self.module.require(Capability::DotProduct);
        if arguments[0].ty.is_vector() {
            self.module.require(Capability::DotProductInput4x8Bit);
        } else {
            self.module.require(Capability::DotProductInput4x8BitPacked);
            operands.push(spirv::PackedVectorFormat::PackedVectorFormat4x8Bit as Word);
        }
        Ok(self.instruction(if arguments.len() == 3 { accumulating } else { plain }, ty, &operands))
    }

    fn work_item(&mut self, which: BuiltIn, default: u64, dimension: Option<&Expr<'a>>, ty: Type<'a>) -> Result<Id> {
        let Some(dimension) = dimension else { return Ok(self.input(which, ty)) };
        let triple = Type::Arithmetic(Scalar::ULong, 3);
        if let Some(constant) = dimension.constant() {
            if constant >= 3 {
                return Ok(self.constant(ty, default));
            }
            let all = self.input(which, triple);
            return Ok(self.swizzle(all, triple, &[constant as u8]));
        }
        let (dimension, all) = (self.value(dimension)?, self.input(which, triple));
        (0..3).try_fold(self.constant(ty, default), |otherwise, lane| {
            let (number, value) = (self.word(lane.into()), self.swizzle(all, triple, &[lane]));
            let is_chosen = self.compare(Comparison::Equal, Type::UINT, dimension, number);
            Ok(self.instruction(Op::Select, ty, &[is_chosen, value, otherwise]))
        })
    }

    /// Reads a built-in variable.
    fn input(&mut self, which: BuiltIn, ty: Type<'a>) -> Id {
        let known = self.inputs.iter().find(|input| input.0 == which).map(|input| input.1);
        let variable = known.unwrap_or_else(|| {
            let (pointee, class) = (self.type_id(ty), StorageClass::Input as Word);
            let (pointer, id) = (self.module.ty(Op::TypePointer, &[class, pointee]), self.module.id());
            self.module[Section::Globals].push(Op::Variable, &[pointer, id, class], &[]);
            self.module.decorate(id, Decoration::BuiltIn, &[which as Word]);
            self.module.decorate(id, Decoration::Constant, &[]);
            if ty.lanes() == 4 {
                self.module.require(Capability::GroupNonUniformBallot);
            }
            self.inputs.push((which, id));
            id
        });
        self.instruction(Op::Load, ty, &[variable])
    }
}
