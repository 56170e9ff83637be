//! Builds numbers and conditions. `depth` bounds how far operations nest.

use super::index::Affine;
use super::*;
use crate::number::Number;
use crate::number::Scalar::*;

const COMPARISONS: [Op; 8] = [Op::Lt, Op::Lt, Op::Lt, Op::Le, Op::Gt, Op::Ge, Op::Eq, Op::Ne];

impl Builder {
    /// A constant's bits, often those of an edge case.
    pub(super) fn bits(&mut self, scalar: Scalar) -> u64 {
        if scalar.is_real() {
            let (denormal, large) = match scalar {
                Half => (3e-6, 6e4),
                Float => (1e-39, 3e9),
                _ => (1e-310, 3e9),
            };
            let values = [0.0, -0.0, 1.0, -1.0, 0.5, 2.5, -3.25, 0.1, 1e-3, 300.0, denormal, large];
            return scalar.encode(Number::Real(self.pick(&values)));
        }
        let (lowest, highest) = scalar.range();
        let (small, any) = (self.below(10) as i128, self.rng.u64(..).into());
        let power = 1 << self.below(scalar.width() as usize);
        scalar.encode(Number::Integer(self.pick(&[
            small,
            small,
            small,
            -small,
            any,
            power,
            power - 1,
            lowest,
            highest,
        ])))
    }

    pub(super) fn constant(&mut self, ty: Type) -> Expr {
        Expr::new(ExprKind::Constant(self.bits(ty.scalar())), ty, [])
    }

    pub(super) fn value(&mut self, ty: Type, depth: usize) -> Expr {
        if depth == 0 || self.chance(12) {
            let leaf = self.leaf(ty, depth);
            return self.convert(leaf, ty);
        }
        let inner = depth - 1;
        match self.below(12) {
            0 => {
                let condition =
                    if ty.lanes() > 1 && self.chance(60) { self.comparison(ty, inner) } else { self.condition(inner) };
                condition.choose(self.value(ty, inner), self.value(ty, inner))
            }
            1 => {
                let from = ty.with(self.scalar());
                let value = self.value(from, inner);
                self.convert(value, ty)
            }
            2 | 3 => {
                let loaded = self.load(ty.lanes(), inner).unwrap_or_else(|| self.constant(ty));
                self.convert(loaded, ty)
            }
            4 | 5 if ty.lanes() > 1 => self.vector_operation(ty, inner),
            4 => self.condition(inner).cast(ty),
            _ if ty.scalar().is_real() => self.real_operation(ty, inner),
            6 if ty.scalar().size() < 4 => self.widened_sum(ty, inner),
            _ => self.integer_operation(ty, inner),
        }
    }

    fn favorite(&mut self) -> Option<Expr> {
        self.find(|scope| &scope.favorites, |_| true).filter(|_| !self.wants_uniform && self.chance(80))
    }

    /// A variable, an id or a constant, of any type but preferably `ty`.
    fn leaf(&mut self, ty: Type, depth: usize) -> Expr {
        if let Some(favorite) = self.favorite() {
            return favorite;
        }
        let wants_uniform = self.wants_uniform;
        let is_usable = |named: &Named| named.place.ty.is_number() && (named.is_uniform || !wants_uniform);
        let found = match self.below(10) {
            0 => None,
            1 | 2 => self.bounded().map(|bounded| bounded.value),
            3 if wants_uniform => self.disguised_uniform(),
            4 if depth > 0 => self.load(ty.lanes(), 0),
            kind => {
                let exact =
                    self.find(|scope| &scope.named, |named| kind > 5 && is_usable(named) && named.place.ty == ty);
                exact.or_else(|| self.find(|scope| &scope.named, is_usable)).map(|named| named.place)
            }
        };
        found.unwrap_or_else(|| self.constant(ty))
    }

    /// A value that is the same throughout a group, though it is made from ones that are not.
    fn disguised_uniform(&mut self) -> Option<Expr> {
        let local_id = self.scope.local_id.clone()?;
        Some(match self.below(3) {
            0 => local_id.by(Op::Div, self.group_size() as u64),
            1 => local_id.clone().by(Op::Or, 1023),
            _ => Expr::query(Query::GlobalId, Some(0)).op(Op::Sub, Expr::query(Query::LocalId, Some(0))),
        })
    }

