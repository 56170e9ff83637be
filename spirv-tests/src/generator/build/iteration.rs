//! Builds the body of a [long loop](super::chunk): its stores, and the values that each iteration hands to the next.
//!
//! Most of these can be shared among lanes. Some need more, such as a running sum that is also stored, and some just cannot.

use super::function::mix;
use super::stream::Streams;
use super::*;
use crate::number::Scalar::*;

/// What one iteration can reach.
pub(super) struct Iteration {
    pub streams: Streams,
    /// Its indices in the inputs and in the output.
    pub read: Expr,
    pub written: Expr,
    /// The start of the work-item's part of the output.
    pub own_output: Expr,
    /// Where it is in that part, in `0..span`.
    pub position: Expr,
    pub span: usize,
    /// The most iterations of an inner loop, each of which reads one element further.
    pub taps: usize,
    pub context: Context,
}

/// Statements of an iteration, and the variables that they hand to the next.
#[derive(Default)]
struct Work {
    block: Block,
    carried: Vec<Expr>,
}

impl Builder {
    pub(super) fn iteration(&mut self, iteration: &Iteration) -> Block {
        let Iteration { streams, read, written, position, span, .. } = iteration;
        let bounded = Bounded { value: position.clone(), highest: span - 1, is_uniform: false, is_argument: false };
        self.scope.bounded.push(bounded);
        let mut work = Work::default();
        let mut block = self.with_inputs(streams, read, |builder| {
            if iteration.taps > 0 {
                builder.inner_loop(iteration, &mut work);
            }
            for _ in 0..builder.pick(&[1, 1, 1, 2, 2, 3]) {
                builder.add_work(iteration, &mut work);
            }
            match builder.chance(12) {
                true => vec![Statement::when(builder.rare_condition(*span / 4), work.block.clone())],
                false => work.block.clone(),
            }
        });
        self.scope.bounded.pop();
        let numbers: Vec<_> = work.carried.iter().filter(|carried| carried.ty.is_number()).cloned().collect();
        if !numbers.is_empty() && self.chance(30) {
            // Each lane must be given the running value that this stores.
            let (place, running) =
                (self.stream_element(&streams.output, written.clone(), streams.lanes), self.pick(&numbers));
            let store = Statement::assign(place.clone(), self.convert(running, place.ty));
            block.insert(self.below(block.len() + 1), store);
        }
        work.carried.into_iter().for_each(|carried| self.expose(carried, false, false));
        block
    }

    fn add_work(&mut self, iteration: &Iteration, work: &mut Work) {
        let Iteration { streams, written, own_output, span, .. } = iteration;
        match self.below(20) {
            0..6 => work.block.extend(self.store_output(streams, written)),
            6 | 7 => {
                // Several iterations may write one element, and the last of them wins.
                let place = self.place_by_key(own_output, *span, streams.lanes);
                let store = self.update(place);
                work.block.push(self.perhaps_conditional(store));
            }
            8 | 9 => self.private_array(iteration, work),
            10 => work.block.push(self.rare_exit(*span)),
            11 => work.block.extend(self.statements(iteration.context, 1)),
            12 => self.shifted_flags(iteration, work),
            _ => self.recurrence(streams.lanes, &iteration.position, work),
        }
    }

    /// A word whose bits say, one iteration after another, whether to store.
    fn shifted_flags(&mut self, iteration: &Iteration, work: &mut Work) {
        let scalar = self.pick(&[UInt, ULong]);
        let flags = self.carried(scalar.into(), work);
        let store = self.store_output(&iteration.streams, &iteration.written);
        work.block.push(Statement::when(flags.clone().by(Op::And, 0x8001).by(Op::Ne, 0), store));
        let shifted = flags.clone().by(self.pick(&[Op::Shr, Op::Shl]), self.pick(&[1, 1, 3]));
        work.block.push(Statement::assign(flags, shifted));
    }

    pub(super) fn perhaps_conditional(&mut self, statement: Statement) -> Statement {
        if self.chance(25) { Statement::when(self.condition(1), vec![statement]) } else { statement }
    }

