//! Idioms: pieces of a kernel that need parameters of their own.
//!
//! A kernel's parameters are declared before its other variables. So an idiom is built in two steps. A method adds its
//! buffers and parameters, and returns an [`Idiom`], which later builds the statements in the middle of the kernel.

use super::*;
use crate::number::Number;
use crate::number::Scalar::*;

/// Builds statements for a place that a whole group reaches together, once.
pub(super) type Idiom = Box<dyn FnOnce(&mut Builder, Context) -> Block>;

/// Gives `None` if the idiom does not suit the launch.
type Prepare = fn(&mut Builder) -> Option<Idiom>;

/// The idioms that any kernel may have, each with the percentage of kernels that try.
const IDIOMS: [(usize, Prepare); 17] = [
    (22, Builder::histogram),
    (7, Builder::own_counters),
    (4, Builder::critical_section),
    (5, Builder::tickets),
    (5, Builder::relay),
    (8, Builder::pointer_table),
    (8, Builder::global_array),
    (10, Builder::records),
    (10, Builder::grid_stride),
    (6, Builder::map),
    (8, Builder::resampling),
    (8, Builder::periodic_reads),
    (4, Builder::many_sums),
    (4, Builder::resumed_loops),
    (5, Builder::offsets_within),
    (3, Builder::chunks),
    (2, Builder::scan_until_found),
];

/// Enough instructions for the optimizer to roll the lanes of a `uint16` into a loop.
const HASH_ROUNDS: usize = 200;

pub(super) fn idiom(build: impl FnOnce(&mut Builder, Context) -> Block + 'static) -> Option<Idiom> {
    Some(Box::new(build))
}

impl Builder {
    pub(super) fn idiom_parameters(&mut self) {
        let needed: [(bool, Prepare); 14] = [
            (self.shape == Shape::FewItems && self.chance(50), Self::chunks),
            (self.shape == Shape::Regular && self.chance(40), Self::records),
            (self.shape == Shape::FewItems, Self::chunks),
            (self.shape == Shape::FewItems && self.chance(25), Self::scan_until_found),
            (self.shape == Shape::FewItems && self.chance(20), Self::channels),
            (self.shape == Shape::FewItems && self.chance(50), Self::nest),
            (self.shape == Shape::FewItems && self.chance(30), Self::running_rows),
            (self.shape == Shape::FewItems && self.chance(15), Self::best_index),
            (self.shape == Shape::FewItems && self.chance(15), Self::private_vector),
            (self.shape == Shape::FewItems && self.chance(20), Self::resumed_loops),
            (self.numbers == Numbers::Narrow && self.chance(40), Self::byte_table),
            (self.shape == Shape::Huge, Self::long_hash),
            (self.shape == Shape::Regular && self.numbers != Numbers::Mixed, Self::map),
            (self.program.flushes_denormals, Self::denormals),
        ];
        let optional = IDIOMS.map(|(percent, prepare)| (self.chance(percent), prepare));
        for (_, prepare) in needed.into_iter().chain(optional).filter(|row| row.0) {
            if let Some(idiom) = prepare(self) {
                let position = self.below(self.scope.idioms.len() + 1);
                self.scope.idioms.insert(position, idiom);
            }
        }
    }

