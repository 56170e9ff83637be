//! Constants and static variables.

use super::types::storage_class;
use super::{Binding, Emitter};
use crate::AddressSpace;
use crate::constant::{Bits, Data};
use crate::diagnostics::{Result, fail};
use crate::limits::Recursive;
use crate::source::Pos;
use crate::tree::{Linkage, Storage, Variable};
use crate::types::{Array, Qualified, Scalar, Type};
use spirv::{Capability, Decoration, Op, Word};
use weft_spirv::{Id, MOST_OPERANDS, Section};

/// How many words go in one piece of an object that is too long for one constant.
const PIECE_WORDS: u64 = 8192;

/// Whether a constant of this type would need an instruction with too many operands.
fn is_too_long(ty: Type) -> bool {
    match ty {
        _ if ty.size() < MOST_OPERANDS as u64 - 2 => false,
        Type::Array(array) => array.length > Some(MOST_OPERANDS as u64 - 2) || is_too_long(array.element),
        _ => true,
    }
}

impl<'a> Emitter<'a, '_> {
    pub(super) fn scalar(&mut self, scalar: Scalar, bits: Bits) -> Id {
        let ty = self.arithmetic_type(scalar, 1);
        match scalar.size() {
            8 => self.module.constant(Op::Constant, ty, &[bits as Word, (bits >> 32) as Word]),
            _ => self.module.constant(Op::Constant, ty, &[bits as Word & Word::MAX >> (32 - scalar.bits())]),
        }
    }

    pub(super) fn word(&mut self, value: Word) -> Id {
        self.scalar(Scalar::UInt, value.into())
    }

    pub(super) fn null(&mut self, ty: Type<'a>) -> Id {
        let ty = self.type_id(ty);
        self.module.constant(Op::ConstantNull, ty, &[])
    }

    pub(super) fn undefined(&mut self, ty: Type<'a>) -> Id {
        let ty = self.type_id(ty);
        self.module.constant(Op::Undef, ty, &[])
    }

    /// A constant of any type that is not an aggregate. A vector has `bits` in every lane.
    pub(super) fn constant(&mut self, ty: Type<'a>, bits: Bits) -> Id {
        let type_id = self.type_id(ty);
        match ty {
            Type::Arithmetic(scalar, 1) | Type::Atomic(scalar) => self.scalar(scalar, bits),
            Type::Arithmetic(scalar, lanes) => {
                let lane = self.scalar(scalar, bits);
                self.module.constant(Op::ConstantComposite, type_id, &[lane; 16][..lanes.into()])
            }
            Type::Sampler => {
                self.module.require(Capability::LiteralSampler);
                let (addressing, is_linear) = ((bits as Word >> 1 & 7).min(4), bits & 0x20 != 0);
                self.module.constant(Op::ConstantSampler, type_id, &[addressing, bits as Word & 1, is_linear.into()])
            }
            Type::Void => 0,
            Type::Pointer(_) if bits != 0 => {
                let address = self.scalar(Scalar::ULong, bits);
                self.constant_op(Op::ConvertUToPtr, type_id, &[address])
            }
            _ => self.null(ty),
        }
    }

    fn constant_op(&mut self, op: Op, ty: Id, operands: &[Id]) -> Id {
        self.module.constant(Op::SpecConstantOp, ty, &[&[op as Word], operands].concat())
    }

    /// The constant for the part of `data` at `offset`.
    pub(super) fn composite(&mut self, ty: Type<'a>, data: &Data<'a>, offset: u64, pos: Pos) -> Result<Id> {
        let addresses = data.addresses_in(offset, ty.size());
        if ty.is_aggregate() && addresses.is_empty() && data.slice(offset, ty.size()).iter().all(|&byte| byte == 0) {
            return Ok(self.null(ty));
        }
        let strided = |element: Type<'a>, count| (0..count).map(|index| (element, index * element.size())).collect();
        let members: Vec<(Type, u64)> = match (ty, addresses) {
            (Type::Array(array), _) => strided(array.element, array.length.unwrap_or(0)),
            (Type::Record(record), _) => self.structure(record).members.into(),
            (_, &[(at, base)]) if at == offset && ty.size() == 8 && !ty.is_vector() && !ty.element().is_float() => {
                return self.constant_address(ty, base, data.scalar(Scalar::ULong, offset));
            }
            (_, [_, ..]) => fail!(pos, "an address cannot be placed here in a static initializer"),
            (Type::Arithmetic(scalar, lanes @ 2..), _) => strided(Type::of(scalar), lanes.into()),
            _ => return Ok(self.constant(ty, data.scalar(ty.element(), offset))),
        };
        let constants =
            members.iter().map(|&(ty, at)| self.with_stack(|this| this.composite(ty, data, offset + at, pos)));
        let constants = constants.collect::<Result<Vec<Id>>>()?;
        let op = if addresses.is_empty() { Op::ConstantComposite } else { Op::SpecConstantComposite };
        let ty = self.type_id(ty);
        Ok(self.module.constant(op, ty, &constants))
    }

    /// `offset` bytes past the start of `base`, as a pointer or an integer.
    fn constant_address(&mut self, ty: Type<'a>, base: &'a Variable<'a>, offset: u64) -> Result<Id> {
        let (Binding::Pointer(mut pointer) | Binding::Disguised(mut pointer)) = self.static_variable(base)? else {
            fail!(base.pos, "an initializer that leads back to its own variable's address is not supported");
        };
        let space = base.ty.get().qualifiers.space();
        let bytes = self.pointer_type(Type::CHAR, space);
        pointer = self.constant_op(Op::Bitcast, bytes, &[pointer]);
        if offset != 0 {
            let offset = self.scalar(Scalar::ULong, offset);
            pointer = self.constant_op(Op::PtrAccessChain, bytes, &[pointer, offset]);
        }
        let wanted = self.type_id(ty);
        let Some(pointee) = ty.pointee() else { return Ok(self.constant_op(Op::ConvertPtrToU, wanted, &[pointer])) };
        let typed = self.pointer_type(pointee.ty, space);
        if typed != bytes {
            pointer = self.constant_op(Op::Bitcast, typed, &[pointer]);
        }
        Ok(if typed == wanted { pointer } else { self.constant_op(Op::PtrCastToGeneric, wanted, &[pointer]) })
    }

    pub(super) fn static_variable(&mut self, variable: &'a Variable<'a>) -> Result<Binding> {
        if !matches!(self.bindings[variable.index], Binding::Unmet) {
            return Ok(self.bindings[variable.index]);
        }
        self.bindings[variable.index] = Binding::Unfinished;
        let (ty, data) = (variable.ty.get(), variable.data.get());
        let initial = data.filter(|_| ty.qualifiers.space() != AddressSpace::Local);
        let binding = self.nested(variable.pos, |this| this.global(ty, initial, variable))?;
        if let Binding::Pointer(id) | Binding::Disguised(id) = binding
            && variable.storage == Storage::Static(Linkage::External)
            && (data.is_none() || self.exports(Linkage::External))
        {
            self.module.link(id, variable.name, data.is_some());
        }
        self.bindings[variable.index] = binding;
        Ok(binding)
    }

    /// Declares a variable at module scope that has `origin`'s name.
    pub(super) fn global(&mut self, own: Qualified<'a>, data: Option<&Data<'a>>, origin: &Variable) -> Result<Binding> {
        let space = own.qualifiers.space();
        let is_disguised = is_too_long(own.ty) && data.is_some_and(|data| data.bytes.iter().any(|&byte| byte != 0));
        let array = |element, length| Type::Array(self.cx.arena.alloc(Array { element, length: Some(length) }));
        let pieces = own.ty.size().div_ceil(8 * PIECE_WORDS);
        if is_disguised && pieces > MOST_OPERANDS as u64 - 2 {
            fail!(origin.pos, "a variable of 4 GiB or more cannot have an initializer");
        }
        let ty = if is_disguised { array(array(Type::ULONG, PIECE_WORDS), pieces) } else { own.ty };
        let initializer = data.map(|data| self.composite(ty, data, 0, origin.pos)).transpose()?;
        let (pointer_type, id) = (self.pointer_type(ty, space), self.module.id());
        self.module[Section::Globals].push(
            Op::Variable,
            &[pointer_type, id, storage_class(space) as Word],
            initializer.as_slice(),
        );
        self.module.name(id, origin.name);
        self.module.decorate(id, Decoration::Alignment, &[own.align().max(ty.align())]);
        if space == AddressSpace::Constant {
            self.module.decorate(id, Decoration::Constant, &[]);
        }
        Ok(if is_disguised { Binding::Disguised(id) } else { Binding::Pointer(id) })
    }

    /// Whether a variable is a private aggregate that never changes, and can be read from constant memory instead.
    pub(super) fn is_table(variable: &Variable) -> bool {
        let ty = variable.ty.get().ty;
        variable.storage == Storage::Automatic
            && variable.constant.get().is_some()
            && ty.is_aggregate()
            && !is_too_long(ty)
    }
}