    pub(super) fn convert(&mut self, value: Expr, ty: Type) -> Expr {
        let (from, scalar) = (value.ty, ty.scalar());
        if from.lanes() > 1 && (from.lanes() != ty.lanes() || self.chance(20)) {
            let lanes = self.swizzle_lanes(from.lanes(), ty.lanes());
            let swizzled = Expr::new(ExprKind::Swizzle(lanes), ty.with(from.scalar()), [value]);
            return self.convert_lanes(swizzled, scalar);
        }
        let converted = self.convert_lanes(value, scalar);
        if converted.ty == ty { converted } else { Expr::new(ExprKind::Compose, ty, [converted]) }
    }

    fn convert_lanes(&mut self, value: Expr, scalar: Scalar) -> Expr {
        let ty = value.ty.with(scalar);
        let percent = if self.numbers == Numbers::Mixed { 5 } else { 30 };
        let saturates = !scalar.is_real() && value.ty != ty && (value.ty.scalar().is_real() || self.chance(percent));
        if saturates { Expr::new(ExprKind::Saturate, ty, [value]) } else { value.cast(ty) }
    }

    fn load(&mut self, lanes: usize, depth: usize) -> Option<Expr> {
        if let Some(favorite) = self.favorite() {
            return Some(favorite);
        }
        let wants_uniform = self.wants_uniform;
        let window = self.window(|window| match window.access {
            Access::Input | Access::Shared => !wants_uniform || matches!(window.pointer.kind, ExprKind::Variable(_)),
            Access::Private | Access::Owned { .. } => !wants_uniform,
            Access::Atomic(_) => false,
        })?;
        let is_moved = self.scope.pointers.iter().any(|(pointer, _)| *pointer == window.pointer);
        if wants_uniform && is_moved {
            return None;
        }
        if matches!(window.access, Access::Owned { .. }) || self.chance(75) {
            return Some(self.element(window, lanes, depth));
        }
        // The work-items that fail the test hold addresses that must not be touched.
        let index = self.affine().value;
        let otherwise = self.constant(window.pointer.ty.scalar().into());
        Some(self.is_within(index.clone(), window.length).choose(window.pointer.element(index), otherwise))
    }

    fn apply(&mut self, op: Op, ty: Type, count: usize, depth: usize) -> Expr {
        Expr { kind: ExprKind::Apply(op), ty, operands: (0..count).map(|_| self.value(ty, depth)).collect() }
    }

    fn real_operation(&mut self, ty: Type, depth: usize) -> Expr {
        use Op::*;
        let (op, count) = match self.below(8) {
            0 => (self.pick(&[Negate, Fabs, Sqrt, Floor, Ceil, Trunc, Rint]), 1),
            1 if ty.scalar() != Half => (Fma, 3),
            2 => (self.pick(&[Div, Fmin, Fmax]), 2),
            _ => (self.pick(&[Add, Sub, Mul]), 2),
        };
        self.apply(op, ty, count, depth)
    }

    fn integer_operation(&mut self, ty: Type, depth: usize) -> Expr {
        use Op::*;
        let (scalar, unsigned) = (ty.scalar(), ty.with(ty.scalar().integer(false)));
        match self.below(16) {
            0..=5 => {
                // Unsigned types wrap, except that C multiplies two `ushort`s as `int`s.
                let (op, through) =
                    (self.pick(&[Add, Add, Sub, Mul]), if ty == UShort.into() { UInt.into() } else { unsigned });
                let is_promoted = ty.lanes() == 1 && scalar.size() < 4 && scalar != UShort;
                self.apply(op, if is_promoted { ty } else { through }, 2, depth).cast(ty)
            }
            6 | 7 => {
                let op = self.pick(&[And, Or, Xor, Xor]);
                self.apply(op, ty, 2, depth)
            }
            8 | 9 => {
                let count =
                    if self.chance(60) { Expr::number(ty, self.below(40) as u64) } else { self.value(ty, depth) };
                self.value(ty, depth).op(self.pick(&[Shl, Shr, Shr]), count)
            }
            10 => {
                let divisor = self.pick(&[2, 3, 5, 7, 8, 10, 64, 100, -3]);
                self.value(ty, depth).by(self.pick(&[Div, Rem]), divisor)
            }
            11 => {
                // A lane that the test turns off would divide by zero.
                let (divisor, op) = (self.value(ty, 0), self.pick(&[Div, Rem]));
                if ty.lanes() > 1 {
                    return self.value(ty, depth).op(op, divisor.by(And, 30).by(Or, 1));
                }
                divisor.clone().by(Gt, 0).choose(self.value(ty, depth).op(op, divisor), self.constant(ty))
            }
            12 if ty.lanes() == 1 && self.chance(30) => self.clamp_by_choices(ty, depth),
            choice if choice == 12 || choice > 13 && self.numbers != Numbers::Mixed => {
                match self.pick(&[Min, Max, Min, Max, Rotate, MulHi, AddSat, SubSat, Hadd, Rhadd, AbsDiff, Bitselect]) {
                    AbsDiff => Expr { ty: unsigned, ..self.apply(AbsDiff, ty, 2, depth) }.cast(ty),
                    op => self.apply(op, ty, if op == Bitselect { 3 } else { 2 }, depth),
                }
            }
            13 => match self.pick(&[Complement, Clz, Popcount, Negate, Abs]) {
                Negate => self.apply(Negate, unsigned, 1, depth).cast(ty),
                Abs => Expr::new(ExprKind::Apply(Abs), unsigned, [self.value(ty, depth).by(Or, 1)]).cast(ty),
                op => self.apply(op, ty, 1, depth),
            },
            _ => {
                let affine = self.affine().value;
                self.convert(affine, ty)
            }
        }
    }

