//! Builds the launch, the buffers and the kernel that takes them.

use fastrand::Rng;

use super::statement::{MAKERS, REGULAR_MAKERS};
use super::*;
use crate::case::{Launch, Memory};
use crate::host::BUFFER_ALIGNMENT;
use crate::number::Scalar::*;

const ROW_LENGTHS: [usize; 22] = [1, 2, 3, 4, 5, 7, 8, 8, 12, 15, 16, 16, 17, 24, 31, 32, 32, 33, 48, 64, 100, 128];
const ROW_COUNTS: [usize; 8] = [1, 2, 2, 3, 4, 4, 5, 8];
/// The last few make 32-bit ids wrap in the middle of a group.
const OFFSETS: [usize; 8] = [0, 1, 5, 16, 250, 65530, (1 << 31) - 5, (1 << 32) - 9];
const LARGEST_GROUP: usize = 256;
pub(super) const LARGEST_BUFFER: usize = 4500;

pub fn program(rng: Rng) -> Program {
    let mut builder = Builder {
        rng,
        program: Program::default(),
        scope: Scope::default(),
        helpers: Vec::new(),
        scalars: vec![UInt, UInt, Int],
        widths: vec![1, 1],
        weights: Vec::new(),
        has_sub_groups: false,
        shape: Shape::Tangled,
        numbers: Numbers::Mixed,
        budget: 0,
        labels: 0,
        wants_uniform: false,
    };
    builder.choose_numbers();
    builder.choose_features();
    builder.choose_launch();
    builder.kernel();
    builder.program
}

impl Builder {
    fn choose_numbers(&mut self) {
        for family in [&[Char, UChar][..], &[Short, UShort], &[Long, ULong], &[Float, Float], &[Double]] {
            if self.chance(30) {
                self.scalars.extend(family);
            }
        }
        // The interpreter could not round a double to a half in one step.
        if self.chance(15) && !self.scalars.contains(&Double) {
            self.scalars.extend([Half, Half]);
        }
        self.numbers = match self.below(100) {
            0..22 => Numbers::Vectors,
            22..34 => Numbers::Narrow,
            _ => Numbers::Mixed,
        };
        let narrow = self.pick(&[[UChar; 4], [UChar, UChar, UShort, Short], [Short; 4], [Char, UChar, Short, UShort]]);
        match self.numbers {
            Numbers::Mixed => {
                let lanes = self.pick(&[2, 3, 4, 4, 8, 16]);
                if self.chance(20) {
                    self.widths.push(lanes);
                }
            }
            Numbers::Narrow => self.scalars = [&narrow[..], &narrow, &[UInt]].concat(),
            Numbers::Vectors => {
                let any = self.pick(&[Int, UInt, Long, ULong, Double, Half]);
                let mostly = self.pick(&[[Float; 4], [Float; 4], narrow, narrow, [any; 4], [any; 4]]);
                let other = self.pick(&[mostly[0], mostly[0], Char, UShort, Long, Float]);
                self.scalars = [&mostly[..], &[self.pick(&[Int, UInt]), other]].concat();
                let lanes = self.pick(if mostly[0].size() < 4 { &[4, 8, 16, 16] } else { &[4, 4, 8, 16] });
                self.widths = vec![1, lanes, lanes, lanes, self.pick(&[lanes, lanes, 2, 3, 4, 8])];
            }
        }
    }

    fn choose_features(&mut self) {
        self.program.is_restricted = self.chance(20);
        self.program.encore = self.chance(25).then(Vec::new);
        self.program.flushes_denormals = self.chance(7);
        self.weights = MAKERS.iter().map(|maker| maker.0 * self.pick(&[0, 1, 1, 1, 3])).collect();
        self.weights[0] += 1;
        self.shape = match self.below(150) {
            0 => Shape::Huge,
            1..43 => Shape::FewItems,
            43..100 => Shape::Regular,
            _ => Shape::Tangled,
        };
        if self.shape == Shape::FewItems && self.numbers == Numbers::Mixed && self.chance(40) {
            self.scalars.extend([Float; 3]);
        }
        self.budget = self.pick(if self.is_regular() { &[0, 1, 2, 3, 4, 6, 9] } else { &[6, 12, 20, 30, 45, 70] });
        if self.is_regular() {
            self.weights[MAKERS.len() - REGULAR_MAKERS..].iter_mut().for_each(|weight| *weight *= 4);
        }
        for _ in 0..1 + self.below(4) {
            let length = 1 + self.below(6);
            let field =
                if self.chance(30) { Type::Array(Space::Private, self.scalar(), length) } else { self.number_type() };
            self.program.fields.push(field);
        }
    }

