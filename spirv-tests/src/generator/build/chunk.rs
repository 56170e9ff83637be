//! Builds the long loops of kernels that are written for CPUs, whose iterations a vectorizer may run in lanes.
//!
//! Each work-item passes over a chunk of its own. This module decides how the loop counts and where it reads and
//! writes, and [`super::iteration`] what it does there. As in [`super::stream`], the buffers lie against an
//! inaccessible page.

use super::idiom::{Idiom, idiom};
use super::iteration::Iteration;
use super::kernel::LARGEST_BUFFER;
use super::stream::{Streams, advanced};
use super::*;
use crate::number::Scalar::*;

/// From where an iteration reads to where it writes: on either side of each likely number of lanes.
const DISTANCES: [usize; 16] = [0, 0, 0, 0, 1, 2, 3, 4, 7, 8, 9, 15, 16, 17, 31, 32];
const USUAL_TRIPS: usize = 150;

/// How a loop's counter is compared with its bound.
#[derive(Clone, Copy, PartialEq)]
enum Test {
    Differs,
    Exclusive,
    Inclusive,
    /// The iteration ends with a `break` if the counter is at the bound.
    AfterBody,
}

/// How a loop's counter moves between two bounds.
struct Counting {
    scalar: Scalar,
    step: usize,
    descends: bool,
    test: Test,
    /// Whether the counter comes to rest on its bound, and so may wrap or end at the edge of its type.
    ends_on_bound: bool,
    /// The distance between the bounds, and the most that it can be.
    extent: Expr,
    longest: usize,
}

impl Counting {
    fn visits_bound(&self) -> bool {
        matches!(self.test, Test::Inclusive | Test::AfterBody)
    }

    /// How many elements the counter passes over, at least one.
    fn span(&self) -> usize {
        (self.longest + usize::from(self.visits_bound())).max(1)
    }

    /// The element of the iteration in which the counter is at `value`. `for (i = n; i > 0; i--)` uses `i - 1`.
    fn element_at(&self, value: Expr) -> Expr {
        if self.descends && !self.visits_bound() { value.by(Op::Sub, 1) } else { value }
    }

    fn comparison(&self) -> Op {
        match (self.test, self.descends) {
            (Test::Differs | Test::AfterBody, _) => Op::Ne,
            (Test::Exclusive, false) => Op::Lt,
            (Test::Exclusive, true) => Op::Gt,
            (Test::Inclusive, false) => Op::Le,
            (Test::Inclusive, true) => Op::Ge,
        }
    }

    fn signed_step(&self) -> i128 {
        self.step as i128 * if self.descends { -1 } else { 1 }
    }
}

/// The buffers that a loop passes over, and a work-item's part of them.
struct Chunk {
    streams: Streams,
    /// The elements that each work-item has.
    pitch: usize,
    /// How far the stores are ahead of the loads, or behind them.
    distance: Expr,
    /// The most iterations of an inner loop, each of which reads one element further.
    taps: usize,
}

impl Builder {
    /// A counted loop over each work-item's chunk. Where an input is also the output, an iteration reads what an
    /// earlier one wrote, or what a later one overwrites.
    pub(super) fn chunks(&mut self) -> Option<Idiom> {
        let items = self.work_items();
        let lanes = if self.chance(70) { self.stream_lanes(32 * items) } else { 1 };
        let distance = self.pick(&DISTANCES);
        let taps: usize = self.pick(&[0, 0, 0, 0, 0, 0, 0, 3, 5, 20]);
        let affordable = LARGEST_BUFFER / (items * lanes * taps.div_ceil(4).max(1));
        let counting = self.counting(affordable.checked_sub(distance + taps).filter(|&room| room > 1)?);
        let pitch = counting.span() + distance + taps;
        let streams = self.streams(items * pitch, lanes, 40);
        let later = self.below(distance + 1);
        let distance = self.constant_or_parameter(Int, distance, later);
        let chunk = Chunk { streams, pitch, distance, taps };
        idiom(move |builder, context| {
            let pass = builder.pass(&counting, chunk, context);
            if builder.chance(88) {
                return pass;
            }
            let bounds = [Expr::number(Int, 0), builder.trip_count(3, true).cast(Int), Expr::number(Int, 1)];
            vec![Statement::count(builder.declare(Int.into(), vec![0]), bounds, pass)]
        })
    }

    pub(super) fn constant_or_parameter(&mut self, scalar: Scalar, first: usize, in_encore: usize) -> Expr {
        if self.chance(40) {
            Expr::number(scalar, first as u64)
        } else {
            self.integer_parameter(scalar, first, in_encore)
        }
    }

