//! Builds ids and indices: nearly linear in the ids, and wrapped, clamped or narrowed where a stride analysis may
//! not notice.

use super::*;
use crate::number::Scalar::*;

const INDEX_TYPES: [Scalar; 7] = [Int, Int, Int, UInt, UInt, ULong, Long];

/// An integer and the values that it would lie between if it did not wrap.
pub(super) struct Affine {
    pub value: Expr,
    pub lowest: i128,
    pub highest: i128,
}

/// 1, 2 or 4, which the compiler cannot tell.
fn span(ty: Type) -> Expr {
    Expr::number(ty, 1).op(Op::Shl, Expr::query(Query::GlobalSize, Some(0)).by(Op::Rem, 3).cast(ty))
}

/// The lower index of a butterfly.
fn spread(id: Expr) -> Expr {
    let within = id.clone().op(Op::And, span(id.ty).by(Op::Sub, 1));
    id.by(Op::Mul, 2).op(Op::Sub, within)
}

impl Builder {
    /// Lets the function use its ids, and returns its number in the whole range.
    pub(super) fn ids(&mut self) -> Expr {
        let launch = self.program.launch.clone();
        for (axis, &extent) in launch.global.iter().enumerate() {
            let scalar = self.pick(&INDEX_TYPES);
            let position = self.position(Query::GlobalId, axis, scalar);
            self.add_id(position, extent, false);
            if let Some(&local) = launch.local.get(axis) {
                self.add_id(Expr::query(Query::LocalId, Some(axis)).cast(scalar), local, false);
                self.add_id(Expr::query(Query::GroupId, Some(axis)).cast(scalar), extent.div_ceil(local), true);
            }
            if !launch.offset.is_empty() {
                let raw = self.define(Expr::query(Query::GlobalId, Some(axis)).cast(scalar));
                self.expose(raw, false, false);
            }
        }
        if !launch.local.is_empty() {
            let (scalar, size) = (self.pick(&INDEX_TYPES), self.group_size());
            let id = self.linear(Query::LocalId, Query::LocalSize, scalar);
            self.scope.local_id = Some(self.add_id(id, size, false));
            self.add_id(Expr::query(Query::LocalSize, Some(0)).cast(scalar), launch.local[0] + 1, true);
        }
        if self.has_sub_groups {
            let size = self.program.sub_group_size;
            self.add_id(Expr::query(Query::SubGroupLocalId, None), size, false);
            self.add_id(Expr::query(Query::SubGroupId, None), self.group_size().div_ceil(size), false);
        }
        let scalar = self.pick(&INDEX_TYPES);
        let id = self.linear(Query::GlobalId, Query::GlobalSize, scalar);
        self.add_id(id, self.work_items(), false)
    }

    fn add_id(&mut self, id: Expr, count: usize, is_uniform: bool) -> Expr {
        let value = if self.chance(75) { self.define(id) } else { id };
        self.scope.bounded.push(Bounded { value: value.clone(), highest: count - 1, is_uniform, is_argument: false });
        value
    }

    /// An id, counted from zero.
    fn position(&mut self, id: Query, axis: usize, scalar: Scalar) -> Expr {
        let (raw, launch) = (Expr::query(id, Some(axis)), &self.program.launch);
        let is_whole = launch.local.get(axis).is_some_and(|&local| launch.global[axis].is_multiple_of(local));
        if id == Query::GlobalId && is_whole && self.chance(25) {
            let [group, size, local] = [Query::GroupId, Query::LocalSize, Query::LocalId]
                .map(|part| Expr::query(part, Some(axis)).cast(scalar));
            return group.op(Op::Mul, size).op(Op::Add, local);
        }
        if id != Query::GlobalId || self.program.launch.offset.is_empty() {
            return raw.cast(scalar);
        }
        let through = self.pick(&[UInt, ULong]);
        raw.cast(through).op(Op::Sub, Expr::query(Query::GlobalOffset, Some(axis)).cast(through)).cast(scalar)
    }

    /// An id over all dimensions, mostly with the first changing fastest.
    pub(super) fn linear(&mut self, id: Query, size: Query, scalar: Scalar) -> Expr {
        let mut axes: Vec<_> = (0..self.program.launch.global.len()).collect();
        match (id, self.below(8)) {
            (Query::GlobalId, 0) => return Expr::query(Query::GlobalLinearId, None).cast(scalar),
            (Query::LocalId, 0) => return Expr::query(Query::LocalLinearId, None).cast(scalar),
            (_, 1) => {}
            _ => axes.reverse(),
        }
        let outermost = self.position(id, axes[0], scalar);
        axes[1..].iter().fold(outermost, |outer, &axis| {
            outer.op(Op::Mul, Expr::query(size, Some(axis)).cast(scalar)).op(Op::Add, self.position(id, axis, scalar))
        })
    }