    fn choose_launch(&mut self) {
        let rank = self.pick(&[1, 1, 1, 2, 2, 3]);
        let most = self.pick(match (self.shape, self.numbers) {
            (Shape::FewItems, _) => &[1, 2, 4, 8, 16],
            (Shape::Huge, _) => &[8, 40],
            (_, Numbers::Vectors) => &[80, 140, 280],
            (Shape::Regular, _) => &[300, 600, 1100, 2200],
            (Shape::Tangled, _) => &[80, 200, 200, 400, 1100],
        });
        let least = if self.is_regular() { most / 4 } else { 4 };
        let (lengths, counts): (&[usize], &[usize]) = if self.shape == Shape::FewItems {
            (&[1, 1, 1, 1, 2, 4], &[1, 1, 1, 2])
        } else if self.is_regular() && self.chance(75) {
            (&[4, 8, 16, 16, 32, 32, 64, 128, 256], &[1, 2, 4, 4, 8, 16])
        } else {
            (&ROW_LENGTHS, &ROW_COUNTS)
        };
        let (has_groups, has_partial_groups) = (self.chance(if self.is_regular() { 60 } else { 85 }), self.chance(12));
        let (local, global) = loop {
            let local: Vec<_> = (0..rank).map(|axis| self.pick(if axis == 0 { lengths } else { counts })).collect();
            let mut extent = |local: usize| {
                let rest = if has_partial_groups || !has_groups { self.below(local) } else { 0 };
                local * self.pick(&[1, 1, 2, 2, 3, 4, 9]) + rest
            };
            let global: Vec<_> = local.iter().map(|&local| extent(local)).collect();
            if local.iter().product::<usize>() <= LARGEST_GROUP
                && (least..=most).contains(&global.iter().product::<usize>())
            {
                break (local, global);
            }
        };
        let offset = if self.chance(25) { (0..rank).map(|_| self.pick(&OFFSETS)).collect() } else { Vec::new() };
        let size = self.pick(&[8, 16]);
        self.program.sub_group_size = size;
        self.has_sub_groups =
            has_groups && (rank == 1 || local[0] % size == 0 && !has_partial_groups) && self.chance(30);
        let (local, times) = (if has_groups { local } else { Vec::new() }, self.pick(&[1, 2, 2, 3, 3]));
        self.program.launch = Launch { global, local, offset, times, ..Launch::default() };
    }

    fn kernel(&mut self) {
        let (items, group_size) = (self.work_items(), self.group_size());
        let results = self.buffer_parameter(UInt, items);
        self.value_parameters();
        self.input_parameters();
        let outputs: Vec<_> = (0..self.below(3)).map(|_| self.output_parameters()).collect();
        // Code that is written for a CPU seldom has local memory, or the barriers that come with it.
        let is_for_cpu = (self.shape == Shape::FewItems || self.numbers == Numbers::Vectors) && self.chance(60);
        let shared = if is_for_cpu || self.program.launch.local.is_empty() { 0 } else { self.pick(&[0, 1, 1, 2]) };
        let shared: Vec<_> = (0..shared).map(|_| self.shared_parameter()).collect();
        self.idiom_parameters();
        self.scope.function.parameter_count = self.scope.function.variables.len();

        let id = self.ids();
        self.scope.global_id = Some(id.clone());
        for (pointers, slots) in outputs {
            let access = self.ownership(id.clone(), items);
            for pointer in pointers {
                self.own(pointer, slots, access.clone());
            }
        }
        for (parameter, scalar, length) in shared {
            let pointer = match parameter {
                Some(buffer) if buffer.ty.space() == Space::Global => {
                    let group = self.linear(Query::GroupId, Query::GroupCount, ULong);
                    self.define(buffer.offset(group.by(Op::Mul, length as u64)))
                }
                Some(parameter) => parameter,
                None => self.declare(Type::Array(Space::Local, scalar, length), Vec::new()),
            };
            self.share(pointer, length, group_size);
        }
        if self.chance(25) {
            let (scalar, length) = (self.scalar(), self.pick(&[2, 4, 5, 8, 16, 17, 32, 64]));
            let values = (0..length).map(|_| self.bits(scalar)).collect();
            let pointer = self.declare(Type::Array(Space::Constant, scalar, length), values);
            self.scope.windows.push(Window { pointer, length, access: Access::Input });
        }
        self.body(Context::START);
        let digest = self.digest();
        self.scope.function.body.push(Statement::assign(results.element(id), digest));
        let kernel = std::mem::take(&mut self.scope.function);
        self.program.functions.push(kernel);
    }

