//! Builds the idioms that pass over whole buffers: maps, resampling, grid-stride loops and records.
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

/// An operation on an index, the constants that it may take, and its meaning.
type Step = (Op, &'static [u64], fn(u64, u64) -> u64);

const PERIODIC_STEPS: [Step; 8] = [
    (Op::Div, &[2, 4, 8], |x, y| x / y),
    (Op::Shr, &[1, 2, 3], |x, y| x >> y),
    (Op::Rem, &[2, 4, 16], |x, y| x % y),
    (Op::And, &[3, 5, 0x7FFF_FFFE], |x, y| x & y),
    (Op::Xor, &[1, 2, 3, 4, 7, 8], |x, y| x ^ y),
    (Op::Or, &[1, 2, 5], |x, y| x | y),
    (Op::Mul, &[2, 3], |x, y| x * y),
    (Op::Add, &[1, 2], |x, y| x + y),
];

/// Buffers of equally many numbers or vectors.
pub(super) struct Streams {
    pub inputs: Vec<Expr>,
    pub output: Expr,
    pub lanes: usize,
}

impl Builder {
    /// A buffer, and the index in it of `length` elements that start or end exactly at an inaccessible page.
    pub(super) fn tight_buffer(&mut self, scalar: Scalar, length: usize) -> (Argument, usize) {
        let padded = length.next_multiple_of(BUFFER_ALIGNMENT / scalar.size());
        let buffer = self.buffer(scalar, padded);
        let padding = if self.latest_buffer().memory.follows_guard { 0 } else { padded - length };
        (buffer, padding)
    }

    /// `count` numbers or vectors each. One input is the output itself in so many percent of kernels.
    pub(super) fn streams(&mut self, count: usize, lanes: usize, aliased_percent: usize) -> Streams {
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
    pub(super) fn stream_lanes(&mut self, count: usize) -> usize {
        let fitting = self.widths.iter().copied().filter(|lanes| lanes * count <= LARGEST_BUFFER);
        fitting.max().unwrap_or(1)
    }

    pub(super) fn stream_element(&mut self, pointer: &Expr, index: Expr, lanes: usize) -> Expr {
        let is_aligned = lanes.is_power_of_two() && self.chance(60);
        pointer.clone().vector(index, lanes, is_aligned)
    }

    /// Loads from each input at `index`, and has the statements that `build` makes compute mostly from those values.
    pub(super) fn with_inputs(
        &mut self,
        streams: &Streams,
        index: &Expr,
        build: impl FnOnce(&mut Self) -> Block,
    ) -> Block {
        let outer_favorites = self.scope.favorites.len();
        let mut block = Vec::new();
        for input in &streams.inputs {
            let element = self.stream_element(input, index.clone(), streams.lanes);
            let variable = self.declare(element.ty, Vec::new());
            self.scope.favorites.push(variable.clone());
            block.push(Statement::assign(variable, element));
        }
        block.extend(build(self));
        self.scope.favorites.truncate(outer_favorites);
        block
    }

    pub(super) fn store_output(&mut self, streams: &Streams, index: &Expr) -> Block {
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

    /// `out[id] = f(table[a[id] % length])`, with a table of bytes.
    pub(super) fn byte_table(&mut self) -> Option<Idiom> {
        let length: usize = self.pick(&[5, 16, 17, 64, 100, 128, 200, 256]);
        let streams = self.streams(self.work_items(), 1, 20);
        idiom(move |builder, _| {
            let (id, scalar) = (builder.global_id(), builder.pick(&[UChar, UChar, Char]));
            let entries = (0..length).map(|_| builder.rng.u8(..).into()).collect();
            let table = builder.declare(Type::Array(Space::Constant, scalar, length), entries);
            builder.with_inputs(&streams, &id, |builder| {
                let key = builder.value(UChar.into(), 1).cast(UInt).by(Op::Rem, length as u64);
                builder.scope.favorites.extend(vec![table.element(key); 3]);
                builder.store_output(&streams, &id)
            })
        })
    }

    /// Reads `in[id * a / b]`, or the same from the end, and often the element after it.
    pub(super) fn resampling(&mut self) -> Option<Idiom> {
        let (own, divisor) = (self.scalar(), self.pick(&[2, 3, 4, 8]));
        let (scalar, factor) = (self.pick(&[own, own, UChar, Short, Float]), 1 + self.below(divisor * 3));
        let (last, taps) = ((self.work_items() - 1) * factor / divisor, self.pick(&[1, 1, 2, 3]));
        let (buffer, padding) = self.tight_buffer(scalar, Some(last + taps).filter(|&all| all <= LARGEST_INPUT)?);
        let pointer = advanced(self.parameter(Type::Pointer(Space::Global, scalar), buffer), padding);
        let later = self.below(factor + 1);
        let factor = self.constant_or_parameter(Int, factor, later);
        idiom(move |builder, _| {
            let mut index = builder.global_id().cast(Int).op(Op::Mul, factor).by(Op::Div, divisor as u64);
            if builder.chance(30) {
                index = Expr::number(Int, last as u64).op(Op::Sub, index);
            }
            let read = |tap: usize| builder.traced(pointer.clone().element(index.clone().by(Op::Add, tap as u64)));
            (0..taps).flat_map(read).collect()
        })
    }

    /// Reads at an index whose distances repeat, such as `(id + 1) / 2 ^ 1`. Its first step may put it out of phase.
    pub(super) fn periodic_reads(&mut self) -> Option<Idiom> {
        let shift = self.pick(&[0, 0, 0, 1, 2, 4]);
        let mut indices: Vec<u64> = (shift..shift + self.work_items()).map(|index| index as u64).collect();
        let mut steps = Vec::new();
        for _ in 0..=self.below(3) {
            let (op, operands, apply) = self.pick(&PERIODIC_STEPS);
            let operand = self.pick(operands);
            indices.iter_mut().for_each(|index| *index = apply(*index, operand));
            steps.push((op, operand));
        }
        let (own, taps) = (self.scalar(), self.pick(&[1, 1, 2, 4]));
        let scalar = self.pick(&[own, own, UChar, Short, Float]);
        let (lowest, highest) = (*indices.iter().min()?, *indices.iter().max()?);
        let length = Some((highest - lowest) as usize + taps).filter(|&length| length <= LARGEST_INPUT)?;
        let (buffer, padding) = self.tight_buffer(scalar, length);
        let pointer = advanced(self.parameter(Type::Pointer(Space::Global, scalar), buffer), padding);
        let shift = self.constant_or_parameter(Int, shift, shift);
        idiom(move |builder, _| {
            let id = builder.global_id().cast(Int).op(Op::Add, shift).cast(builder.pick(&[Int, UInt, ULong]));
            let index = steps.into_iter().fold(id, |index, (op, operand)| index.by(op, operand)).by(Op::Sub, lowest);
            let read = |tap: usize| builder.traced(pointer.clone().element(index.clone().by(Op::Add, tap as u64)));
            (0..taps).flat_map(read).collect()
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

    /// `for (x...) for (c...) out[3 * x + c] = ...`, over each work-item's own row. Some rows have a gap after each pixel.
    pub(super) fn channels(&mut self) -> Option<Idiom> {
        let (items, channels): (_, usize) = (self.work_items(), self.pick(&[2, 3, 3, 4, 7]));
        let pixel = channels + usize::from(self.chance(15));
        let width = Some(self.below(60).min(LARGEST_BUFFER / (items * pixel))).filter(|&width| width > 0)?;
        let streams = self.streams(items * width * pixel, 1, 20);
        idiom(move |builder, _| {
            let [x, channel] = [(); 2].map(|()| builder.declare(Int.into(), vec![0]));
            let row = builder.global_id().cast(Int).by(Op::Mul, (width * pixel) as u64);
            let index = row.op(Op::Add, x.clone().by(Op::Mul, pixel as u64)).op(Op::Add, channel.clone());
            let body = builder.with_inputs(&streams, &index, |builder| {
                let counter = builder.pick(&[x.clone(), channel.clone()]);
                let is_used = builder.chance(15);
                builder.scope.favorites.extend(is_used.then_some(counter));
                builder.store_output(&streams, &index)
            });
            let up_to = |limit: Expr| [Expr::number(Int, 0), limit, Expr::number(Int, 1)];
            let pixel = Statement::count(channel, up_to(Expr::number(Int, channels as u64)), body);
            vec![Statement::count(x, up_to(builder.trip_count(width, true).cast(Int)), vec![pixel])]
        })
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

pub(super) fn advanced(pointer: Expr, elements: usize) -> Expr {
    if elements == 0 { pointer } else { pointer.offset(Expr::number(Int, elements as u64)) }
}