    /// One of `count` numbers or vectors, chosen by the data or by an irregular index.
    fn place_by_key(&mut self, pointer: &Expr, count: usize, lanes: usize) -> Expr {
        let keys = self.pick(&[count, count.min(5)]) as u64;
        let key = if self.chance(60) { self.value(UInt.into(), 0).by(Op::Rem, keys) } else { self.index(count, 1) };
        pointer.clone().vector(key, lanes, false)
    }

    /// Writes to a private array, which the rest of the iteration may read.
    fn private_array(&mut self, iteration: &Iteration, work: &mut Work) {
        let (scalar, lanes) = (self.scalar(), iteration.streams.lanes);
        let initial = vec![self.bits(scalar)];
        let array = self.declare(Type::Array(Space::Private, scalar, iteration.span * lanes), initial);
        let [written, read] = [(); 2].map(|()| match self.chance(70) {
            true => array.clone().vector(iteration.position.clone(), lanes, false),
            false => self.place_by_key(&array, iteration.span, lanes),
        });
        work.block.push(self.update(written));
        self.scope.favorites.push(read);
        work.carried.push(array);
    }

    /// A loop over the next few elements. What it finds starts afresh in each outer iteration, or goes on.
    fn inner_loop(&mut self, iteration: &Iteration, work: &mut Work) {
        let Iteration { streams, read, written, taps, .. } = iteration;
        let (tap, is_uniform) = (self.declare(Int.into(), vec![0]), self.chance(70));
        let bounds = [Expr::number(Int, 0), self.trip_count(*taps, is_uniform).cast(Int), Expr::number(Int, 1)];
        let mut inner = Work::default();
        let body = self.with_inputs(streams, &read.clone().op(Op::Add, tap.clone().cast(read.ty)), |builder| {
            builder.recurrence(streams.lanes, &tap, &mut inner);
            if builder.chance(15) {
                inner.block.extend(builder.store_output(streams, written));
            }
            inner.block.clone()
        });
        if self.chance(70) {
            for variable in inner.carried.drain(..) {
                work.block.push(Statement::assign(variable.clone(), self.constant(variable.ty)));
                self.scope.favorites.push(variable);
            }
        }
        work.block.push(Statement::count(tap, bounds, body));
        work.carried.extend(inner.carried);
    }

    /// A new variable that the loop hands on.
    fn carried(&mut self, ty: Type, work: &mut Work) -> Expr {
        let initial = self.constant(ty);
        let variable = self.define(initial);
        work.carried.push(variable.clone());
        variable
    }

    fn recurrence(&mut self, lanes: usize, position: &Expr, work: &mut Work) {
        let (ty, depth) = (Type::Number(self.scalar(), lanes), self.below(2));
        let value = self.value(ty, depth);
        let update = match self.below(16) {
            0..4 => return self.search(value.lane(0), position, work),
            4 => mix(&self.carried(UInt.into(), work), value.lane(0)),
            5 if self.chance(50) => Statement::assign(self.carried(ty, work), value),
            6 | 7 => return self.delay(value, work),
            8 | 9 => self.widened_total(lanes, work),
            10 | 11 => return self.last_match(value, position, work),
            _ => {
                let total = self.carried(ty, work);
                self.accumulation(total, value)
            }
        };
        work.block.push(self.perhaps_conditional(update));
    }

    /// Lets the rest of the iteration read what `value` was one or two iterations ago.
    fn delay(&mut self, mut value: Expr, work: &mut Work) {
        for _ in 0..self.pick(&[1, 1, 2]) {
            let (kept, earlier) = (self.carried(value.ty, work), self.declare(value.ty, Vec::new()));
            work.block.extend([Statement::assign(earlier.clone(), kept.clone()), Statement::assign(kept, value)]);
            self.scope.favorites.push(earlier.clone());
            value = earlier;
        }
        let total = self.carried(value.ty, work);
        work.block.push(self.accumulation(total, value));
    }