    pub(super) fn parameter(&mut self, ty: Type, argument: Argument) -> Expr {
        self.changing_parameter(ty, argument.clone(), argument)
    }

    fn changing_parameter(&mut self, ty: Type, first: Argument, in_encore: Argument) -> Expr {
        self.program.launch.arguments.push(first);
        self.program.encore.iter_mut().for_each(|arguments| arguments.push(in_encore.clone()));
        self.declare(ty, Vec::new())
    }

    pub(super) fn integer_parameter(&mut self, scalar: Scalar, first: usize, in_encore: usize) -> Expr {
        let argument = |value: usize| Argument::Value(scalar.bytes(value as u64).collect());
        self.changing_parameter(scalar.into(), argument(first), argument(in_encore))
    }

    /// Another parameter for a buffer. It may be given a different one until the encore.
    pub(super) fn alias(&mut self, buffer: Argument) -> Expr {
        let Argument::Memory(index) = buffer else { unreachable!("only buffers have aliases") };
        let memory = &self.program.buffers[index].memory;
        let (scalar, length) = (memory.scalar, memory.count());
        let first = if self.chance(40) { self.buffer(scalar, length) } else { buffer.clone() };
        self.changing_parameter(Type::Pointer(Space::Global, scalar), first, buffer)
    }

    pub(super) fn buffer_parameter(&mut self, scalar: Scalar, length: usize) -> Expr {
        let buffer = self.buffer(scalar, length);
        self.parameter(Type::Pointer(Space::Global, scalar), buffer)
    }

    pub(super) fn buffer(&mut self, scalar: Scalar, length: usize) -> Argument {
        let factor = self.pick(&[1, 7, 0x9E37_79B9_7F4A_7C15_i128]);
        let formula = if scalar.is_real() && self.shape == Shape::FewItems && self.chance(35) {
            // For searches: the least or the greatest values are zeros of both signs, among NaNs.
            let sign = self.pick(&[1, -1]);
            format!("i % 19 == 3 ? NaN : i * {factor} % 23 < 4 ? (i % 3 - 1) * 0.0 : (i % 5 + 1) * {sign}")
        } else if scalar.is_real() {
            format!("(i * {factor} % 251 - 100) / 16.0")
        } else {
            format!("i * {factor} % {} - {}", self.pick(&[5, 61, 1009, (1i128 << 64) - 59]), self.pick(&[0, 0, 3]))
        };
        self.buffer_holding(scalar, length, formula)
    }

    pub(super) fn buffer_holding(&mut self, scalar: Scalar, length: usize, formula: String) -> Argument {
        let index = self.program.buffers.len();
        let memory = Memory::buffer(format!("b{index}"), scalar, length, &formula).expect("the formula is valid");
        let memory = Memory { follows_guard: self.chance(25), ..memory };
        self.program.buffers.push(Buffer { memory, formula, outcome: Outcome::Exact });
        Argument::Memory(index)
    }

    pub(super) fn latest_buffer(&mut self) -> &mut Buffer {
        self.program.buffers.last_mut().expect("the results have a buffer")
    }

    fn value_parameters(&mut self) {
        let (items, group_size) = (self.work_items(), self.group_size());
        for _ in 0..1 + self.below(2) {
            let highest = self.pick(&[
                0,
                1,
                2,
                3,
                5,
                8,
                group_size / 2,
                self.program.launch.global[0],
                items.saturating_sub(3),
                items,
            ]);
            let scalar = self.pick(&[Int, Int, UInt, ULong]);
            let later = highest - self.below(highest.div_ceil(2).max(1));
            let value = self.integer_parameter(scalar, highest, later);
            self.expose(value.clone(), true, false);
            self.scope.bounded.push(Bounded { value, highest, is_uniform: true, is_argument: true });
        }
        for _ in 0..self.below(3) {
            let ty = if self.chance(25) { Type::Struct } else { self.number_type() };
            let fields =
                self.program.fields.iter().enumerate().map(|(index, &ty)| (self.program.field_offset(index), ty));
            let parts = if ty == Type::Struct { fields.collect() } else { vec![(0, ty)] };
            let mut bytes = Vec::new();
            for (offset, part) in parts {
                bytes.resize(offset, 0);
                for _ in 0..self.program.size_of(part) / part.scalar().size() {
                    bytes.extend(part.scalar().bytes(self.bits(part.scalar())));
                }
            }
            bytes.resize(self.program.size_of(ty), 0);
            let value = self.parameter(ty, Argument::Value(bytes));
            self.expose(value, ty.is_number(), true);
        }
    }

