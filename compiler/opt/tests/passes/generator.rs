//! Random programs as an unoptimizing compiler writes them: every variable in a slot, pointers included, with loops,
//! gotos, calls and copies. They end, stay in bounds, and never let an address or an unwritten byte reach a result.

use crate::expressions::{NUMBERS, Palette, storable};
use crate::interpreter::{BUFFER_BYTES, LOCAL_ID, STRUCT_BYTES};
use fastrand::Rng;
use weft_ir::*;

/// Every pointer has this many bytes after it.
const REACH: i64 = 32;
/// How many gotos a call may take.
const FUEL: i64 = 6;
const PRIVATE: Access = Access::new(Space::Private);

pub fn generate(rng: &mut Rng) -> (Module, Func) {
    let mut module = Module::default();
    let globals = [("table", Space::Constant), ("shared", Space::Local)].map(|(name, space)| {
        let bytes = (0..STRUCT_BYTES).map(|_| rng.u8(..)).collect();
        let size = STRUCT_BYTES as u64;
        module.define_global(GlobalData { name: name.into(), space, size, align: 8, bytes, addresses: Vec::new() })
    });
    let (palette, helpers) = (Palette::new(rng), rng.usize(..3));
    let mut funcs = Vec::new();
    for index in 0..=helpers {
        let is_kernel = index == helpers;
        let mut func = Function::new(format!("f{index}"), if is_kernel { Type::VOID } else { Type::I32 });
        func.inline = if rng.u8(..4) == 0 { Inline::Never } else { Inline::Auto };
        func.add_block();
        let scope = Scope { callees: &funcs, is_kernel, ..Scope::new(&palette, globals) };
        scope.body(rng, &mut Builder::new(&mut func, Function::ENTRY));
        funcs.push(module.define_function(func));
    }
    (module, funcs[helpers])
}

struct Scope<'a> {
    palette: &'a Palette,
    globals: [Global; 2],
    callees: &'a [Func],
    is_kernel: bool,
    /// Addresses of slots, of buffers, and of slots that hold generic pointers.
    variables: Vec<(Type, Value)>,
    objects: Vec<(Space, Value)>,
    pointers: Vec<Value>,
    /// Counters of the loops around, which are below 4.
    counters: Vec<Value>,
    /// Where a goto may lead: to labels already placed, and to those still to be.
    labels: Vec<Block>,
    unplaced: Vec<Block>,
    /// Values of the current block, which later expressions reuse.
    recent: Vec<(Block, Value)>,
}

fn slot(b: &mut Builder, size: i64) -> Value {
    let slot = b.func.slots.push(SlotData { size: size as u64, align: 8 });
    b.inst(Op::Slot(slot), Type::I64, &[])
}

fn bulk(b: &mut Builder, op: Op, to: Value, source: Value, size: i64) {
    let size = b.int(Type::I64, size);
    b.inst(op, Type::VOID, &[to, source, size]);
}

impl<'a> Scope<'a> {
    fn new(palette: &'a Palette, globals: [Global; 2]) -> Self {
        let (variables, objects, pointers, counters, labels, unplaced, recent) = Default::default();
        Self {
            palette,
            globals,
            callees: &[],
            is_kernel: false,
            variables,
            objects,
            pointers,
            counters,
            labels,
            unplaced,
            recent,
        }
    }

