//! The values of expressions. That of a `void` one is 0, which is no id.

use super::place::{Current, Target};
use super::{Binding, Emitter};
use crate::AddressSpace;
use crate::diagnostics::{Result, fail};
use crate::limits::Recursive;
use crate::tree::{BinaryOp, Expr, ExprKind};
use crate::types::{Qualified, Scalar, Type};
use smallvec::SmallVec;
use spirv::{Op, OpenclStd100Op as Std, Word};
use weft_spirv::{Id, Writer};

pub type Operands = SmallVec<[Word; 18]>;

/// The lane number that `OpVectorShuffle` takes for "any".
const UNDEFINED_LANE: Word = Word::MAX;

fn binary_op(op: BinaryOp) -> [Op; 3] {
    match op {
        BinaryOp::Add => [Op::FAdd, Op::IAdd, Op::IAdd],
        BinaryOp::Subtract => [Op::FSub, Op::ISub, Op::ISub],
        BinaryOp::Multiply => [Op::FMul, Op::IMul, Op::IMul],
        BinaryOp::Divide => [Op::FDiv, Op::SDiv, Op::UDiv],
        BinaryOp::Remainder => [Op::FRem, Op::SRem, Op::UMod],
        BinaryOp::And => [Op::BitwiseAnd; 3],
        BinaryOp::Or => [Op::BitwiseOr; 3],
        BinaryOp::Xor => [Op::BitwiseXor; 3],
        BinaryOp::ShiftLeft => [Op::ShiftLeftLogical; 3],
        BinaryOp::ShiftRight => [Op::ShiftRightLogical, Op::ShiftRightArithmetic, Op::ShiftRightLogical],
    }
}

/// The instruction that converts between two types of number, unless their bits are the same.
pub fn conversion_op(from: Scalar, to: Scalar) -> Option<Op> {
    match (from.is_float(), to.is_float()) {
        (true, false) => Some(if to.is_signed() { Op::ConvertFToS } else { Op::ConvertFToU }),
        (false, true) => Some(if from.is_signed() { Op::ConvertSToF } else { Op::ConvertUToF }),
        _ => (from.size() != to.size()).then(|| from.choose([Op::FConvert, Op::SConvert, Op::UConvert])),
    }
}

/// The value of every lane, if they are one constant.
fn uniform_constant(expr: &Expr) -> Option<u64> {
    if let ExprKind::Splat(lane) = expr.kind { lane.constant() } else { expr.constant() }
}

/// Whether a report or a debugger may have to point at the expression: it accesses memory, calls, or divides. Other
/// arithmetic shares a neighbour's position, since an `OpLine` for each would nearly double the module.
fn can_go_wrong(expr: &Expr) -> bool {
    use ExprKind::*;
    matches!(expr.kind, Load(_) | Assign(..) | Update { .. } | Current | Call(..) | Builtin(..))
        || matches!(expr.kind, Binary(BinaryOp::Divide | BinaryOp::Remainder, ..))
}