    fn input_parameters(&mut self) {
        let items = self.work_items();
        for _ in 0..1 + self.below(3) {
            // A multiple of the alignment ends right at an inaccessible page.
            let scalar = self.scalar();
            let length = self
                .pick(&[16, 64, 256, items, items, items + 8, items * 2, items * 4 + 3, items * 8])
                .min(LARGEST_BUFFER);
            let length =
                if self.chance(70) { length.next_multiple_of(BUFFER_ALIGNMENT / scalar.size()) } else { length };
            let (space, buffer) =
                (self.pick(&[Space::Global, Space::Global, Space::Constant]), self.buffer(scalar, length));
            let pointer = self.parameter(Type::Pointer(space, scalar), buffer);
            self.scope.windows.push(Window { pointer, length, access: Access::Input });
        }
    }

    /// One or two pointers, which may lead to the same buffer, and how many elements of each a work-item has.
    fn output_parameters(&mut self) -> (Vec<Expr>, usize) {
        let (scalar, slots) = (self.scalar(), self.pick(&[1, 1, 1, 2, 2, 3, 4, 4, 5, 7, 8, 12, 16]));
        let slots = slots.min(LARGEST_BUFFER / self.work_items());
        let buffer = self.buffer(scalar, self.work_items() * slots);
        let ty = Type::Pointer(Space::Global, scalar);
        let mut pointers = vec![self.parameter(ty, buffer.clone())];
        if self.chance(35) {
            pointers.push(self.alias(buffer));
        } else if self.chance(15) {
            pointers.push(self.second_path(&pointers[0]));
        }
        (pointers, slots)
    }

    /// Memory for each group: a local parameter, a slice of a buffer, or with no parameter a local array.
    fn shared_parameter(&mut self) -> (Option<Expr>, Scalar, usize) {
        let (scalar, length) = (self.scalar(), self.group_size() * self.pick(&[1, 1, 1, 2, 2, 4]));
        let argument = match self.below(5) {
            0 => Some((Space::Global, self.buffer(scalar, length * self.group_count()))),
            1 => Some((Space::Local, Argument::Local(length * scalar.size()))),
            _ => None,
        };
        (argument.map(|(space, argument)| self.parameter(Type::Pointer(space, scalar), argument)), scalar, length)
    }

    /// Fills a group's memory, and either shares it or deals it out among the work-items.
    fn share(&mut self, pointer: Expr, length: usize, group_size: usize) {
        let Some(local_id) = self.scope.local_id.clone() else { return };
        let counter = self.declare(local_id.ty, Vec::new());
        let value = self.value(pointer.ty.scalar().into(), 2);
        let value = value.cast(pointer.ty.scalar());
        let step = self.local_count().cast(counter.ty);
        let fill = vec![Statement::assign(pointer.clone().element(counter.clone()), value)];
        let bounds = [local_id.clone(), Expr::number(counter.ty, length as u64), step];
        self.scope
            .function
            .body
            .extend([Statement::count(counter, bounds, fill), Statement::new(StatementKind::Barrier, [])]);
        if self.chance(15) {
            let access = self.ownership(local_id, group_size);
            self.own(pointer, length / group_size, access);
        } else {
            self.scope.windows.push(Window { pointer, length, access: Access::Shared });
        }
    }

    fn own(&mut self, pointer: Expr, slots: usize, access: Access) {
        let Access::Owned { owner, owners, is_interleaved } = access.clone() else { return };
        if (slots == 1 || !is_interleaved) && self.chance(40) {
            let pointer = self.define(pointer.clone().offset(owner.by(Op::Mul, slots as u64)));
            self.scope.windows.push(Window { pointer, length: slots, access: Access::Private });
        }
        self.scope.windows.push(Window { pointer, length: slots * owners, access });
    }
}