    fn body(mut self, rng: &mut Rng, b: &mut Builder) {
        let [table, shared] = self.globals.map(|global| b.inst(Op::Global(global), Type::I64, &[]));
        let mut originals = vec![(Space::Constant, table)];
        if self.is_kernel {
            let [first, second, by_value] = [0, 1, 2].map(|index| b.inst(Op::Argument(index), Type::I64, &[]));
            let buffers = [first, second].map(|argument| b.load(Access::new(Space::Launch), Type::I64, argument));
            self.objects = vec![(Space::Global, buffers[0]), (Space::Global, buffers[1]), (Space::Local, shared)];
            originals.push((Space::Launch, by_value));
        } else {
            self.objects.push((Space::Generic, b.func.add_param(Function::ENTRY, Type::I64)));
        }
        let (space, input) = self.objects[0];
        for (index, ty) in
            [Type::I32, Type::I32, Type::I32, Type::I64, Type::I64, Type::F32, Type::F64].into_iter().enumerate()
        {
            let (variable, from) = (slot(b, 8), b.ptr_add_imm(input, 4 * index as i64));
            let value = b.load(Access::new(space), ty, from);
            b.store(PRIVATE, variable, value);
            self.variables.push((ty, variable));
        }
        for _ in 0..rng.usize(..4) {
            let (array, (space, original)) = (slot(b, REACH), *rng.choice(&originals).unwrap());
            match (rng.bool(), b.int(Type::I32, rng.i64(..300))) {
                (true, byte) => bulk(b, Op::Fill(Space::Private), array, byte, REACH),
                (false, _) => bulk(b, Op::Copy(Space::Private, space), array, original, REACH),
            }
            for _ in 0..rng.usize(..8).saturating_sub(4) {
                let (at, constant) =
                    (b.ptr_add_imm(array, rng.i64(0..=REACH - 4)), self.palette.constant(rng, b, Type::I32));
                b.store(PRIVATE, at, constant);
            }
            self.objects.push((Space::Private, array));
        }
        for _ in 0..rng.usize(..3) {
            self.pointers.push(slot(b, 8));
            b.store(PRIVATE, *self.pointers.last().unwrap(), rng.choice(&self.objects).unwrap().1);
        }
        let (fuel, full) = (slot(b, 4), b.int(Type::I32, FUEL));
        b.store(PRIVATE, fuel, full);
        self.statements(rng, b, fuel, 3);
        std::mem::take(&mut self.unplaced).into_iter().for_each(|label| place(b, label));
        let results = self.variables.iter().map(|&(ty, variable)| (ty, variable));
        for (index, (ty, variable)) in results.enumerate().filter(|_| self.is_kernel) {
            let (value, to) =
                (b.load(PRIVATE, ty, variable), b.ptr_add_imm(input, (BUFFER_BYTES - 8 - 8 * index) as i64));
            let value = storable(b, value);
            b.store(Access::new(space), to, value);
        }
        self.leave(rng, b);
    }

    fn leave(&mut self, rng: &mut Rng, b: &mut Builder) {
        let result = (!self.is_kernel).then(|| self.expression(rng, b, Type::I32, 2));
        b.terminate(Terminator::Return(result));
    }

    fn statements(&mut self, rng: &mut Rng, b: &mut Builder, fuel: Value, depth: u32) {
        for _ in 0..rng.u32(1..3 + 2 * depth) {
            match rng.u8(..if depth == 0 { 20 } else { 28 }) {
                0..8 => {
                    let (ty, variable) = *rng.choice(&self.variables).unwrap();
                    let depth = rng.u32(..5);
                    let value = self.expression(rng, b, ty, depth);
                    b.store(PRIVATE, variable, value);
                }
                8..15 => self.update(rng, b),
                15..18 => self.rare_statement(rng, b),
                18 => self.goto(rng, b, fuel),
                // A label inside a loop would skip the start of its counter.
                19 if self.counters.is_empty() => {
                    self.labels.push(self.unplaced.pop().unwrap_or_else(|| b.func.add_block()));
                    place(b, *self.labels.last().unwrap());
                }
                19 => {}
                20..25 => {
                    let [yes, no, merge] = [(); 3].map(|()| b.func.add_block());
                    b.func[yes].hint = if rng.u8(..6) == 0 { Hint::Cold } else { Hint::None };
                    self.test(rng, b, yes, no);
                    for (arm, filled) in [(yes, true), (no, rng.bool())] {
                        b.block = arm;
                        if filled {
                            let depth = rng.u32(..depth);
                            self.statements(rng, b, fuel, depth);
                        }
                        b.jump(merge, &[]);
                    }
                    b.block = merge;
                }
                _ => self.counted_loop(rng, b, fuel, depth),
            }
        }
    }

    /// A branch on one condition, or on a chain of them.
    fn test(&mut self, rng: &mut Rng, b: &mut Builder, yes: Block, no: Block) {
        loop {
            let (condition, next) = (self.expression(rng, b, Type::BOOL, 2), b.func.add_block());
            match rng.u8(..6) {
                0 => b.branch(condition, yes, next),
                1 => b.branch(condition, next, no),
                _ => return b.branch(condition, yes, no),
            }
            b.block = next;
        }
    }

