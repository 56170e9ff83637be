//! Builds loops over a work-item's own rows, in which an iteration may load what an earlier one stored or chose.

use super::idiom::{Idiom, idiom};
use super::kernel::LARGEST_BUFFER;
use super::stream::advanced;
use super::*;
use crate::number::Scalar::*;

impl Builder {
    /// A parameter that leads to a row of `length` elements for each work-item.
    fn rows(&mut self, length: usize) -> Option<Expr> {
        let (all, scalar) = (Some(length * self.work_items()).filter(|&all| all <= LARGEST_BUFFER)?, self.scalar());
        let (buffer, padding) = self.tight_buffer(scalar, all);
        Some(advanced(self.parameter(Type::Pointer(Space::Global, scalar), buffer), padding))
    }

    fn own_row(&self, rows: Expr, length: usize) -> Expr {
        rows.offset(self.global_id().cast(Int).by(Op::Mul, length as u64))
    }

    fn row_limit(&mut self, length: usize) -> Expr {
        let later = self.below(length + 1);
        self.constant_or_parameter(Int, length, later)
    }

    /// Assigns to `place` a value that is mostly made of `operands`.
    fn computed_from(&mut self, place: Expr, operands: Vec<Expr>) -> Statement {
        let outer = std::mem::replace(&mut self.scope.favorites, operands);
        let statement = self.update(place);
        self.scope.favorites = outer;
        statement
    }

    /// `to[i] = f(to[i - 1], from[i], from[i - 1])`, as in dynamic programming. The two rows swap their parts after each
    /// pass, and may overlap. Some loops skip the store, or have a second one that may get in its way.
    pub(super) fn running_rows(&mut self) -> Option<Idiom> {
        let width = 3 + self.below(70);
        let distance = self.pick(&[width, width, width, 0, 1, 5, 20]);
        let (rows, limit) = (self.rows(width + distance)?, self.row_limit(width));
        idiom(move |builder, _| {
            let own = builder.own_row(rows, width + distance);
            let [from, to, spare] = [(); 3].map(|()| builder.declare(own.ty, Vec::new()));
            let [pass, i] = [(); 2].map(|()| builder.declare(Int.into(), vec![0]));
            let behind = |row: &Expr, steps: u32| row.clone().element(i.clone().by(Op::Sub, steps));
            let operands = vec![behind(&to, builder.pick(&[1, 1, 1, 2])), behind(&from, 0), behind(&from, 1)];
            let store = builder.computed_from(behind(&to, 0), operands.clone());
            let mut body = vec![builder.perhaps_conditional(store)];
            if builder.chance(25) {
                let place = builder.pick(&[behind(&to, 0), behind(&to, 1), behind(&from, 0), behind(&from, 2)]);
                body.insert(builder.below(2), builder.computed_from(place, operands));
            }
            let mut step = vec![count(&i, 2, limit, body)];
            let swaps = [(&spare, &from), (&from, &to), (&to, &spare)];
            step.extend(swaps.map(|(place, value)| Statement::assign(place.clone(), value.clone())));
            let passes = builder.trip_count(3, true).cast(Int);
            let starts = [Statement::assign(from, own.clone()), Statement::assign(to, advanced(own, distance))];
            [&starts[..], &[count(&pass, 0, passes, step)]].concat()
        })
    }

    /// `if (x[i] > x[at]) at = i`. Some loops treat the two sides differently, or change `x` as they go.
    pub(super) fn best_index(&mut self) -> Option<Idiom> {
        let width = 1 + self.below(100);
        let (rows, limit) = (self.rows(width)?, self.row_limit(width));
        idiom(move |builder, _| {
            let own = builder.own_row(rows, width);
            let [at, i] = [(); 2].map(|()| builder.declare(Int.into(), vec![0]));
            let op = if own.ty.scalar().is_real() { Op::Mul } else { Op::Xor };
            let keys = [builder.pick(&[1, 3]), builder.pick(&[3, 3, 3, 1])];
            let [offer, best] = [(&i, keys[0]), (&at, keys[1])].map(|(index, key)| {
                let element = own.clone().element(index.clone());
                if keys[0] == 1 { element } else { element.by(op, key) }
            });
            let test = offer.op(builder.pick(&[Op::Lt, Op::Gt, Op::Le, Op::Ge]), best);
            let mut body = vec![Statement::when(test, vec![Statement::assign(at.clone(), i.clone())])];
            if builder.chance(15) {
                body.push(builder.update(own.element(i.clone().by(Op::Div, 2))));
            }
            [vec![count(&i, 0, limit, body)], builder.traced(at)].concat()
        })
    }

    /// `for (k...) for (c...) sums[c] = f(sums[c], x[k], x[k * width + c])`, which treats a private array as a vector.
    pub(super) fn private_vector(&mut self) -> Option<Idiom> {
        let (width, depth): (usize, _) = (self.pick(&[8, 12, 16, 32, 64]), 1 + self.below(5));
        let (rows, limit) = (self.rows(width * depth)?, self.row_limit(depth));
        idiom(move |builder, _| {
            let (own, scalar) = (builder.own_row(rows, width * depth), builder.scalar());
            let sums = builder.declare(Type::Array(Space::Private, scalar, width + 1), vec![0]);
            let [k, c] = [(); 2].map(|()| builder.declare(Int.into(), vec![0]));
            let along = |body: Statement| count(&c, 0, Expr::number(Int, width as u64), vec![body]);
            let sum = sums.clone().element(c.clone());
            let weight = own.clone().element(k.clone().by(Op::Mul, width as u64).op(Op::Add, c.clone()));
            let updated = sums.element(c.clone().by(Op::Add, builder.pick(&[0, 0, 0, 1])));
            let update = builder.computed_from(updated, vec![sum.clone(), weight, own.clone().element(k.clone())]);
            let result = builder.convert(sum, own.ty.scalar().into());
            vec![count(&k, 0, limit, vec![along(update)]), along(Statement::assign(own.element(c.clone()), result))]
        })
    }
}

fn count(counter: &Expr, first: u32, limit: Expr, body: Block) -> Statement {
    Statement::count(counter.clone(), [Expr::number(Int, first), limit, Expr::number(Int, 1)], body)
}