    /// How many work-items this group has.
    pub(super) fn local_count(&self) -> Expr {
        let size = |axis| Expr::query(Query::LocalSize, Some(axis));
        (1..self.program.launch.global.len()).fold(size(0), |count, axis| count.op(Op::Mul, size(axis)))
    }

    /// Deals memory out by some permutation of `id`, which is below `owners`.
    pub(super) fn ownership(&mut self, id: Expr, owners: usize) -> Access {
        Access::Owned { owner: self.permuted(id, owners), owners, is_interleaved: self.chance(50) }
    }

    /// A permutation of `id`, which is below `owners`. Often that is `id` itself.
    pub(super) fn permuted(&mut self, id: Expr, owners: usize) -> Expr {
        let count = owners as u64;
        match self.below(13) {
            0 => Expr::number(id.ty, count - 1).op(Op::Sub, id),
            1 => id.by(Op::Add, self.below(owners) as u64).by(Op::Rem, count),
            2 if owners.is_multiple_of(2) => id.by(Op::Xor, 1),
            3 if owners.is_power_of_two() => {
                id.by(Op::Mul, self.pick(&[1, 3, 5])).by(Op::Add, 3).by(Op::And, count - 1)
            }
            4 if owners <= 256 => id.by(Op::Add, 256).cast(UChar).cast(Int),
            5 if owners.is_multiple_of(8) => id.clone().op(Op::Xor, span(id.ty)),
            6 if owners.is_multiple_of(16) => {
                let side = id.clone().by(Op::Div, count / 2).op(Op::Mul, span(id.ty));
                spread(id.by(Op::Rem, count / 2)).op(Op::Add, side)
            }
            7 if owners.is_multiple_of(8) => id.by(Op::Xor, self.pick(&[2, 3, 4, 7])),
            // Even ids fill the first half of each eight places, and odd ones the second.
            8 if owners.is_multiple_of(8) => {
                let eights = id.clone().by(Op::Shr, 3).by(Op::Shl, 3);
                let half = id.clone().by(Op::And, 1).by(Op::Shl, 2);
                eights.op(Op::Or, half.op(Op::Or, id.by(Op::Shr, 1).by(Op::And, 3)))
            }
            _ => id,
        }
    }

    pub(super) fn bounded(&mut self) -> Option<Bounded> {
        // The latest are the linear id and the counters of the loops around.
        let wants_uniform = self.wants_uniform;
        let latest = self.scope.bounded.last().filter(|latest| latest.is_uniform || !wants_uniform).cloned();
        latest
            .filter(|_| self.chance(35))
            .or_else(|| self.find(|scope| &scope.bounded, |one| one.is_uniform || !wants_uniform))
    }

    /// A sum of multiples of ids and counters.
    pub(super) fn affine(&mut self) -> Affine {
        let scalar = self.pick(&INDEX_TYPES);
        let mut sum = self.term(scalar);
        for _ in 0..self.pick(&[0, 0, 0, 1, 1, 2]) {
            let (Affine { value, lowest, highest }, term) = (sum, self.term(scalar));
            sum = if self.chance(85) {
                Affine { value: value.op(Op::Add, term.value), lowest, highest: highest + term.highest }
            } else {
                Affine { value: value.op(Op::Sub, term.value), lowest: lowest - term.highest, highest }
            };
        }
        match self.pick(&[0, 0, 0, 0, 1, 2, 7, -1, -1, -3, -17, 120, 250]) {
            0 => sum,
            step => {
                Affine { value: sum.value.by(Op::Add, step), lowest: sum.lowest + step, highest: sum.highest + step }
            }
        }
    }

    fn term(&mut self, scalar: Scalar) -> Affine {
        let (value, highest) = match self.bounded().filter(|_| self.chance(92)) {
            Some(Bounded { value, highest, .. }) => (value.cast(scalar), highest as i128),
            None => (self.value(UInt.into(), 0).by(Op::And, 7).cast(scalar), 7),
        };
        let factor = self.pick(&[2, 2, 3, 4, 8]);
        let (value, highest) = match (self.below(16), self.find(|scope| &scope.bounded, |one| one.is_uniform)) {
            (0 | 1, _) => (value.by(Op::Mul, factor), highest * factor),
            (2, _) => (value.by(Op::Shl, 1), highest * 2),
            (3, _) => (value.by(Op::Div, factor), highest / factor),
            (4, _) => (value.by(Op::Rem, factor), factor - 1),
            (5, _) => (Expr::number(scalar, highest).op(Op::Sub, value), highest),
            (6, Some(stride)) => (value.op(Op::Mul, stride.value.cast(scalar)), highest * stride.highest as i128),
            (7, _) => (value.by(self.pick(&[Op::Or, Op::Xor]), factor), highest + factor),
            (8, _) => (spread(value), highest * 2),
            (9, _) => (value.op(Op::Xor, span(scalar.into())), highest + 4),
            _ => (value, highest),
        };
        Affine { value, lowest: 0, highest }
    }

