//! Operations in terms of simpler ones.
//!
//! No expansion leads back to the operation that it replaces, except on scalars in place of a vector. Each gives the
//! bits that [`weft_ir::eval`] does.

mod atomic;
mod convert;
mod divide;
mod float;
mod integer;
mod lanes;
mod memory;
mod narrow;

use crate::term::{Operand, Term};
use weft_ir::{Atomic, Binary, Convert, Half, Op, Order, Space, Type};

/// Emits what is better than the draft on every target, or what no target is to see.
pub fn simplify(draft: Term<'_>) -> Option<Term<'_>> {
    let is_scalar = |index: usize| !draft.arg(index).ty().is_vector();
    let is_constant = || draft.args().iter().all(|arg| arg.op().is_constant());
    match draft.op() {
        Op::Binary(op @ (Binary::SDiv | Binary::UDiv | Binary::SRem | Binary::URem)) => divide::simplify(op, draft),
        Op::PtrAdd if draft.ty().is_vector() => Some(draft.arg(0) + draft.arg(1)),
        Op::Select => draft.arg(0).inverted().map(|condition| condition.select(draft.arg(2), draft.arg(1))),
        Op::Atomic(op, space @ (Space::Local | Space::Private), _) => Some(atomic::unshared(op, space, draft)),
        Op::Atomic(Atomic::Store, space, ordering) if ordering.order == Order::Sequential => {
            Some(atomic::sequential_store(space, ordering, draft))
        }
        Op::MaskedLoad(_) | Op::MaskedStore(_) | Op::Gather(..) | Op::Scatter(..) => memory::simplify(draft),
        Op::Extract(lane) => lanes::known_lane(draft.arg(0), lane),
        Op::Splat | Op::Any | Op::Permute if !draft.ty().is_vector() && is_scalar(0) => Some(draft.arg(0)),
        Op::Insert(_) if is_scalar(0) => Some(draft.arg(1)),
        Op::MaskBits if is_scalar(0) => Some(draft.arg(0).select(1.like(draft), 0)),
        Op::Insert(_) | Op::MaskBits if is_constant() => lanes::fold(draft),
        Op::Shuffle(_) | Op::Permute | Op::Widen(..) | Op::Narrow(_) if is_constant() => Some(lanes::one_by_one(draft)),
        // Carries in long arithmetic are cut to 32 bits and extended again, which need not move any lane.
        Op::Widen(Convert::ZExt, half) if draft.arg(0).op() == Op::Narrow(Convert::Wrap) => {
            Some(draft.arg(0).arg((half == Half::High).into()) & draft.arg(0).ty().ones() as i64)
        }
        Op::Widen(op, _) if !draft.ty().is_bool() => {
            Some(draft.arg(0).uniform()?.convert(op, draft.ty().scalar).splat(draft.ty().lanes))
        }
        _ => None,
    }
}

/// Emits the work of a draft that the target refuses.
pub fn expand(draft: Term<'_>) -> Term<'_> {
    let (emitter, ty) = (draft.emitter, draft.ty());
    let expansion = match (draft.op(), &draft.args()[..]) {
        (Op::Unary(op), &[x]) if ty.is_float() => float::unary(op, x),
        (Op::Unary(op), &[x]) => integer::count_bits(op, x),
        (Op::Binary(op), &[x, y]) if ty.is_float() => float::binary(op, x, y),
        (Op::Binary(op), &[x, y]) if ty.is_narrow() => narrow::binary(op, x, y),
        (Op::DotPairs, &[x, y]) => Some(narrow::dot_pairs(x, y)),
        (Op::DotQuads, &[x, y]) => Some(narrow::dot_quads(x, y)),
        (Op::SumDistances, &[x, y]) => Some(narrow::sum_distances(x, y)),
        (Op::NonWrapping(op), &[x, y]) => Some(narrow::non_wrapping(op, x, y)),
        (Op::Binary(op), &[x, y]) => integer::binary(op, x, y),
        (Op::Compare(op), &[x, y]) => integer::compare(op, x, y),
        (Op::Select, &[condition, x, y]) if !condition.ty().is_vector() => Some(condition.splat(ty.lanes).select(x, y)),
        (Op::Select, &[condition, x, y]) => Some((condition & x) | (!condition & y)),
        (Op::Splat, &[condition]) => {
            let words = condition.select(emitter.constant(Type::I32, 0), -1).splat(emitter.lanes);
            Some(words.reinterpret(emitter.lane_type(ty.lanes)).equals(0))
        }
        (Op::Any, &[mask]) => Some(mask.mask_bits().differs(0)),
        (Op::Convert(op), &[x]) => convert::same_lanes(op, x, ty.scalar),
        (Op::Widen(op, half), &[x]) => convert::widen(op, half, x, ty),
        (Op::Narrow(op), &[low, high]) => convert::narrow(op, [low, high]),
        (Op::Shuffle(pattern), &[x, y]) => {
            let pattern = emitter.func()[pattern].to_vec();
            Some(lanes::shuffle(x, y, &pattern))
        }
        (Op::Atomic(op, space, ordering), args) => Some(atomic::expand(op, space, ordering, ty, args)),
        (Op::Prefetch, _) => Some(emitter.nothing()),
        (op, _) => op.access().map(|access| memory::expand(access, draft)),
    };
    expansion.unwrap_or_else(|| lanes::one_by_one(draft))
}