    /// Adds bytes or shorts, their products or their distances to a wider total.
    fn widened_total(&mut self, lanes: usize, work: &mut Work) -> Statement {
        let [x, y] = [(); 2].map(|()| {
            let narrow = Type::Number(self.pick(&[UChar, UChar, Char, Short]), lanes);
            self.value(narrow, 0).cast(narrow.with(Int))
        });
        let term = match self.below(5) {
            0 => x,
            1 => x.clone().op(Op::Mul, x),
            2 => x.clone().op(Op::Max, y.clone()).op(Op::Sub, x.op(Op::Min, y)),
            _ => x.op(Op::Mul, y),
        };
        let ty = term.ty.with(self.pick(&[UInt, UInt, ULong]));
        let total = self.carried(ty, work);
        Statement::assign(total.clone(), total.op(Op::Add, term.cast(ty)))
    }

    /// Combines one or two values into `total`. With two operations that differ, their order matters.
    fn accumulation(&mut self, total: Expr, value: Expr) -> Statement {
        use Op::*;
        let (ty, scalar) = (total.ty, total.ty.scalar());
        let ops: &[Op] =
            if scalar.is_real() { &[Add, Add, Sub, Mul] } else { &[Add, Add, Add, Sub, Mul, Min, Max, Xor, Or, And] };
        let second = self.chance(20).then(|| self.value(ty, 0));
        let combined = [value].into_iter().chain(second).fold(total.clone(), |old, value| {
            let op = self.pick(ops);
            if scalar.is_real() || !matches!(op, Add | Sub | Mul) {
                return old.op(op, value);
            }
            // Signed numbers could overflow, and C multiplies two `ushort`s as `int`s.
            let through =
                if ty.lanes() == 1 && scalar.size() < 4 { UInt.into() } else { ty.with(scalar.integer(false)) };
            // Even factors would soon leave a product of zero.
            let value = if op == Mul { value.by(Or, 1) } else { value };
            old.cast(through).op(op, value.cast(through)).cast(ty)
        });
        Statement::assign(total, combined)
    }

    /// Notes where a condition last held, what `value` then was, or only that it did.
    fn last_match(&mut self, value: Expr, position: &Expr, work: &mut Work) {
        let test = if self.chance(50) { self.rare_condition(20) } else { self.condition(1) };
        let mut notes = Vec::new();
        for _ in 0..self.pick(&[1, 1, 2]) {
            let noted = self.pick(&[position.clone(), value.clone(), Expr::number(Int, 1)]);
            let first = if self.chance(50) { Expr::number(noted.ty, 0) } else { self.constant(noted.ty) };
            let note = self.define(first);
            work.carried.push(note.clone());
            notes.push(Statement::assign(note, noted));
        }
        work.block.push(Statement::when(test, notes));
    }

    /// Keeps the least or the greatest value, and perhaps where it was. The spellings differ in ties and in NaNs.
    fn search(&mut self, value: Expr, position: &Expr, work: &mut Work) {
        let offer = self.declare(value.ty, Vec::new());
        work.block.push(Statement::assign(offer.clone(), value));
        let best = self.carried(offer.ty, work);
        let mut pair = [offer.clone(), best.clone()];
        pair.rotate_left(self.below(2));
        let [left, right] = pair;
        let test = left.clone().op(self.pick(&[Op::Lt, Op::Gt, Op::Lt, Op::Gt, Op::Le, Op::Ge]), right.clone());
        let mut notes = Vec::new();
        for _ in 0..self.pick(&[0, 1, 1, 1, 2]) {
            let ty = self.scalar().into();
            let noted = if self.chance(70) { position.clone() } else { self.value(ty, 1) };
            notes.push(Statement::assign(self.carried(noted.ty, work), noted));
        }
        let extremes = if best.ty.scalar().is_real() { [Op::Fmin, Op::Fmax] } else { [Op::Min, Op::Max] };
        let better = match self.below(4) {
            0 => Some(left.op(self.pick(&extremes), right)),
            1 => Some(test.clone().choose(left, right)),
            _ => None,
        };
        notes.extend(better.is_none().then(|| Statement::assign(best.clone(), offer)));
        work.block.push(Statement::when(test, notes));
        work.block.extend(better.map(|better| Statement::assign(best, better)));
    }
}