    /// Arithmetic on denormals, with arguments that let a specialized kernel fold it away. The driver may flush them
    /// or not, but must do the same on every launch.
    fn denormals(&mut self) -> Option<Idiom> {
        let (scalar, items) = (self.pick(&[Float, Float, Float, Double]), self.work_items());
        let tiny = if scalar == Float { 3e-39 } else { 5e-309 };
        let input = self.buffer_holding(scalar, items, format!("(i % 13 - 6) * {tiny:e}"));
        let input = self.parameter(Type::Pointer(Space::Global, scalar), input);
        let output = self.buffer_parameter(scalar, items);
        self.latest_buffer().outcome = Outcome::Stable;
        let mut argument = |choices: &[f64]| {
            let bits = scalar.encode(Number::Real(self.pick(choices)));
            self.parameter(scalar.into(), Argument::Value(scalar.bytes(bits).collect()))
        };
        let (factor, term) = (argument(&[1.0, 1.0, 1.0, -1.0, 0.5, 2.0, 1e20]), argument(&[0.0, -0.0, -0.0, tiny]));
        let trips = self.pick(&[1, 2, 5]);
        let trips = self.integer_parameter(Int, trips, trips);
        idiom(move |builder, _| {
            let id = builder.global_id();
            let x = builder.define(input.element(id.clone()));
            let step = |_| {
                let (old, factor, term) = (x.clone(), factor.clone(), term.clone());
                let new = match builder.below(8) {
                    0..=2 => old.op(builder.pick(&[Op::Mul, Op::Mul, Op::Div]), factor),
                    3 => old.op(builder.pick(&[Op::Add, Op::Sub]), term),
                    4 => Expr::new(ExprKind::Apply(Op::Fma), scalar, [old, factor, term]),
                    5 => old.op(Op::Mul, term.op(Op::Mul, factor.clone()).op(Op::Add, factor)),
                    6 => old.clone().op(builder.pick(&[Op::Eq, Op::Lt]), term).choose(factor, old),
                    _ => old.cast(if scalar == Float { Double } else { Float }).cast(scalar),
                };
                Statement::assign(x.clone(), Expr::new(ExprKind::MayFlush, scalar, [new]))
            };
            let steps = (0..1 + items % 3).map(step).collect();
            let bounds = [Expr::number(Int, 0), trips, Expr::number(Int, 1)];
            let repeat = Statement::count(builder.declare(Int.into(), vec![0]), bounds, steps);
            // These go ahead of every `return`, so that each launch stores the same.
            builder.scope.function.body.extend([repeat, Statement::assign(output.element(id), x)]);
            Vec::new()
        })
    }

    /// A loop that carries more numbers than there are registers. Each mixes with one other, near or far, or with none.
    fn many_sums(&mut self) -> Option<Idiom> {
        let (scalar, count) = (self.pick(&[UInt, ULong]), self.pick(&[13, 25, 50]));
        idiom(move |builder, _| {
            let first = builder.global_id().cast(scalar);
            let sums: Vec<Expr> =
                (0..count).map(|at: usize| builder.define(first.clone().by(Op::Add, at as u64))).collect();
            let (counter, distance) = (builder.declare(Int.into(), vec![0]), builder.pick(&[0, 0, 1, 8]));
            let step = |(at, sum): (usize, &Expr)| {
                let other = sums[(at ^ distance) % count].clone().by(Op::Rotate, 5);
                Statement::assign(sum.clone(), sum.clone().op(Op::Add, counter.clone().cast(scalar)).op(Op::Xor, other))
            };
            let (body, is_uniform) = (sums.iter().enumerate().map(step).collect(), builder.chance(80));
            let bounds = [Expr::number(Int, 0), builder.trip_count(5, is_uniform).cast(Int), Expr::number(Int, 1)];
            let mut block = vec![Statement::count(counter, bounds, body)];
            block.extend(sums.into_iter().flat_map(|sum| builder.traced(sum)));
            block
        })
    }

    /// Hundreds of rounds of a hash on wide vectors, in one block.
    fn long_hash(&mut self) -> Option<Idiom> {
        let ty = Type::Number(self.pick(&[UInt, UInt, ULong]), MAX_LANES);
        let data = self.buffer_parameter(ty.scalar(), 3 * MAX_LANES * self.work_items());
        idiom(move |builder, _| {
            let first = builder.global_id().by(Op::Mul, 3);
            let place = |word: u64| data.clone().vector(first.clone().by(Op::Add, word), MAX_LANES, true);
            let state = [(); 3].map(|()| builder.declare(ty, Vec::new()));
            let words = || (0..).zip(state.clone());
            let mut block: Block = words().map(|(word, variable)| Statement::assign(variable, place(word))).collect();
            for round in 0..HASH_ROUNDS + builder.below(HASH_ROUNDS / 2) {
                let [a, b, c] = [0, 1, 2].map(|word| state[(round + word) % 3].clone());
                let (first, last) = builder.pick(&[(Op::Add, Op::Xor), (Op::Xor, Op::Add), (Op::Sub, Op::Xor)]);
                let rotated = a.clone().op(first, b).by(Op::Rotate, 1 + builder.below(31) as u64);
                block.push(Statement::assign(a, rotated.op(last, c)));
            }
            let stored = 1 + builder.below(3);
            block.extend(words().take(stored).map(|(word, variable)| Statement::assign(place(word), variable)));
            block
        })
    }
}
