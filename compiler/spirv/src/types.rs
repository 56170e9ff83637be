//! Types, laid out as OpenCL C lays them out.

use crate::{Id, Inst, Module, Result, invalid, unsupported};
use spirv::{AccessQualifier, Decoration, Dim, Op, StorageClass};

const NESTING_LIMIT: u16 = 255;
const SIZE_LIMIT: u64 = 1 << 48;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Type {
    pub kind: Kind,
    pub size: u64,
    pub align: u32,
    /// How many scalars a value of this type comes apart into. A sampled image is two, and void is none.
    pub scalars: u64,
    /// How many types a walk through a value of this type meets, itself included.
    pub parts: u64,
    depth: u16,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Kind {
    Void,
    Bool,
    /// Of this many bits.
    Int(u32),
    /// Of 16, 32 or 64 bits.
    Float(u32),
    Vector {
        element: Id,
        count: u32,
    },
    Array {
        element: Id,
        count: u64,
    },
    Struct(Box<[Member]>),
    /// The pointee need not be a type.
    Pointer {
        class: StorageClass,
        pointee: Id,
    },
    Image(Image),
    Sampler,
    SampledImage(Image),
    Event,
    /// A type whose values cannot be taken apart: a function, an incomplete struct, a pipe or a queue.
    Opaque(Op),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Member {
    pub ty: Id,
    pub offset: u64,
    /// How many scalars the members before it have.
    pub first_scalar: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Image {
    /// `DimBuffer` for a 1D image that is made from a buffer.
    pub dim: Dim,
    pub arrayed: bool,
    pub depth: bool,
    pub multisampled: bool,
    pub access: AccessQualifier,
}

impl Type {
    /// The type that `inst` declares, if it declares one.
    pub(crate) fn read(module: &Module, inst: Inst) -> Result<Option<Self>> {
        let Inst { op, id, args, .. } = inst;
        let scalar = |kind, size: u32| Self { kind, size: size.into(), align: size, scalars: 1, parts: 1, depth: 0 };
        let empty = |kind| Self { size: 0, scalars: 0, ..scalar(kind, 1) };
        let ty = match op {
            Op::TypeVoid => empty(Kind::Void),
            Op::TypeBool => scalar(Kind::Bool, 1),
            Op::TypeInt if matches!(args[0], 1..=1024) => {
                scalar(Kind::Int(args[0]), args[0].div_ceil(8).next_power_of_two())
            }
            Op::TypeFloat if matches!(args, [16 | 32 | 64]) => scalar(Kind::Float(args[0]), args[0] / 8),
            Op::TypeInt | Op::TypeFloat => return Err(unsupported!("Op{op:?} of {} bits", args[0])),
            Op::TypeVector => {
                let (element, count) = (module.ty(args[0])?, args[1]);
                if !element.is_scalar() || !matches!(count, 1..=1024) {
                    return Err(invalid!("%{id} is not a vector of a few scalars"));
                }
                let size = element.size * u64::from(count.next_power_of_two());
                let kind = Kind::Vector { element: args[0], count };
                Self { size, align: size as u32, ..element.repeated(kind, count.into()) }
            }
            Op::TypeArray | Op::TypeRuntimeArray => {
                let count = args.get(1).map_or(Ok(0), |&length| module.integer(length))?;
                module.ty(args[0])?.repeated(Kind::Array { element: args[0], count }, count)
            }
            Op::TypeStruct => Self::structure(module, args, module.is_decorated(id, Decoration::CPacked))?,
            Op::TypePointer => {
                let class = StorageClass::from_u32(args[0]).ok_or_else(|| invalid!("no storage class {}", args[0]))?;
                scalar(Kind::Pointer { class, pointee: args[1] }, 8)
            }
            Op::TypeImage => scalar(Kind::Image(Image::read(args).ok_or_else(|| invalid!("%{id} is no image"))?), 8),
            Op::TypeSampledImage => match module.ty(args[0])?.kind {
                Kind::Image(image) => Self { size: 16, scalars: 2, ..scalar(Kind::SampledImage(image), 8) },
                _ => return Err(invalid!("%{id} samples what is no image")),
            },
            Op::TypeSampler => scalar(Kind::Sampler, 8),
            Op::TypeEvent => scalar(Kind::Event, 8),
            Op::TypeOpaque | Op::TypeFunction => empty(Kind::Opaque(op)),
            Op::TypeDeviceEvent | Op::TypeReserveId | Op::TypeQueue | Op::TypePipe => scalar(Kind::Opaque(op), 8),
            _ => return Ok(None),
        };
        if ty.depth > NESTING_LIMIT {
            return Err(unsupported!("a type that is nested more than {NESTING_LIMIT} deep"));
        }
        if ty.size > SIZE_LIMIT {
            return Err(unsupported!("a type of more than {SIZE_LIMIT} bytes"));
        }
        Ok(Some(ty))
    }

    fn repeated(&self, kind: Kind, count: u64) -> Self {
        let (size, scalars) = (self.size.saturating_mul(count), self.scalars.saturating_mul(count));
        let parts = self.parts.saturating_mul(count).saturating_add(1);
        Self { kind, size, align: self.align, scalars, parts, depth: self.depth + 1 }
    }

    fn structure(module: &Module, fields: &[Id], packed: bool) -> Result<Self> {
        let mut whole = Self { kind: Kind::Void, size: 0, align: 1, scalars: 0, parts: 1, depth: 0 };
        let forward_pointer = Self { size: 8, align: 8, scalars: 1, ..whole.clone() };
        let mut members = Vec::with_capacity(fields.len());
        for &ty in fields {
            let is_pointer = module.is_declaration(ty) && module.definition(ty)?.op == Op::TypePointer;
            let field = if is_pointer { &forward_pointer } else { module.ty(ty)? };
            let align = if packed { 1 } else { field.align };
            let offset = whole.size.next_multiple_of(align.into());
            members.push(Member { ty, offset, first_scalar: whole.scalars });
            whole.size = offset + field.size;
            whole.align = whole.align.max(align);
            whole.scalars += field.scalars;
            whole.parts = whole.parts.saturating_add(field.parts);
            whole.depth = whole.depth.max(field.depth + 1);
        }
        Ok(Self { kind: Kind::Struct(members.into()), size: whole.size.next_multiple_of(whole.align.into()), ..whole })
    }

    pub fn is_scalar(&self) -> bool {
        matches!(self.kind, Kind::Bool | Kind::Int(_) | Kind::Float(_) | Kind::Pointer { .. })
    }
}

impl Image {
    fn read(args: &[u32]) -> Option<Self> {
        let access = args.get(7).map_or(Some(AccessQualifier::ReadOnly), |&word| AccessQualifier::from_u32(word))?;
        let dim = Dim::from_u32(args[1])?;
        Some(Self { dim, depth: args[2] == 1, arrayed: args[3] != 0, multisampled: args[4] != 0, access })
    }
}

impl Module {
    /// The `index`th member of a struct, or element of an array or a vector.
    pub fn member(&self, composite: &Type, index: u64) -> Result<Member> {
        let element = |ty: Id| {
            let &Type { size, scalars, .. } = self.ty(ty)?;
            Ok(Member { ty, offset: index * size, first_scalar: index * scalars })
        };
        match composite.kind {
            _ if index >= composite.member_count() => Err(invalid!("a value has no member {index}")),
            Kind::Struct(ref members) => Ok(members[index as usize]),
            Kind::Vector { element: ty, .. } | Kind::Array { element: ty, .. } => element(ty),
            _ => Err(invalid!("a scalar has no members")),
        }
    }
}

impl Type {
    pub fn member_count(&self) -> u64 {
        match self.kind {
            Kind::Struct(ref members) => members.len() as u64,
            Kind::Vector { count, .. } => count.into(),
            Kind::Array { count, .. } => count,
            _ => 0,
        }
    }
}
