//! Builds the idioms that pass over whole buffers: maps, grid-stride loops, long loops over chunks, and records.
//!
//! Their buffers are no longer than their accesses need, and lie against an inaccessible page. So a load that was
//! widened or moved too boldly crashes.

use super::idiom::{Idiom, idiom};
use super::kernel::LARGEST_BUFFER;
use super::*;
use crate::host::BUFFER_ALIGNMENT;
use crate::number::Scalar::*;

/// The most elements in an array of records that is only read.
const LARGEST_INPUT: usize = 16_384;

/// Buffers of equally many numbers or vectors.
struct Streams {
    inputs: Vec<Expr>,
    output: Expr,
    lanes: usize,
}

impl Builder {
    /// A buffer, and the index in it of `length` elements that start or end exactly at an inaccessible page.
    fn tight_buffer(&mut self, scalar: Scalar, length: usize) -> (Argument, usize) {
        let padded = length.next_multiple_of(BUFFER_ALIGNMENT / scalar.size());
        let buffer = self.buffer(scalar, padded);
        let padding = if self.latest_buffer().memory.follows_guard { 0 } else { padded - length };
        (buffer, padding)
    }

    /// `count` numbers or vectors each. One input is the output itself in so many percent of kernels.
    fn streams(&mut self, count: usize, lanes: usize, aliased_percent: usize) -> Streams {
        let mut stream = || {
            let scalar = self.scalar();
            let (buffer, padding) = self.tight_buffer(scalar, count * lanes);
            let pointer = self.parameter(Type::Pointer(Space::Global, scalar), buffer.clone());
            (advanced(pointer, padding), buffer, padding)
        };
        let (output, buffer, padding) = stream();
        let mut inputs = vec![stream().0, stream().0];
        inputs.truncate(1 + self.below(2));
        if self.chance(aliased_percent) {
            inputs.push(if self.chance(30) { output.clone() } else { advanced(self.alias(buffer), padding) });
        }
        Streams { inputs, output, lanes }
    }

    /// The widest of this program's vectors of which `count` fit a buffer.
    fn stream_lanes(&mut self, count: usize) -> usize {
        let fitting = self.widths.iter().copied().filter(|lanes| lanes * count <= LARGEST_BUFFER);
        fitting.max().unwrap_or(1)
    }

    fn stream_element(&mut self, pointer: &Expr, index: Expr, lanes: usize) -> Expr {
        let is_aligned = lanes.is_power_of_two() && self.chance(60);
        pointer.clone().vector(index, lanes, is_aligned)
    }

    /// Loads from each input at `index`, and has the statements that `build` makes compute mostly from those values.
    fn with_inputs(&mut self, streams: &Streams, index: &Expr, build: impl FnOnce(&mut Self) -> Block) -> Block {
        let mut block = Vec::new();
        for input in &streams.inputs {
            let element = self.stream_element(input, index.clone(), streams.lanes);
            let variable = self.declare(element.ty, Vec::new());
            self.scope.favorites.push(variable.clone());
            block.push(Statement::assign(variable, element));
        }
        block.extend(build(self));
        self.scope.favorites.clear();
        block
    }

    fn store_output(&mut self, streams: &Streams, index: &Expr) -> Block {
        let place = self.stream_element(&streams.output, index.clone(), streams.lanes);
        let depth = self.pick(&[1, 2, 2, 3, 3, 4]);
        let store = vec![Statement::assign(place.clone(), self.value(place.ty, depth))];
        if self.chance(15) { vec![Statement::when(self.condition(1), store)] } else { store }
    }

    /// `out[id] = f(a[id], b[id])`.
    pub(super) fn map(&mut self) -> Option<Idiom> {
        let lanes = self.stream_lanes(self.work_items());
        let streams = self.streams(self.work_items(), lanes, 20);
        idiom(move |builder, _| {
            let id = builder.global_id();
            builder.with_inputs(&streams, &id, |builder| builder.store_output(&streams, &id))
        })
    }

