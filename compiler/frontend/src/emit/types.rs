//! SPIR-V types for OpenCL C's.
//!
//! `void` behind a pointer is a byte. A structure whose fields are not where SPIR-V would put them is packed, with
//! arrays of bytes for its padding. A union is an array of integers. A field that points to a record is declared
//! as a pointer to bytes, so no type refers to itself.

use super::Emitter;
use crate::limits::Recursive;
use crate::types::{Array, ImageShape, Record, Scalar, Type};
use crate::{AccessQualifier, AddressSpace};
use spirv::{Capability, Decoration, Dim, Op, StorageClass, Word};
use weft_spirv::{Id, Section};

/// A record as SPIR-V has it.
#[derive(Clone, Copy)]
pub struct Structure<'a> {
    id: Id,
    align: u32,
    /// With their offsets.
    pub members: &'a [(Type<'a>, u64)],
    /// Each field's index among the members, unless the record is a union or the field takes no room.
    pub indices: &'a [Option<u32>],
}

pub fn storage_class(space: AddressSpace) -> StorageClass {
    match space {
        AddressSpace::Private => StorageClass::Function,
        AddressSpace::Global => StorageClass::CrossWorkgroup,
        AddressSpace::Constant => StorageClass::UniformConstant,
        AddressSpace::Local => StorageClass::Workgroup,
        AddressSpace::Generic => StorageClass::Generic,
    }
}

