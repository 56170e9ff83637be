//! The subsets of the IR that the stages of the compiler use.

use crate::{Alignment, Binary, Convert, Function, Op, Scalar, Type, Value};
use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Form {
    /// One work-item, as its source wrote it. Lowering makes this form, and the scalar passes keep it. Vectors are the
    /// source's own, such as `float3` and `uchar16`.
    Source,
    /// One work-item, in scalars of 32 and 64 bits. Vectors have been split, and narrow values widened: as in
    /// WebAssembly, they exist only in memory and as the low bits of an `i32`. Alignments and casts are gone.
    Scalar,
    /// The same, except that vectors of 4, 8 and 16 lanes have stayed whole, for their components to fill a register.
    Components,
    /// Scalar form for a GPU's thread. Accesses have kept their alignment, which such a machine insists on.
    Thread,
    /// Many work-items, one in each lane of vectors of any power-of-two length. Queries, barriers, collectives, slots
    /// and globals are gone. Vectors of `i8` and `i16` may come back, with fewer operations, if the target
    /// [has such lanes](crate::Description::has_narrow_lanes) and they fill whole registers.
    Group,
    /// The same for a [`Target`](crate::Target), whose registers hold this many 32-bit lanes. Every vector fills one.
    Legal(u16),
}

impl fmt::Display for Form {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Source => "source",
            Self::Scalar => "scalar",
            Self::Components => "component",
            Self::Thread => "thread",
            Self::Group => "group",
            Self::Legal(_) => "legal",
        })
    }
}

impl Form {
    /// Why a parameter or an instruction does not belong in this form, if it does not.
    pub fn objection(self, func: &Function, value: Value) -> Option<&'static str> {
        let inst = &func[value];
        let types = || inst.args.iter().map(|&arg| func.ty(arg)).chain([inst.ty]);
        let moves_bools = matches!(inst.op, Op::Extract(_) | Op::Insert(_) | Op::Shuffle(_)) && inst.ty.is_bool();
        if !self.has_operation(inst.op) {
            Some("does not exist")
        } else if !types().all(|ty| self.has_type(ty)) {
            Some("has a type that does not exist")
        } else if moves_bools && self != Self::Source {
            Some("cannot move the lanes of a mask")
        } else if self == Self::Source {
            None
        } else if types().any(Type::is_narrow) {
            (!takes_narrow_lanes(func, value)).then_some("does not exist on narrow lanes")
        } else {
            matches!(inst.op, Op::NonWrapping(_)).then_some("exists only on narrow lanes")
        }
    }

    pub fn has_type(self, ty: Type) -> bool {
        match self {
            Self::Source => true,
            Self::Scalar | Self::Thread => !ty.is_vector() && !ty.is_narrow(),
            Self::Components => matches!(ty.lanes, 1 | 4 | 8 | 16) && !ty.is_narrow(),
            _ if ty.scalar == Scalar::F16 => false,
            _ if !ty.is_vector() => !ty.is_narrow(),
            Self::Group => ty.lanes.is_power_of_two(),
            Self::Legal(lanes) if ty.is_bool() => [lanes / 2, lanes, 2 * lanes, 4 * lanes].contains(&ty.lanes),
            Self::Legal(lanes) => ty.bytes() == 4 * u32::from(lanes),
        }
    }

    pub fn has_operation(self, op: Op) -> bool {
        use Op::*;
        let is_one_work_item = matches!(self, Self::Source | Self::Scalar | Self::Components | Self::Thread);
        match op {
            Cast(..) | CallEach(_) => self == Self::Source,
            Reinterpret => matches!(self, Self::Source | Self::Legal(_)),
            Slot(_) | Global(_) | Argument(_) | Query(_) | InSpace(_) | Copy(..) | Fill(_) => is_one_work_item,
            Barrier | SubGroup(_) => is_one_work_item,
            Splat | Extract(_) | Insert(_) | Shuffle(_) | Permute | Any => !matches!(self, Self::Scalar | Self::Thread),
            Estimate(_) | Clock | Texture(..) | SurfaceLoad(..) | SurfaceStore(..) => {
                matches!(self, Self::Source | Self::Thread)
            }
            MaskBits | MaskedLoad(_) | MaskedStore(_) | Gather(..) | Scatter(..) => !is_one_work_item,
            PickBytes | DotPairs | DotQuads | SumDistances => !is_one_work_item,
            LookUpByte(_) => self == Self::Group,
            Zeros | Widen(..) | Narrow(_) => matches!(self, Self::Legal(_)),
            Convert(self::Convert::FromHalf | self::Convert::ToHalf) => self != Self::Source,
            Load(access) | Store(access) if matches!(self, Self::Source | Self::Thread) => !access.streaming,
            Load(access) | Store(access) => access.align == Alignment::ANY,
            _ => true,
        }
    }
}

/// Whether the instruction may be on vectors of `i8` or `i16`, once there are no such scalars.
fn takes_narrow_lanes(func: &Function, value: Value) -> bool {
    use Binary::*;
    match func[value].op {
        Op::Binary(Shl | LShr | AShr) => func.as_const(func[value].args[1]).is_some(),
        Op::Binary(op) => !matches!(op, SDiv | UDiv | SRem | URem | Rotl),
        Op::Param | Op::NonWrapping(_) | Op::Compare(_) | Op::Select | Op::Shuffle(_) | Op::PickBytes => true,
        Op::Convert(_) | Op::Widen(..) | Op::Narrow(_) | Op::Reinterpret | Op::Permute => true,
        Op::DotPairs | Op::DotQuads | Op::SumDistances => true,
        Op::Load(_) | Op::Store(_) | Op::MaskedLoad(_) | Op::MaskedStore(_) | Op::LookUpByte(_) => true,
        Op::Unary(op) => op == crate::Unary::Popcount,
        _ => false,
    }
}