    /// `x < low ? low : x > high ? high : x`, or the other way round. `low` may be above `high`.
    fn clamp_by_choices(&mut self, ty: Type, depth: usize) -> Expr {
        let value = self.value(ty, depth);
        let mut ends = [(Op::Lt, self.constant(ty)), (Op::Gt, self.constant(ty))];
        ends.rotate_left(self.below(2));
        ends.into_iter()
            .fold(value.clone(), |inner, (beyond, end)| value.clone().op(beyond, end.clone()).choose(end, inner))
    }

    pub(super) fn comparison(&mut self, ty: Type, depth: usize) -> Expr {
        self.value(ty, depth).op(self.pick(&COMPARISONS), self.value(ty, depth))
    }

    /// An `int` that is 0 or 1, and likely to be each somewhere.
    pub(super) fn condition(&mut self, depth: usize) -> Expr {
        if !self.wants_uniform
            && self.chance(20)
            && let Some(flag) = self.find(|scope| &scope.flags, |_| true)
        {
            return flag.cast(Int);
        }
        match self.below(12) {
            0 if depth > 0 => {
                self.condition(depth - 1).op(self.pick(&[Op::Both, Op::Either]), self.condition(depth - 1))
            }
            1 if depth > 0 => Expr::new(ExprKind::Apply(Op::Not), Int, [self.condition(depth - 1)]),
            2..=4 => {
                let (modulus, op) = (self.pick(&[2, 3, 4, 7]), self.pick(&[Op::Eq, Op::Ne]));
                self.value(UInt.into(), depth).by(Op::Rem, modulus).by(op, 0)
            }
            5 | 6 => match self.number_type() {
                ty if ty.lanes() == 1 => self.comparison(ty, depth),
                ty => Expr::new(ExprKind::Apply(self.pick(&[Op::Any, Op::All])), Int, [self.comparison(ty, depth)]),
            },
            7 if !self.wants_uniform && self.scope.local_id.is_some() => {
                let (id, limit) =
                    (self.scope.local_id.clone().unwrap_or_else(|| Expr::number(Int, 0)), self.group_size());
                let limit = self.small(limit).cast(id.ty);
                id.op(self.pick(&[Op::Lt, Op::Lt, Op::Eq]), limit)
            }
            _ => {
                let Affine { value, highest, .. } = self.affine();
                let limit = match self.bounded().filter(|_| self.chance(40)) {
                    Some(other) => other.value.cast(value.ty),
                    None => Expr::number(value.ty, self.below(highest.clamp(0, 1 << 20) as usize + 2) as u64),
                };
                value.op(self.pick(&COMPARISONS), limit)
            }
        }
    }

    /// A uniform integer in `0..=highest`.
    pub(super) fn small(&mut self, highest: usize) -> Expr {
        let known = self.find(|scope| &scope.bounded, |one| one.is_uniform && one.highest <= highest);
        match (self.below(4), known) {
            (0, Some(known)) => known.value,
            (1, _) => self.uniformly(true, |builder| builder.value(UInt.into(), 1)).by(Op::Rem, highest as u64 + 1),
            _ => Expr::number(Int, self.below(highest + 1) as u64),
        }
    }
}