impl<'a> Emitter<'a, '_> {
    pub(super) fn type_id(&mut self, ty: Type<'a>) -> Id {
        match ty {
            Type::Arithmetic(scalar, lanes) => self.arithmetic_type(scalar, lanes),
            Type::Atomic(scalar) => self.arithmetic_type(scalar, 1),
            Type::Void | Type::Function(_) | Type::Block(_) => self.module.ty(Op::TypeVoid, &[]),
            Type::Pointer(pointee) => self.pointer_type(pointee.ty, pointee.qualifiers.space()),
            Type::Array(array) => {
                let element = self.with_stack(|this| this.type_id(array.element));
                self.array_type(element, array.length.unwrap_or(0))
            }
            Type::Record(record) => self.structure(record).id,
            Type::Image(shape, access) => self.image_type(shape, access),
            Type::Sampler => {
                self.module.require(Capability::ImageBasic);
                self.module.ty(Op::TypeSampler, &[])
            }
            Type::Event => self.module.ty(Op::TypeEvent, &[]),
            Type::Pipe(_, access) => {
                self.module.require(Capability::Pipes);
                self.module.ty(Op::TypePipe, &[access as Word])
            }
            Type::ReserveId => {
                self.module.require(Capability::Pipes);
                self.module.ty(Op::TypeReserveId, &[])
            }
            Type::Queue | Type::DeviceEvent => {
                self.module.require(Capability::DeviceEnqueue);
                self.module.ty(if ty == Type::Queue { Op::TypeQueue } else { Op::TypeDeviceEvent }, &[])
            }
        }
    }

    /// SPIR-V has no array of length zero.
    pub(super) fn array_type(&mut self, element: Id, length: u64) -> Id {
        let length = self.scalar(Scalar::ULong, length.max(1));
        self.module.ty(Op::TypeArray, &[element, length])
    }

    pub(super) fn pointer_type(&mut self, pointee: Type<'a>, space: AddressSpace) -> Id {
        if space == AddressSpace::Generic {
            self.module.require(Capability::GenericPointer);
        }
        let pointee = self.with_stack(|this| this.type_id(if pointee == Type::Void { Type::CHAR } else { pointee }));
        self.module.ty(Op::TypePointer, &[storage_class(space) as Word, pointee])
    }

    /// SPIR-V's Boolean, or a vector of them.
    pub(super) fn truth_type(&mut self, lanes: u8) -> Id {
        let truth = self.module.ty(Op::TypeBool, &[]);
        self.vector_type(truth, lanes)
    }

    fn vector_type(&mut self, element: Id, lanes: u8) -> Id {
        if lanes > 4 {
            self.module.require(Capability::Vector16);
        }
        if lanes == 1 { element } else { self.module.ty(Op::TypeVector, &[element, lanes.into()]) }
    }

    #[inline]
    pub(super) fn arithmetic_type(&mut self, scalar: Scalar, lanes: u8) -> Id {
        if self.arithmetic_types[scalar as usize][usize::from(lanes)] == 0 {
            let element = self.scalar_type(scalar);
            self.arithmetic_types[scalar as usize][usize::from(lanes)] = self.vector_type(element, lanes);
        }
        self.arithmetic_types[scalar as usize][usize::from(lanes)]
    }

    fn scalar_type(&mut self, scalar: Scalar) -> Id {
        self.module.require(match (scalar, scalar.size()) {
            (Scalar::Half, _) if self.cx.dialect.has_half => Capability::Float16,
            (Scalar::Half, _) => Capability::Float16Buffer,
            (Scalar::Double, _) => Capability::Float64,
            (_, 1) => Capability::Int8,
            (_, 2) => Capability::Int16,
            _ => Capability::Kernel,
        });
        match scalar.is_float() {
            true => self.module.ty(Op::TypeFloat, &[scalar.bits()]),
            false => self.module.ty(Op::TypeInt, &[scalar.bits(), 0]),
        }
    }

    fn image_type(&mut self, shape: ImageShape, access: AccessQualifier) -> Id {
        let (dim, capability) = match shape.dimensions {
            _ if shape.is_buffer => (Dim::DimBuffer, Capability::SampledBuffer),
            1 => (Dim::Dim1D, Capability::Sampled1D),
            2 => (Dim::Dim2D, Capability::ImageBasic),
            _ => (Dim::Dim3D, Capability::ImageBasic),
        };
        self.module.require(capability);
        let is_read_write = access == AccessQualifier::ReadWrite;
        self.module.require(if is_read_write { Capability::ImageReadWrite } else { Capability::ImageBasic });
        let (void, format) = (self.type_id(Type::Void), spirv::ImageFormat::Unknown as Word);
        let operands = [void, dim as Word, shape.is_depth.into(), shape.is_array.into(), 0, 0, format, access as Word];
        self.module.ty(Op::TypeImage, &operands)
    }

    fn array_of(&self, element: Type<'a>, length: u64) -> Type<'a> {
        Type::Array(self.cx.arena.alloc(Array { element, length: Some(length) }))
    }

    /// The type that a field is declared with.
    fn member_type(&self, ty: Type<'a>) -> Type<'a> {
        let mut target = ty.without_arrays();
        let Type::Pointer(outermost) = target else { return ty };
        while let Type::Pointer(pointee) = target {
            target = pointee.ty.without_arrays();
        }
        let bytes = || Type::Pointer(self.cx.arena.alloc(Type::CHAR.qualified(outermost.qualifiers)));
        match (target, ty) {
            (Type::Record(_), Type::Array(_)) => self.array_of(bytes(), ty.size() / 8),
            (Type::Record(_), _) => bytes(),
            _ => ty,
        }
    }

    /// The alignment that SPIR-V gives to a type.
    fn implied_align(&mut self, ty: Type<'a>) -> u32 {
        match ty.without_arrays() {
            Type::Record(record) => self.structure(record).align,
            other => other.align(),
        }
    }

    pub(super) fn structure(&mut self, record: &'a Record<'a>) -> Structure<'a> {
        if let Some(&known) = self.records.get(record) {
            return known;
        }
        let structure = self.with_stack(|this| this.define_structure(record));
        self.records.insert(record, structure);
        structure
    }

    fn define_structure(&mut self, record: &'a Record<'a>) -> Structure<'a> {
        let (size, id) = (Type::Record(record).size(), self.module.id());
        if record.layout.get().is_none() {
            self.module[Section::Globals].push_with_string(Op::TypeOpaque, &[id], record.tag, &[]);
            return Structure { id, align: 1, members: &[], indices: &[] };
        }
        let mut fields: Vec<(Type, u64)> =
            record.fields().iter().map(|f| (self.member_type(f.ty.ty), f.offset)).collect();
        if record.is_union {
            let word = Scalar::integer(Type::Record(record).align().min(8), false);
            fields = vec![(self.array_of(Type::of(word), size / u64::from(word.size())), 0)];
        }
        let (mut end, mut align, mut is_natural) = (0u64, 1, true);
        for &(ty, offset) in fields.iter().filter(|field| field.0.size() > 0) {
            let implied = self.implied_align(ty);
            is_natural &= end.next_multiple_of(implied.into()) == offset;
            (end, align) = (offset + ty.size(), align.max(implied));
        }
        is_natural &= end.next_multiple_of(align.into()) == size;
        let (mut members, mut indices, mut end) = (Vec::new(), Vec::new(), 0);
        for (ty, offset) in fields.into_iter().chain([(self.array_of(Type::CHAR, 0), size)]) {
            if !is_natural && offset > end {
                members.push((self.array_of(Type::CHAR, offset - end), end));
            }
            indices.push((ty.size() > 0 && !record.is_union).then_some(members.len() as u32));
            members.extend((ty.size() > 0).then_some((ty, offset)));
            end = offset + ty.size();
        }
        let operands: Vec<Id> = members.iter().map(|&(ty, _)| self.type_id(ty)).collect();
        self.module[Section::Globals].push(Op::TypeStruct, &[id], &operands);
        self.module.name(id, record.tag);
        if !is_natural {
            self.module.decorate(id, Decoration::CPacked, &[]);
        }
        let (members, indices) = (self.cx.arena.alloc_slice_copy(&members), self.cx.arena.alloc_slice_copy(&indices));
        Structure { id, align: if is_natural { align } else { 1 }, members, indices }
    }
}