    /// A way to count over fewer than `room` elements.
    fn counting(&mut self, room: usize) -> Counting {
        use Test::*;
        let step = self.pick(&[1, 1, 1, 1, 1, 1, 2, 3, 4]);
        let test = self.pick(&[Exclusive, Exclusive, Exclusive, Inclusive, Inclusive, Differs, Differs, AfterBody]);
        let rest = if matches!(test, Exclusive | Inclusive) && self.chance(50) { self.below(step) } else { 0 };
        let trips = if self.chance(80) { self.below(USUAL_TRIPS + 1) } else { self.pick(&[0, 1, 7, 8, 16, 64, 500]) };
        let trips = trips.min(room.saturating_sub(rest + 1) / step);
        let longest = trips * step + rest;
        let narrow = if longest + 2 * step <= u8::MAX.into() { UChar } else { UShort };
        let scalar = self.pick(&[Int, Int, Int, Int, UInt, UInt, Long, ULong, ULong, Short, narrow]);
        let later = self.below(trips + 1) * step + rest;
        let extent = self.constant_or_parameter(scalar, longest, later);
        let ends_on_bound = rest == 0 && test != Inclusive;
        Counting { scalar, step, descends: self.chance(30), test, ends_on_bound, extent, longest }
    }

    /// The lower bound of a counter: zero, a little below it, or such that the counter reaches the edge of its type
    /// or wraps there.
    fn lower_bound(&mut self, counting: &Counting) -> i128 {
        let (lowest, highest) = counting.scalar.range();
        let overshoot = if counting.ends_on_bound { 0 } else { counting.step as i128 };
        let floor = if counting.descends { lowest + overshoot } else { lowest };
        let may_wrap = counting.comparison() == Op::Ne && !counting.scalar.is_signed();
        match self.below(10) {
            0 => floor,
            1 => highest - counting.longest as i128 - overshoot,
            2 => floor.max(-7),
            3..9 if may_wrap => highest - self.below(counting.longest + 1) as i128,
            _ => floor.max(0),
        }
    }

    fn pass(&mut self, counting: &Counting, chunk: Chunk, context: Context) -> Block {
        let Chunk { mut streams, pitch, distance, taps } = chunk;
        let (scalar, lanes) = (counting.scalar, streams.lanes);
        let index_type = if scalar.size() < 4 { Int } else { scalar };
        let start = self.global_id().cast(index_type).by(Op::Mul, pitch as u64);
        let own_output = streams.output.clone().offset(start.clone().by(Op::Mul, lanes as u64));
        let mut extent = counting.extent.clone();
        if self.chance(15) {
            let trips = self.trip_count(counting.longest / counting.step, false).cast(Int);
            extent = extent.op(Op::Min, trips.by(Op::Mul, counting.step as u64).cast(scalar));
        }

        let counter = self.declare(scalar.into(), vec![0]);
        let low = self.lower_bound(counting);
        let counts_from_start = low == 0 && scalar == index_type && self.chance(40);
        let low = if counts_from_start { start.clone() } else { Expr::number(scalar, low) };
        let high = low.clone().op(Op::Add, extent.clone());
        let position = counting.element_at(counter.clone().op(Op::Sub, low.clone()).cast(index_type));
        let mut index = start.clone().op(Op::Add, position.clone());
        if counts_from_start {
            index = counting.element_at(counter.clone());
        }
        let (first, bound) = if counting.descends { (high, low) } else { (low, high) };
        let compared = if self.chance(15) { Long } else { scalar };
        let compared = if scalar.size() == 8 { scalar } else { compared };
        let mut test = counter.clone().cast(compared).op(counting.comparison(), bound.cast(compared));

        let (mut before, mut steps) = (Vec::new(), Vec::new());
        if counting.ends_on_bound && !counting.visits_bound() && self.chance(30) {
            // Pointers walk beside the counter, and often one of them ends the loop.
            let mut ends = [start.clone(), start.op(Op::Add, extent.cast(index_type))];
            ends.rotate_left(counting.descends.into());
            for pointer in streams.inputs.iter_mut().chain([&mut streams.output]) {
                let [from, to] = ends.clone().map(|end| pointer.clone().offset(end.by(Op::Mul, lanes as u64)));
                *pointer = self.declare(from.ty, Vec::new());
                before.push(Statement::assign(pointer.clone(), from));
                steps.push(step_by(pointer, counting.signed_step() * lanes as i128));
                if self.chance(40) {
                    test = pointer.clone().op(counting.comparison(), to);
                }
            }
            index = counting.element_at(Expr::number(Int, 0));
        }
        if counting.test == Test::AfterBody {
            let goes_on = std::mem::replace(&mut test, Expr::number(Int, 1));
            steps.push(leave_if(goes_on.by(Op::Eq, 0)));
        }

        if self.chance(15) {
            // A second counter may end the loop sooner.
            let left = self.declare(Int.into(), vec![0]);
            before.push(Statement::assign(left.clone(), self.trip_count(counting.span(), false).cast(Int)));
            steps.push(step_by(&left, -1));
            match self.chance(50) {
                true => test = test.op(Op::Both, left.by(Op::Gt, 0)),
                false => steps.push(leave_if(left.by(Op::Lt, 0))),
            }
        }

        let ahead = index.clone().op(Op::Add, distance.cast(index.ty));
        let (read, written) = if self.chance(50) { (index, ahead) } else { (ahead, index) };
        let span = counting.span();
        // A `continue` would skip the steps.
        let inner = Context { visits: span, ..context.inside(false) }.in_loop();
        let context = if steps.is_empty() { inner } else { Context { continues: Exit::Never, ..inner } };
        let body = self.iteration(&Iteration { streams, read, written, own_output, position, span, taps, context });
        self.expose(counter.clone(), false, false);
        let next = counter.clone().by(if counting.descends { Op::Sub } else { Op::Add }, counting.step as u64);
        let repeat = Statement::new(StatementKind::For, [first, test, next]).to(counter);
        before.push(repeat.around(vec![[body, steps].concat()]));
        before
    }

