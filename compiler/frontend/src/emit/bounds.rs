//! Keeps for a checker the rules of C's pointer arithmetic that SPIR-V does not have.
//!
//! - An index must stay within its own array, even if that is only a part of a variable or buffer. A pointer to such a
//!   part is copied, and the copy gets the part's size as its `MaxByteOffset`.
//! - An index is a mathematical integer, where SPIR-V's wraps around. So it is clamped to a distance that is outside
//!   every object, but does not wrap.
//!
//! Working programs do walk from one row to the next, or from a member to its neighbours, and write `p[id - 1]` with an
//! unsigned `id` of zero. Only strict checking objects to those.

use super::Emitter;
use super::place::Address;
use crate::Flags;
use crate::diagnostics::Result;
use crate::tree::{Expr, ExprKind};
use crate::types::{Scalar, Type};
use spirv::{Decoration, Op, OpenclStd100Op as Std};
use weft_spirv::Id;

/// No object is this large.
const FAR: u64 = 1 << 62;
/// The size of the widest vector.
const WIDEST: u64 = 128;

/// Before C99, a last member of one element stood for an array of any length.
fn is_flexible(place: &Expr) -> bool {
    matches!((place.kind, place.ty), (ExprKind::Member(Expr { ty: Type::Record(record), .. }, index), Type::Array(array))
        if array.length == Some(1) && (record.is_union || index + 1 == record.fields().len()))
}

impl<'a> Emitter<'a, '_> {
    fn is_strict(&self) -> bool {
        self.cx.dialect.flags.contains(Flags::STRICT_BOUNDS)
    }

    /// The pointer of `address`, confined to the place that it is the address of. It is about to get `index`, if any.
    pub(super) fn confined(&mut self, address: Address<'a>, place: &Expr<'a>, index: Option<&Expr<'a>>) -> Id {
        let pointer = address.pointer;
        if !self.cx.dialect.flags.contains(Flags::MEMBER_BOUNDS) {
            return pointer;
        }
        let is_indexed = index.is_some_and(|index| index.constant() != Some(0));
        let is_confined = match (place.kind, place.ty) {
            (ExprKind::Member(..), _) | (ExprKind::Dereference(_), Type::Array(_)) if self.is_strict() => true,
            (ExprKind::Member(..), Type::Array(_)) => is_indexed && !is_flexible(place),
            _ => false,
        };
        match u32::try_from(place.ty.size()) {
            Ok(size @ 1..) if is_confined && place.ty.is_complete() => {
                let ty = self.pointer_type(address.ty, address.space);
                self.with_bound(pointer, ty, size)
            }
            _ => pointer,
        }
    }

    /// A pointer to a first member may be converted to one to its structure, which is then all in reach.
    pub(super) fn released(&mut self, pointer: Id, to: Type<'a>) -> Id {
        if !self.is_strict() || !to.pointee().is_some_and(|pointee| matches!(pointee.ty, Type::Record(_))) {
            return pointer;
        }
        let ty = self.type_id(to);
        self.with_bound(pointer, ty, 0)
    }

    fn with_bound(&mut self, pointer: Id, ty: Id, size: u32) -> Id {
        let copy = self.raw(Op::CopyObject, ty, &[pointer]);
        self.module.decorate(copy, Decoration::MaxByteOffset, &[size]);
        copy
    }

    /// The value of an index, which has been converted to `long`, among elements of type `element`.
    pub(super) fn index(&mut self, index: &Expr<'a>, element: Type<'a>) -> Result<Id> {
        let value = self.value(index)?;
        let written = if let ExprKind::Convert(operand) = index.kind { operand.ty } else { index.ty };
        if !self.is_strict() || written.size() < 8 {
            return Ok(value);
        }
        let most = FAR / element.size().max(1);
        let [least, most] = [most.wrapping_neg(), most].map(|bits| self.scalar(Scalar::Long, bits));
        Ok(match written {
            Type::ULONG => self.extended(Std::u_min, Type::LONG, &[value, most]),
            _ => self.extended(Std::s_clamp, Type::LONG, &[value, least, most]),
        })
    }

    /// The same for the `size_t` that `vload4` and its like take. It is among their `operands`, if `op` is one of them.
    pub(super) fn clamp_vector_offset(&mut self, op: Std, operands: &mut [Id]) {
        let position = match op {
            _ if !self.is_strict() => return,
            Std::vloadn | Std::vload_half | Std::vload_halfn | Std::vloada_halfn => 0,
            Std::vstoren | Std::vstore_half | Std::vstore_half_r | Std::vstore_halfn | Std::vstore_halfn_r => 1,
            Std::vstorea_halfn | Std::vstorea_halfn_r => 1,
            _ => return,
        };
        let most = self.scalar(Scalar::ULong, FAR / WIDEST);
        operands[position] = self.extended(Std::u_min, Type::ULONG, &[operands[position], most]);
    }
}