    fn counted_loop(&mut self, rng: &mut Rng, b: &mut Builder, fuel: Value, depth: u32) {
        let (counter, zero) = (slot(b, 4), b.int(Type::I32, 0));
        let count = if rng.bool() { b.int(Type::I32, rng.i64(0..5)) } else { self.expression(rng, b, Type::I32, 1) };
        let count = b.binary_imm(Binary::UMin, count, 4);
        b.store(PRIVATE, counter, zero);
        let walker = (rng.u8(..4) == 0).then(|| {
            let (walker, start) = (slot(b, 8), self.pointer(rng, b).1);
            b.store(PRIVATE, walker, start);
            walker
        });
        let [test, body, step, exit] = [(); 4].map(|()| b.func.add_block());
        let first = if rng.u8(..4) == 0 { body } else { test };
        b.func[first].hint = if rng.u8(..3) == 0 { Hint::Unroll } else { Hint::None };
        b.jump(first, &[]);
        b.block = test;
        let now = b.load(PRIVATE, Type::I32, counter);
        match rng.u8(..3) {
            0 => {
                let done = b.compare(rng.choice([Compare::SLe, Compare::ULe]).unwrap(), count, now);
                b.branch(done, exit, body)
            }
            _ => {
                let more = b.compare(rng.choice([Compare::SLt, Compare::ULt]).unwrap(), now, count);
                b.branch(more, body, exit)
            }
        }
        b.block = body;
        self.counters.push(counter);
        if let Some(walker) = walker {
            let (at, byte) =
                (b.load(PRIVATE, Type::I64, walker), Access { width: Width::Byte, ..Access::new(Space::Generic) });
            let (value, next) = (b.load(byte, Type::I32, at), b.ptr_add_imm(at, 2));
            b.store(PRIVATE, self.variables[1].1, value);
            b.store(PRIVATE, walker, next);
        }
        let depth = rng.u32(..depth);
        self.statements(rng, b, fuel, depth);
        if rng.u8(..3) == 0 {
            let rest = b.func.add_block();
            let target = if rng.bool() { exit } else { step };
            self.test(rng, b, target, rest);
            b.block = rest;
            self.statements(rng, b, fuel, depth);
        }
        self.counters.pop();
        place(b, step);
        let now = b.load(PRIVATE, Type::I32, counter);
        let next = b.binary_imm(Binary::Add, now, 1);
        b.store(PRIVATE, counter, next);
        b.jump(test, &[]);
        b.block = exit;
    }

    fn goto(&mut self, rng: &mut Rng, b: &mut Builder, fuel: Value) {
        let [tempted, rest, target] = [(); 3].map(|()| b.func.add_block());
        self.test(rng, b, tempted, rest);
        b.block = tempted;
        let left = b.load(PRIVATE, Type::I32, fuel);
        let left = b.binary_imm(Binary::Sub, left, 1);
        b.store(PRIVATE, fuel, left);
        let spent = b.compare_imm(Compare::SLt, left, 0);
        b.branch(spent, rest, target);
        b.block = target;
        match (rng.u8(..8), rng.choice(&self.labels)) {
            (0, _) => self.leave(rng, b),
            (1, _) => b.terminate(Terminator::Fault(Fault::Assertion)),
            (2..5, Some(&label)) => b.jump(label, &[]),
            _ => self.unplaced.push(target),
        }
        b.block = rest;
    }

    /// A store, often of what was there and something else.
    fn update(&mut self, rng: &mut Rng, b: &mut Builder) {
        let (access, ty, address) = self.element(rng, b, 1);
        let mut value = self.expression(rng, b, ty, 2);
        if rng.bool() {
            let old = b.load(access, ty, address);
            value = b.binary(if ty.is_float() { Binary::FAdd } else { Binary::Add }, old, value);
        }
        let value = storable(b, value);
        b.store(access, address, value);
    }

    fn rare_statement(&mut self, rng: &mut Rng, b: &mut Builder) {
        let [(to_space, to), (from_space, from)] = [(); 2].map(|()| self.pointer(rng, b));
        let (half, number) = (REACH / 2, self.expression(rng, b, Type::I32, 1));
        match (rng.u8(..8), rng.choice(self.callees), rng.choice(&self.pointers)) {
            (0..3, Some(&callee), _) => {
                let result = b.inst(Op::Call(callee), Type::I32, &[to]);
                b.store(PRIVATE, self.variables[0].1, result);
            }
            (0..4, _, Some(&pointer)) => b.store(PRIVATE, pointer, from),
            (4, ..) if self.is_kernel && rng.bool() => _ = b.inst(Op::Barrier, Type::VOID, &[]),
            (4, ..) => {
                _ = b.inst(
                    Op::Atomic(Atomic::Update(Binary::Add), to_space, Ordering::STRONGEST),
                    Type::I32,
                    &[to, number],
                )
            }
            (5, ..) => bulk(b, Op::Fill(to_space), to, number, rng.i64(0..=REACH)),
            (6, ..) if rng.bool() => bulk(b, Op::Copy(to_space, from_space), to, from, REACH),
            // From the lower half of one object to the upper half of another, which cannot overlap.
            _ => {
                let (size, gap) = (rng.i64(0..=half), rng.i64(0..=half));
                let (to, from) =
                    (b.ptr_add_imm(to, half + gap.min(half - size)), b.ptr_add_imm(from, (half - size).min(4)));
                let size =
                    if rng.u8(..4) == 0 { b.binary_imm(Binary::UMin, number, size) } else { b.int(Type::I32, size) };
                let size = b.convert(Convert::ZExt, Scalar::I64, size);
                b.inst(Op::Copy(to_space, from_space), Type::VOID, &[to, from, size]);
            }
        }
    }