impl<'a> Emitter<'a, '_> {
    /// Evaluates `expr` for its effects.
    pub(super) fn discard(&mut self, expr: &Expr<'a>) -> Result<()> {
        match expr.kind {
            ExprKind::Assign(place, value @ Expr { kind: ExprKind::Load(_), .. }) if place.ty.is_aggregate() => {
                let address = self.address(place, false)?;
                self.at(Some(expr.pos), |this| this.assign(address, value))
            }
            _ => self.value(expr).map(drop),
        }
    }

    pub(super) fn values(&mut self, exprs: &[&Expr<'a>]) -> Result<Operands> {
        exprs.iter().map(|expr| self.value(expr)).collect()
    }

    pub(super) fn value(&mut self, expr: &Expr<'a>) -> Result<Id> {
        match expr.kind {
            ExprKind::Constant(bits) => Ok(self.constant(expr.ty, bits)),
            ExprKind::Load(&Expr { kind: ExprKind::Variable(variable), .. })
                if let Binding::Value(id) = self.bindings[variable.index] =>
            {
                Ok(id)
            }
            _ => {
                self.at(can_go_wrong(expr).then_some(expr.pos), |this| this.nested(expr.pos, |this| this.compute(expr)))
            }
        }
    }

    fn compute(&mut self, expr: &Expr<'a>) -> Result<Id> {
        let ty = expr.ty;
        match expr.kind {
            ExprKind::Load(place) => self.target(place, true).map(|target| self.read(target)),
            ExprKind::Address(place) => self.address_value(place, ty, None),
            ExprKind::Convert(operand) => self.conversion(operand, expr),
            ExprKind::Reinterpret(operand) => self.value(operand).map(|value| self.reinterpret(value, operand.ty, ty)),
            ExprKind::Splat(lane) => match lane.constant() {
                Some(bits) => Ok(self.constant(ty, bits)),
                None => self
                    .value(lane)
                    .map(|id| self.instruction(Op::CompositeConstruct, ty, &[id; 16][..ty.lanes().into()])),
            },
            ExprKind::Vector(pieces) => self.vector(pieces, ty),
            ExprKind::Swizzle(vector, lanes) => self.value(vector).map(|whole| self.swizzle(whole, vector.ty, lanes)),
            ExprKind::Shuffle(pair, lanes) => {
                let pair_ids = [self.value(pair[0])?, self.value(pair[1])?];
                Ok(self.shuffle(pair_ids, 2 * pair[0].ty.lanes(), lanes, ty))
            }
            ExprKind::Lane(vector, index) => self.apply(Op::VectorExtractDynamic, ty, &[vector, index]),
            ExprKind::Negate(operand) => {
                self.apply(if ty.element().is_float() { Op::FNegate } else { Op::SNegate }, ty, &[operand])
            }
            ExprKind::Binary(op, left, right) => self.binary(op, left, right),
            ExprKind::MultiplyAdd(operands) => self.values(operands).map(|ids| self.extended(Std::mad, ty, &ids)),
            ExprKind::Compare(..) | ExprKind::Logical(..) | ExprKind::Not(_) => {
                self.truth(expr).map(|truth| self.integer_of_truth(truth, ty))
            }
            ExprKind::Offset(pointer, index) => self.offset(pointer, index),
            ExprKind::Conditional(operands) => self.conditional(operands, ty),
            ExprKind::Comma(first, second) => self.discard(first).and_then(|()| self.value(second)),
            ExprKind::Assign(place, value) => {
                let (value, target) = (self.value(value)?, self.target(place, false)?);
                self.write(target, value);
                Ok(value)
            }
            ExprKind::Update { place, value, yields_old } => self.update(place, value, yields_old),
            ExprKind::Current if let Some(Current { target, .. }) = self.code.current => {
                let value = self.read(target);
                self.code.current = Some(Current { target, value: Some(value) });
                Ok(value)
            }
            ExprKind::Call(function, arguments) => self.call(function, arguments),
            ExprKind::Builtin(action, scalar, arguments) => self.builtin(action, scalar, arguments, expr),
            ExprKind::Block(closure) => Ok(self.function_id(closure.function)),
            ExprKind::Statements(statements, last) => {
                self.statements(statements)?;
                last.map_or(Ok(0), |last| self.value(last))
            }
            _ => fail!(expr.pos, "this expression has no value"),
        }
    }

    /// One instruction on the values of `operands`.
    pub(super) fn apply(&mut self, op: Op, ty: Type<'a>, operands: &[&Expr<'a>]) -> Result<Id> {
        self.values(operands).map(|ids| self.instruction(op, ty, &ids))
    }

    pub(super) fn extended(&mut self, op: Std, ty: Type<'a>, operands: &[Word]) -> Id {
        let mut all = Operands::from_slice(&[Writer::OPENCL_STD, op as Word]);
        all.extend_from_slice(operands);
        self.instruction(Op::ExtInst, ty, &all)
    }

    fn offset(&mut self, pointer: &Expr<'a>, index: &Expr<'a>) -> Result<Id> {
        let base = match pointer.kind {
            ExprKind::Address(place) => self.address_value(place, pointer.ty, Some(index))?,
            _ => self.value(pointer)?,
        };
        let index = self.index(index, pointer.ty.pointee().map_or(Type::CHAR, |pointee| pointee.ty))?;
        Ok(self.instruction(Op::InBoundsPtrAccessChain, pointer.ty, &[base, index]))
    }

    /// The address of `place` as a pointer of type `ty`, to which `index` is about to be added.
    fn address_value(&mut self, place: &Expr<'a>, ty: Type<'a>, index: Option<&Expr<'a>>) -> Result<Id> {
        let mut address = self.address(place, false)?;
        address.pointer = self.confined(address, place, index);
        Ok(self.retyped(address, ty.pointee().map_or(place.ty, |pointee| pointee.ty)).pointer)
    }

    fn update(&mut self, place: &Expr<'a>, value: &Expr<'a>, yields_old: bool) -> Result<Id> {
        let target: Target = self.target(place, false)?;
        let outer = self.code.current.replace(Current { target, value: None });
        let new = self.value(value)?;
        let old = std::mem::replace(&mut self.code.current, outer).and_then(|current| current.value);
        self.write(target, new);
        Ok(old.filter(|_| yields_old).unwrap_or(new))
    }

    fn binary(&mut self, op: BinaryOp, left: &Expr<'a>, right: &Expr<'a>) -> Result<Id> {
        let (ty, scalar) = (left.ty, left.ty.element());
        let is_shift = matches!(op, BinaryOp::ShiftLeft | BinaryOp::ShiftRight);
        let count_mask = u64::from(scalar.bits() - 1);
        // In `x += f()`, as clang has it, `x` is read after the call.
        let is_read_last =
            matches!(left.kind, ExprKind::Current | ExprKind::Convert(Expr { kind: ExprKind::Current, .. }));
        let early = if is_read_last { None } else { Some(self.value(left)?) };
        let second = match uniform_constant(right) {
            Some(count) if is_shift => self.constant(ty, count & count_mask),
            None if is_shift => {
                let operands = [self.value(right)?, self.constant(ty, count_mask)];
                self.instruction(Op::BitwiseAnd, ty, &operands)
            }
            _ => self.value(right)?,
        };
        let first = early.map_or_else(|| self.value(left), Ok)?;
        Ok(self.instruction(scalar.choose(binary_op(op)), ty, &[first, second]))
    }

    fn conversion(&mut self, operand: &Expr<'a>, converted: &Expr<'a>) -> Result<Id> {
        match converted.ty {
            Type::Void => self.discard(operand).map(|()| 0),
            Type::BOOL => self.truth(operand).map(|truth| self.integer_of_truth(truth, Type::BOOL)),
            to => self.value(operand).map(|value| self.convert(value, operand.ty, to)),
        }
    }

    pub(super) fn convert(&mut self, value: Id, from: Type<'a>, to: Type<'a>) -> Id {
        match (from, to) {
            (Type::Pointer(source), Type::Pointer(target)) => {
                let pointer = self.convert_pointer(value, source, target);
                if source.ty == target.ty { pointer } else { self.released(pointer, to) }
            }
            (Type::Pointer(_), _) => self.instruction(Op::ConvertPtrToU, to, &[value]),
            (_, Type::Pointer(_)) => {
                let address = self.convert(value, from, Type::ULONG);
                self.instruction(Op::ConvertUToPtr, to, &[address])
            }
            _ => conversion_op(from.element(), to.element()).map_or(value, |op| self.instruction(op, to, &[value])),
        }
    }

    fn convert_pointer(&mut self, mut pointer: Id, from: &Qualified<'a>, to: &Qualified<'a>) -> Id {
        let (old_space, new_space) = (from.qualifiers.space(), to.qualifiers.space());
        let retyped = self.pointer_type(to.ty, old_space);
        if retyped != self.pointer_type(from.ty, old_space) {
            pointer = self.raw(Op::Bitcast, retyped, &[pointer]);
        }
        if old_space != new_space {
            let op = if new_space == AddressSpace::Generic { Op::PtrCastToGeneric } else { Op::GenericCastToPtr };
            let ty = self.pointer_type(to.ty, new_space);
            pointer = self.raw(op, ty, &[pointer]);
        }
        pointer
    }

    /// A vector of three lanes has the size of one of four.
    pub(super) fn reinterpret(&mut self, mut value: Id, mut from: Type<'a>, to: Type<'a>) -> Id {
        let padded = |ty: Type| Type::Arithmetic(ty.element(), ty.lanes().next_power_of_two());
        let through = if from.lanes() == to.lanes() { to } else { padded(to) };
        if from.lanes() == 3 && to.lanes() != 3 {
            (value, from) = (self.swizzle(value, from, &[0, 1, 2, 3]), padded(from));
        }
        if self.type_id(from) != self.type_id(through) {
            value = self.instruction(Op::Bitcast, through, &[value]);
        }
        if through == to { value } else { self.swizzle(value, through, &[0, 1, 2]) }
    }

    fn vector(&mut self, pieces: &[&Expr<'a>], ty: Type<'a>) -> Result<Id> {
        let (ids, type_id) = (self.values(pieces)?, self.type_id(ty));
        if pieces.iter().all(|piece| piece.constant().is_some()) {
            return Ok(self.module.constant(Op::ConstantComposite, type_id, &ids));
        }
        // Not every driver takes vectors among the operands of `OpCompositeConstruct`.
        let mut lanes = Operands::new();
        for (piece, id) in pieces.iter().zip(ids) {
            lanes.extend((0..piece.ty.lanes()).map(|lane| self.swizzle(id, piece.ty, &[lane])));
        }
        Ok(self.raw(Op::CompositeConstruct, type_id, &lanes))
    }

    /// Some lanes of `whole`, which has type `ty`. A scalar is its own only lane.
    pub(super) fn swizzle(&mut self, whole: Id, ty: Type<'a>, lanes: &[u8]) -> Id {
        let result = Type::Arithmetic(ty.element(), lanes.len() as u8);
        match *lanes {
            [_] if !ty.is_vector() => whole,
            [lane] if lane >= ty.lanes() => self.undefined(result),
            [lane] => self.instruction(Op::CompositeExtract, result, &[whole, lane.into()]),
            _ => self.shuffle([whole; 2], ty.lanes(), lanes, result),
        }
    }

    /// Lanes from `count` on are undefined.
    fn shuffle(&mut self, pair: [Id; 2], count: u8, lanes: &[u8], ty: Type<'a>) -> Id {
        let picks = lanes.iter().map(|&lane| if lane < count { lane.into() } else { UNDEFINED_LANE });
        self.instruction(Op::VectorShuffle, ty, &pair.into_iter().chain(picks).collect::<Operands>())
    }
}