    /// `for (i = get_global_id(0); i < n; i += get_global_size(0))`, with an `n` on either side of the range's size.
    pub(super) fn grid_stride(&mut self) -> Option<Idiom> {
        let (launch, items) = (&self.program.launch, self.work_items());
        if launch.global.len() > 1 || launch.offset.iter().any(|&offset| offset > items) {
            return None;
        }
        let limits = [items / 2, items - 1, items, items, items + 1, 2 * items, 3 * items + 5];
        let [first, later] = [(); 2].map(|()| self.pick(&limits).clamp(1, LARGEST_BUFFER));
        let (scalar, count) = (self.pick(&[Int, Int, UInt, Long, ULong]), first.max(later));
        let limit = if self.chance(20) {
            Expr::number(scalar, count as u64)
        } else {
            self.integer_parameter(scalar, first, later)
        };
        let lanes = self.stream_lanes(count);
        let streams = self.streams(count, lanes, 20);
        idiom(move |builder, context| {
            let index = builder.declare(scalar.into(), vec![0]);
            let inner = Context { visits: 4, ..context.inside(false) }.in_loop();
            let body = builder.with_inputs(&streams, &index, |builder| {
                let count = builder.pick(&[0, 0, 1, 2]);
                [builder.statements(inner, count), builder.store_output(&streams, &index)].concat()
            });
            let [start, step] = [Query::GlobalId, Query::GlobalSize].map(|of| Expr::query(of, Some(0)).cast(scalar));
            builder.expose(index.clone(), false, false);
            vec![Statement::count(index, [start, limit, step], body)]
        })
    }

    /// Each work-item loops over a chunk of its own: it maps, reduces and searches. Where an input is also the output,
    /// an iteration reads what an earlier one wrote, or what a later one overwrites.
    pub(super) fn chunks(&mut self) -> Option<Idiom> {
        let items = self.work_items();
        let lanes = if self.chance(50) { self.stream_lanes(32 * items) } else { 1 };
        let distance = self.pick(&[0, 0, 0, 1, 1, 2, 3, 7, 8, 15, 16, 33]);
        let room = (LARGEST_BUFFER / (items * lanes)).checked_sub(distance).filter(|&room| room > 1)?;
        let trips = self.pick(&[17, 32, 63, 64, 100, 128, 257, 500, 1024]).min(room);
        let pitch = trips + distance;
        let streams = self.streams(items * pitch, lanes, 40);
        let scalar = self.pick(&[Int, Int, UInt, ULong]);
        let [limit, distance] = [trips, distance].map(|most| match (self.chance(40), self.below(most + 1)) {
            (true, _) => Expr::number(scalar, most as u64),
            (false, less) => self.integer_parameter(scalar, most, less),
        });
        idiom(move |builder, context| {
            let (counter, id) = (builder.declare(scalar.into(), vec![0]), builder.global_id().cast(scalar));
            let (start, zero) = (id.clone().by(Op::Mul, pitch as u64), Expr::number(scalar, 0));
            let (first, end, index) = match builder.below(8) {
                0..=2 => (start.clone(), start.op(Op::Add, limit), counter.clone()),
                3 => (zero, limit.clone(), start.op(Op::Add, limit.by(Op::Sub, 1).op(Op::Sub, counter.clone()))),
                _ => (zero, limit, start.op(Op::Add, counter.clone())),
            };
            let ahead = index.clone().op(Op::Add, distance);
            let (read, written) = if builder.chance(50) { (index, ahead) } else { (ahead, index) };
            let inner = Context { visits: trips, ..context.inside(false) }.in_loop();
            let mut results = vec![counter.clone()];
            let body = builder.with_inputs(&streams, &read, |builder| {
                let count = builder.pick(&[1, 1, 2, 2, 3]);
                let part = |_| match builder.below(12) {
                    0..=3 => builder.store_output(&streams, &written),
                    4..=8 => builder.reduction(lanes, &mut results),
                    9 | 10 => builder.search(trips),
                    _ => builder.statements(inner, 1),
                };
                (0..count).flat_map(part).collect()
            });
            results.into_iter().for_each(|result| builder.expose(result, false, false));
            let step = Expr::number(scalar, builder.pick(&[1, 1, 1, 1, 1, 2, 3]));
            vec![Statement::count(counter, [first, end, step], body)]
        })
    }