    fn pointer(&mut self, rng: &mut Rng, b: &mut Builder) -> (Space, Value) {
        let (space, object) = *rng.choice(&self.objects).unwrap();
        match (rng.u8(..16), rng.choice(&self.pointers)) {
            (0..3, Some(&pointer)) => (Space::Generic, b.load(PRIVATE, Type::I64, pointer)),
            (3, _) => (Space::Generic, object),
            (4, _) => {
                let condition = self.expression(rng, b, Type::BOOL, 1);
                (Space::Generic, b.select(condition, object, rng.choice(&self.objects).unwrap().1))
            }
            _ => (space, object),
        }
    }

    fn element(&mut self, rng: &mut Rng, b: &mut Builder, depth: u32) -> (Access, Type, Value) {
        let ((space, base), ty) = (self.pointer(rng, b), NUMBERS[rng.usize(..7) % 4]);
        let width = if ty == Type::I32 { *rng.choice(Width::ALL).unwrap() } else { Width::Full };
        let index = match (rng.u8(..8), rng.choice(&self.counters)) {
            (0..4, Some(&counter)) => b.load(PRIVATE, Type::I32, counter),
            (0, _) => {
                let any = self.expression(rng, b, Type::I32, depth);
                b.binary_imm(Binary::And, any, 3)
            }
            _ => b.int(Type::I32, rng.i64(0..4)),
        };
        let index = b.binary_imm(Binary::Add, index, rng.i64(0..3));
        let index = b.convert(if rng.bool() { Convert::SExt } else { Convert::ZExt }, Scalar::I64, index);
        let offset = b.binary_imm(Binary::Mul, index, rng.choice([1, 2, 4, 4, 4, 4]).unwrap());
        let offset = if ty.lane_bytes() == 8 && rng.bool() {
            let whole = b.binary_imm(Binary::And, index, 3);
            b.binary_imm(Binary::Shl, whole, 3)
        } else {
            offset
        };
        (Access { width, volatile: rng.u8(..64) == 0, ..Access::new(space) }, ty, b.ptr_add(base, offset))
    }

    fn expression(&mut self, rng: &mut Rng, b: &mut Builder, ty: Type, depth: u32) -> Value {
        self.recent.retain(|&(block, _)| block == b.block);
        let recent =
            self.recent.iter().rev().map(|&(_, value)| value).filter(|&value| b.ty(value) == ty).nth(rng.usize(..4));
        let variable = self.variables.iter().filter(|variable| variable.0 == ty).cycle().nth(rng.usize(..6)).copied();
        let value = match (rng.u8(..if depth == 0 { 10 } else { 28 }), recent, variable) {
            (0..3, Some(recent), _) => return recent,
            (3..6, ..) if !ty.is_bool() || depth == 0 => return self.palette.constant(rng, b, ty),
            (6, ..) if ty == Type::I64 && self.is_kernel => b.query(LOCAL_ID),
            (0..10, _, Some((_, variable))) => b.load(PRIVATE, ty, variable),
            (10, ..) if ty.is_bool() => {
                let pointer = self.pointer(rng, b).1;
                b.inst(Op::InSpace(Space::ALL[rng.usize(..3)]), ty, &[pointer])
            }
            (10..14, ..) if !ty.is_bool() => {
                let (access, loaded, address) = self.element(rng, b, depth - 1);
                let bits = b.load(access, loaded, address);
                self.recent.push((b.block, bits));
                return if loaded == ty { bits } else { self.expression(rng, b, ty, depth) };
            }
            _ => self
                .palette
                .operation(rng, b, ty, &mut |rng, b, ty| self.expression(rng, b, ty, depth.saturating_sub(1))),
        };
        self.recent.push((b.block, value));
        value
    }
}

/// Falls through into `label`.
fn place(b: &mut Builder, label: Block) {
    b.jump(label, &[]);
    b.block = label;
}
