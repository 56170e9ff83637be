//! Builds the idioms of regular kernels, whose accesses a vectorizer merges, reorders and speculates on.

use super::index::Affine;
use super::*;
use crate::number::Scalar::*;

impl Builder {
    fn readable_window(&mut self, least: usize) -> Option<Window> {
        let is_readable = |window: &Window| matches!(window.access, Access::Input | Access::Shared | Access::Private);
        self.window(|window| is_readable(window) && window.length >= least)
    }

    /// Some of the numbers below `count`, perhaps out of order and perhaps twice.
    fn some_offsets(&mut self, count: usize) -> Vec<u64> {
        match self.below(3) {
            0 => (0..count as u64).collect(),
            1 => (0..count as u64).filter(|&offset| offset == 0 || self.chance(60)).collect(),
            _ => (0..count.min(5)).map(|_| self.below(count) as u64).collect(),
        }
    }

    /// Loads from neighbouring elements, or from the members of a record.
    pub(super) fn stencil(&mut self, _: Context) -> Option<Block> {
        let reach = self.pick(&[2, 2, 3, 4, 4, 5, 8, 16]);
        let Window { pointer, length, .. } = self.readable_window(reach)?;
        let first = if self.chance(50) {
            self.index(length - reach + 1, 1)
        } else {
            let scalar = self.pick(&[Int, UInt, ULong]);
            self.index(length / reach, 1).cast(scalar).by(Op::Mul, reach as u64)
        };
        let variable = self.declare(first.ty, Vec::new());
        let mut block = vec![Statement::assign(variable.clone(), first)];
        for offset in self.some_offsets(reach) {
            let element = match self.below(4) {
                0 => pointer.clone().offset(variable.clone()).element(Expr::number(Int, offset)),
                _ => pointer.clone().element(variable.clone().by(Op::Add, offset)),
            };
            block.extend(self.traced(element));
        }
        Some(block)
    }

    pub(super) fn record(&mut self, _: Context) -> Option<Block> {
        let window = self.window(|window| matches!(window.access, Access::Owned { .. }))?;
        self.record_in(window)
    }

    /// Stores to several of a work-item's own slots, one after another or as a vector.
    pub(super) fn record_in(&mut self, window: Window) -> Option<Block> {
        let Access::Owned { owner, owners, is_interleaved } = window.access else { return None };
        let (pointer, slots) = (window.pointer, window.length / owners);
        let (first, pitch) = if is_interleaved { (owner, owners) } else { (owner.by(Op::Mul, slots as u64), 1) };
        if pitch == 1 && [2, 3, 4, 8, 16].contains(&slots) && self.chance(30) {
            let ty = Type::Number(pointer.ty.scalar(), slots);
            return Some(vec![self.update(Expr { ty, ..pointer.element(first) })]);
        }
        let offsets = self.some_offsets(slots);
        let place = |offset: u64| pointer.clone().element(first.clone().by(Op::Add, offset * pitch as u64));
        let store = |offset| match self.below(4) {
            0 => self.update(place(offset)),
            1 => Statement::assign(place(offset), place(self.below(slots) as u64)),
            _ => Statement::assign(place(offset), self.value(pointer.ty.scalar().into(), 0)),
        };
        Some(offsets.into_iter().map(store).collect())
    }

    /// A uniform loop over two windows, as in a product of matrices.
    pub(super) fn dot_product(&mut self, context: Context) -> Option<Block> {
        let trips = self.trips(context)?;
        let counter = self.declare(Int.into(), vec![0]);
        let factor = |builder: &mut Self| {
            let Window { pointer, length, .. } = builder.readable_window(trips)?;
            let (count, rows) = (counter.clone(), length / trips);
            let other = builder.index(rows, 0).cast(Int);
            let (outer, pitch, inner) = if builder.chance(50) { (other, trips, count) } else { (count, rows, other) };
            Some(pointer.element(outer.by(Op::Mul, pitch as u64).op(Op::Add, inner)))
        };
        let factors = [factor(self)?, factor(self)?];
        let scalar = if factors[0].ty.scalar().is_real() { factors[0].ty.scalar() } else { UInt };
        let [left, right] = factors.map(|factor| self.convert(factor, scalar.into()));
        let total = self.declare(scalar.into(), vec![0]);
        let add = Statement::assign(total.clone(), total.clone().op(Op::Add, left.op(Op::Mul, right)));
        let bounds = [Expr::number(Int, 0), self.trip_count(trips, true).cast(Int), Expr::number(Int, 1)];
        Some([vec![Statement::count(counter, bounds, vec![add])], self.traced(total)].concat())
    }

    /// A uniform loop that steps an index, which starts from the work-item's ids and outlives the loop.
    pub(super) fn induction(&mut self, context: Context) -> Option<Block> {
        let trips = self.trips(context)?;
        let start = self.bounded()?;
        let step = self.bounded().filter(|step| step.is_uniform || self.chance(30));
        let (step, largest) = step.map_or((Expr::number(Int, 16), 16), |step| (step.value, step.highest));
        let [index, counter] = [self.pick(&[Int, UInt, ULong]), Int].map(|scalar| self.declare(scalar.into(), vec![0]));
        let highest = start.highest + trips * largest;
        self.scope.bounded.push(Bounded { value: index.clone(), highest, is_uniform: false, is_argument: false });
        let inner = Context { visits: context.visits * trips, ..context.inside(true) };
        let inner = inner.in_loop();
        let (mut body, after) = (self.block(inner), self.stencil(context).unwrap_or_default());
        self.scope.bounded.pop();
        body.push(Statement::assign(index.clone(), index.clone().op(Op::Add, step.cast(index.ty))));
        let bounds = [Expr::number(Int, 0), self.trip_count(trips, true).cast(Int), Expr::number(Int, 1)];
        let begin = Statement::assign(index.clone(), start.value.cast(index.ty));
        Some([vec![begin, Statement::count(counter, bounds, body)], after].concat())
    }

    /// A test on the ids that only a few work-items fail.
    pub(super) fn bounds_check(&mut self, context: Context) -> Option<Block> {
        let Affine { value, lowest, highest } = self.affine();
        let margin = self.pick(&[0, 1, 3, 20]);
        let is_inside = match self.below(3) {
            0 => value.clone().by(Op::Gt, lowest + margin).op(Op::Both, value.by(Op::Lt, highest - margin)),
            1 => value.by(Op::Ne, (lowest + highest) / 2),
            _ => value.by(Op::Le, highest - margin),
        };
        Some(vec![Statement::when(is_inside, self.block(context.inside(false)))])
    }
}