    /// Combines a value into a new variable, which joins `results`.
    fn reduction(&mut self, lanes: usize, results: &mut Vec<Expr>) -> Block {
        let ty = Type::Number(self.scalar(), lanes);
        let initial = Expr::number(ty, self.pick(&[0, 0, 1, 100]));
        let total = self.define(initial);
        results.push(total.clone());
        let (scalar, value) = (ty.scalar(), self.value(ty, 1));
        let op =
            if scalar.is_real() { Op::Add } else { self.pick(&[Op::Add, Op::Add, Op::Min, Op::Max, Op::Xor, Op::Or]) };
        // A signed sum could overflow.
        let through = if op == Op::Add && scalar.is_signed() { ty.with(scalar.integer(false)) } else { ty };
        let update = Statement::assign(total.clone(), total.cast(through).op(op, value.cast(through)).cast(ty));
        if self.chance(25) { vec![Statement::when(self.condition(1), vec![update])] } else { vec![update] }
    }

    /// Leaves the loop at an element that comes about once in `trips`.
    fn search(&mut self, trips: usize) -> Block {
        let modulus = 1 + trips / self.pick(&[1, 2]);
        let is_found = self.value(UInt.into(), 0).by(Op::Rem, modulus as u64).by(Op::Eq, self.below(modulus) as u64);
        vec![Statement::when(is_found, vec![Statement::new(StatementKind::Break, [])])]
    }

    /// Each work-item reads or writes some fields of its record. Often the buffer lacks the fields that lie before
    /// the first one in use, or after the last.
    pub(super) fn records(&mut self) -> Option<Idiom> {
        let (items, is_written) = (self.work_items(), self.chance(25));
        let (own, any) = (self.scalar(), 2 + self.below(32));
        let scalar = self.pick(&[own, own, UChar, Short, Float]);
        let most = if is_written { LARGEST_BUFFER } else { LARGEST_INPUT };
        let stride = self.pick(&[2, 3, 4, 8, 12, 12, 16, 16, any, any, any]).min(most / items);
        // Loads are widened over the gaps only if enough of a record is used.
        let run = self.pick(&[1, 2, 3, 4, 4, 4, 4, 5, 8]).min(stride);
        let anywhere = self.below(stride - run + 1);
        let start = self.pick(&[0, stride - run, stride - run, anywhere]);
        let is_vector = run > 1 && [2, 3, 4, 8].contains(&run) && self.chance(40);
        let mut fields: Vec<_> = (start..start + run).collect();
        if !is_vector && self.chance(30) {
            fields.push(self.below(stride));
            fields.sort_unstable();
        }
        let (first, last) = if self.chance(75) { (fields[0], fields[fields.len() - 1]) } else { (0, stride - 1) };
        let (buffer, padding) = self.tight_buffer(scalar, (items - 1) * stride + last - first + 1);
        let pointer = advanced(self.parameter(Type::Pointer(Space::Global, scalar), buffer), padding);
        idiom(move |builder, _| {
            let id = builder.global_id();
            let record = if builder.chance(30) { builder.permuted(id, items) } else { id }.by(Op::Mul, stride as u64);
            let lanes = if is_vector { run } else { 1 };
            let access = |&field: &usize| {
                let element = pointer.clone().element(record.clone().by(Op::Add, (field - first) as u64));
                let place = Expr { ty: Type::Number(scalar, lanes), ..element };
                if is_written {
                    return vec![builder.update(place)];
                }
                (0..lanes).flat_map(|lane| builder.traced(place.clone().lane(lane))).collect()
            };
            fields.iter().step_by(lanes).flat_map(access).collect()
        })
    }
}

fn advanced(pointer: Expr, elements: usize) -> Expr {
    if elements == 0 { pointer } else { pointer.offset(Expr::number(Int, elements as u64)) }
}