    /// `while (text[i] != last) i++`, where `last` is the element beside the inaccessible page. Some loops walk down,
    /// or have other ways out.
    pub(super) fn scan_until_found(&mut self) -> Option<Idiom> {
        let (own, stride) = (self.scalar(), self.pick(&[1, 1, 1, 1, 2, 3]));
        let scalar = self.pick(&[own, own, UChar]);
        let longest = if self.chance(85) { self.below(USUAL_TRIPS + 1) } else { 1100 };
        let trips = longest.min(LARGEST_BUFFER / self.work_items());
        let (buffer, padding) = self.tight_buffer(scalar, trips * stride + 1);
        let memory = &self.latest_buffer().memory;
        let (end, step) = if memory.follows_guard { (0, -(stride as i128)) } else { (trips * stride, stride as i128) };
        let last = scalar.read(&memory.bytes[(padding + end) * scalar.size()..]);
        let text = advanced(self.parameter(Type::Pointer(Space::Global, scalar), buffer), padding);
        idiom(move |builder, _| {
            let index_type = builder.pick(&[Int, Int, UInt, Long, ULong]);
            let trips_left = builder.trip_count(trips, false).cast(Int);
            let first = trips_left.by(Op::Mul, -step).by(Op::Add, end as u64).cast(index_type);
            let index = builder.declare(index_type.into(), vec![0]);
            let mut block = vec![Statement::assign(index.clone(), first)];
            let mut body = vec![step_by(&index, step)];
            let mut current = text.clone().element(index.clone());
            if builder.chance(30) {
                let cursor = builder.declare(text.ty, Vec::new());
                block.push(Statement::assign(cursor.clone(), text.offset(index.clone())));
                body.push(step_by(&cursor, step));
                current = cursor.element(Expr::number(Int, 0));
            }
            builder.scope.favorites = vec![current.clone(), index.clone()];
            for _ in 0..builder.pick(&[0, 0, 1, 1, 2]) {
                let (exit, place) = (builder.rare_exit(trips), builder.below(body.len() + 1));
                body.insert(place, exit);
            }
            builder.scope.favorites.clear();
            builder.expose(index, false, false);
            let differs = current.op(Op::Ne, Expr::new(ExprKind::Constant(last), scalar, []));
            block.push(Statement::new(StatementKind::While, [differs]).around(vec![body]));
            block
        })
    }

    /// Leaves the loop at an element that comes about once in `trips`.
    pub(super) fn rare_exit(&mut self, trips: usize) -> Statement {
        leave_if(self.rare_condition(trips))
    }

    pub(super) fn rare_condition(&mut self, trips: usize) -> Expr {
        let modulus = 1 + trips / self.pick(&[1, 2]);
        self.value(UInt.into(), 0).by(Op::Rem, modulus as u64).by(Op::Eq, self.below(modulus) as u64)
    }
}

fn leave_if(condition: Expr) -> Statement {
    Statement::when(condition, vec![Statement::new(StatementKind::Break, [])])
}

/// Moves an index or a pointer.
fn step_by(variable: &Expr, step: i128) -> Statement {
    let old = variable.clone();
    let new = if old.ty.is_number() { old.by(Op::Add, step) } else { old.offset(Expr::number(Int, step)) };
    Statement::assign(variable.clone(), new)
}