    /// An integer in `0..length`. `depth` bounds the loads that it may itself contain.
    pub(super) fn index(&mut self, length: usize, depth: usize) -> Expr {
        if length == 1 || self.chance(10) {
            return Expr::number(Int, self.below(length) as u64);
        }
        // One that nearly fits is wrapped or clamped in a few tiles only, which is what speculation is for.
        let tries = if self.is_regular() { 4 } else { 1 };
        let excess = |affine: &Affine| (affine.highest - length as i128 - 8).max(-affine.lowest - 8).max(0);
        let first = self.affine();
        let Affine { value, lowest, highest } =
            (1..tries).fold(first, |best, _| if excess(&best) == 0 { best } else { self.affine() });
        let (scalar, length) = (value.ty.scalar(), length as i128);
        if lowest >= 0 && highest < length && self.chance(85) {
            return value;
        }
        let (signed, unsigned) = (value.clone().cast(scalar.integer(true)), value.clone().cast(scalar.integer(false)));
        match self.below(14) {
            13 => {
                // Mirrored at both ends.
                let [first, last] = [1 - length, 2 * length - 2].map(|bound| Expr::number(signed.ty, bound));
                let near = Expr::new(ExprKind::Apply(Op::Clamp), signed.ty, [signed, first, last.clone()]);
                let raised = near.clone().op(Op::Max, Expr::number(near.ty, 0).op(Op::Sub, near));
                let lowered = last.op(Op::Sub, raised.clone());
                match self.chance(50) {
                    true => raised.op(Op::Min, lowered),
                    false => raised.clone().by(Op::Lt, length).choose(raised, lowered),
                }
            }
            10 | 11 => {
                // A large constant goes in with 32 bits and comes out with 64.
                let (large, narrow) =
                    (self.pick(&[1 << 16, 1 << 24, 1 << 31, (1 << 32) - length]), self.pick(&[Int, UInt]));
                let wrapped = unsigned.by(Op::Rem, length).cast(UInt).by(Op::Add, large).cast(narrow);
                wrapped.cast(Long).by(Op::Sub, narrow.decode(large as u64).integer())
            }
            0 => {
                let [first, last] = [0, length - 1].map(|bound| Expr::number(signed.ty, bound));
                Expr::new(ExprKind::Apply(Op::Clamp), signed.ty, [signed, first, last])
            }
            1 => unsigned.by(Op::Min, length - 1),
            2 => signed.by(Op::Max, 0).by(Op::Min, length - 1),
            3 => value.by(Op::And, (1 << length.ilog2()) - 1),
            4 => self.is_within(value.clone(), length as usize).choose(value, Expr::number(scalar, 0)),
            5 if length >= 256 => value.cast(UChar),
            6 if length >= 256 => value.cast(Char).cast(Int).by(Op::Add, 128),
            7 => signed.by(Op::Rem, length).by(Op::Add, length).by(Op::Rem, length),
            8 if depth > 0 => self.value(UInt.into(), depth - 1).by(Op::Rem, length),
            9 => {
                // This wraps after a few work-items.
                let narrow = self.pick(&[UShort, UInt]);
                unsigned.cast(UInt).by(Op::Add, narrow.range().1 - 4).cast(narrow).cast(ULong).by(Op::Rem, length)
            }
            _ => {
                let is_fit = |one: &Bounded| one.is_argument && (1..=length).contains(&(one.highest as i128));
                let modulus = self.find(|scope| &scope.bounded, is_fit).filter(|_| self.chance(50));
                let modulus = modulus.map_or(Expr::number(unsigned.ty, length), |known| known.value.cast(unsigned.ty));
                unsigned.op(Op::Rem, modulus)
            }
        }
    }

    /// Tests whether an integer is in `0..length`.
    pub(super) fn is_within(&mut self, value: Expr, length: usize) -> Expr {
        let scalar = value.ty.scalar();
        if scalar.is_signed() && self.chance(60) {
            return value.clone().by(Op::Ge, 0).op(Op::Both, value.by(Op::Lt, length as u64));
        }
        value.cast(scalar.integer(false)).by(Op::Lt, length as u64)
    }

    /// A place in the window that this work-item may use, of `lanes` elements if there is room.
    pub(super) fn element(&mut self, window: Window, lanes: usize, depth: usize) -> Expr {
        let Window { pointer, length, access } = window;
        let Access::Owned { owner, owners, is_interleaved } = access else {
            let lanes = if lanes <= length { lanes } else { 1 };
            let element = pointer.element(self.index(length - lanes + 1, depth));
            return Expr { ty: Type::Number(element.ty.scalar(), lanes), ..element };
        };
        let slots = length / owners;
        let slot = self.index(slots, depth).cast(owner.ty);
        let (outer, stride, inner) = if is_interleaved { (slot, owners, owner) } else { (owner, slots, slot) };
        let outer = outer.by(Op::Mul, stride as u64);
        if self.chance(25) { pointer.offset(outer).element(inner) } else { pointer.element(outer.op(Op::Add, inner)) }
    }
}
