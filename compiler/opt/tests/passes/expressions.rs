//! Random arithmetic. Each program draws on a few operations and constants only, so that it keeps forming the
//! patterns that the simplifier has rules for.

use crate::interpreter::{BUFFER_BYTES, LOCAL_ID};
use fastrand::Rng;
use weft_ir::*;

pub const NUMBERS: [Type; 4] = [Type::I32, Type::I64, Type::F32, Type::F64];

const INTEGERS: [i64; 24] = [
    0,
    1,
    -1,
    2,
    3,
    4,
    7,
    8,
    16,
    24,
    31,
    32,
    63,
    64,
    -4,
    255,
    0xffff,
    100,
    1 << 31,
    (1 << 31) - 1,
    0xffff_ffff,
    1 << 32,
    -1 << 32,
    i64::MIN,
];
const FLOATS: [f64; 8] = [0.0, -0.0, 1.0, -1.0, 0.5, 0.1, 3.0, f64::INFINITY];

pub struct Palette {
    integer_ops: Vec<Binary>,
    integers: Vec<i64>,
}

impl Palette {
    pub fn new(rng: &mut Rng) -> Self {
        let all: Vec<Binary> = Binary::ALL.iter().copied().filter(|op| !op.is_float()).collect();
        let common =
            [Binary::Add, Binary::Sub, Binary::Mul, Binary::And, Binary::Or, Binary::Shl, Binary::LShr, Binary::AShr];
        let mut integer_ops = rng.choose_multiple(all, 2);
        integer_ops.extend(rng.choose_multiple(common, 3));
        Self { integer_ops, integers: rng.choose_multiple(INTEGERS, 4) }
    }

    pub fn constant(&self, rng: &mut Rng, b: &mut Builder, ty: Type) -> Value {
        match ty.scalar {
            Scalar::Bool => b.bool(rng.bool()),
            Scalar::F32 | Scalar::F64 => b.float(ty, rng.choice(FLOATS).unwrap()),
            _ => b.int(ty, *rng.choice(&self.integers).unwrap()),
        }
    }

    /// One operation on what `operand` gives. None lets the payload of a NaN show.
    pub fn operation(
        &self,
        rng: &mut Rng,
        b: &mut Builder,
        ty: Type,
        operand: &mut dyn FnMut(&mut Rng, &mut Builder, Type) -> Value,
    ) -> Value {
        use Convert::*;
        let (integer, float) = (NUMBERS[rng.usize(..2)], NUMBERS[rng.usize(2..4)]);
        let choose = |rng: &mut Rng, of: Type| {
            Op::Compare(
                *rng.choice(Compare::ALL.iter().filter(|op| op.is_float() == of.is_float()).collect::<Vec<_>>())
                    .unwrap(),
            )
        };
        let (op, operands) = match (ty.scalar, rng.u8(..16)) {
            (_, 0) => (Op::Select, vec![Type::BOOL, ty, ty]),
            (Scalar::Bool, 1..6) => {
                (Op::Binary(rng.choice([Binary::And, Binary::Or, Binary::Xor]).unwrap()), vec![ty; 2])
            }
            (Scalar::Bool, 6 | 7) => (choose(rng, float), vec![float; 2]),
            (Scalar::Bool, _) => (choose(rng, integer), vec![integer; 2]),
            (_, 1) => {
                let [x, y] = [(); 2].map(|()| operand(rng, b, ty));
                let condition = b.inst(choose(rng, ty), Type::BOOL, &[x, y]);
                return if rng.bool() { b.select(condition, x, y) } else { b.select(condition, y, x) };
            }
            (Scalar::I32 | Scalar::I64, 8) => {
                let (x, count, one) = (operand(rng, b, ty), operand(rng, b, ty), b.int(ty, 1));
                let power = b.binary(Binary::Shl, one, count);
                return b.binary(Binary::ALL[Binary::SDiv as usize + rng.usize(..4)], x, power);
            }
            (Scalar::I32, 2..4) => (Op::Convert(Wrap), vec![Type::I64]),
            (Scalar::I64, 2..7) => (Op::Convert(if rng.bool() { SExt } else { ZExt }), vec![Type::I32]),
            (Scalar::I32 | Scalar::I64, 7) if rng.bool() => (Op::Convert(FToSOrMin), vec![float]),
            (Scalar::I32 | Scalar::I64, 7) => (Op::Unary(Unary::ALL[rng.usize(..3)]), vec![ty]),
            (Scalar::I32 | Scalar::I64, _) => (Op::Binary(*rng.choice(&self.integer_ops).unwrap()), vec![ty; 2]),
            (_, 2..5) => (Op::Convert(if rng.bool() { SToF } else { UToF }), vec![integer]),
            (Scalar::F32, 5..7) => (Op::Convert(FRound), vec![Type::F64]),
            (Scalar::F64, 5..7) => (Op::Convert(FExtend), vec![Type::F32]),
            (_, 7 | 8) => (Op::Unary(Unary::ALL[rng.usize(3..6)]), vec![ty]),
            (_, 9) => (Op::Fma, vec![ty; 3]),
            _ => (Op::Binary(Binary::ALL[Binary::FAdd as usize + rng.usize(..8)]), vec![ty; 2]),
        };
        let args: Vec<Value> = operands.into_iter().map(|ty| operand(rng, b, ty)).collect();
        b.inst(op, ty, &args)
    }
}

/// A number that is the same whichever NaN `value` is.
pub fn storable(b: &mut Builder, value: Value) -> Value {
    let ty = b.ty(value);
    if !ty.is_float() {
        return value;
    }
    let (is_number, instead) = (b.compare(Compare::FEq, value, value), b.float(ty, 7.0));
    b.select(is_number, value, instead)
}

/// A kernel whose body gets the first buffer and a few inputs, some of which have small ranges.
fn kernel(rng: &mut Rng, body: impl FnOnce(&mut Rng, &Palette, &mut Builder, Value, &[Value])) -> (Module, Func) {
    let (palette, mut func) = (Palette::new(rng), Function::new("kernel", Type::VOID));
    let entry = func.add_block();
    let (mut b, global) = (Builder::new(&mut func, entry), Access::new(Space::Global));
    let argument = b.inst(Op::Argument(0), Type::I64, &[]);
    let buffer = b.load(Access::new(Space::Launch), Type::I64, argument);
    let mut inputs = vec![b.query(LOCAL_ID), b.load(Access { width: Width::Byte, ..global }, Type::I32, buffer)];
    for (index, ty) in (1..).zip(NUMBERS) {
        let address = b.ptr_add_imm(buffer, 8 * index);
        inputs.push(b.load(global, ty, address));
    }
    inputs.push(b.compare_imm(Compare::ULt, inputs[1], 128));
    body(rng, &palette, &mut b, buffer, &inputs);
    let mut module = Module::default();
    let entry = module.define_function(func);
    (module, entry)
}

/// The last of up to `most` operations, each on constants and on the latest values.
fn chain(rng: &mut Rng, palette: &Palette, b: &mut Builder, inputs: &[Value], result: Type, most: usize) -> Value {
    let mut values = inputs.to_vec();
    for left in (0..rng.usize(1..=most)).rev() {
        let ty = [result, Type::I32, Type::I64, Type::BOOL, NUMBERS[rng.usize(..4)]][rng.usize(..8) % 5 * left.min(1)];
        let value = palette.operation(rng, b, ty, &mut |rng, b, ty| {
            let earlier = values.iter().rev().filter(|&&value| b.ty(value) == ty).nth(rng.usize(..5) / 2);
            earlier.copied().filter(|_| rng.u8(..3) != 0).unwrap_or_else(|| palette.constant(rng, b, ty))
        });
        values.push(value);
    }
    values[values.len() - 1]
}

/// A kernel that stores many short computations, some under a branch.
pub fn arithmetic(rng: &mut Rng) -> (Module, Func) {
    kernel(rng, |rng, palette, b, buffer, inputs| {
        for index in 0..BUFFER_BYTES as i64 / 8 {
            let guard = if rng.bool() { b.bool(true) } else { chain(rng, palette, b, inputs, Type::BOOL, 3) };
            b.if_else(guard, Hint::None, |b, _| {
                let ty = [Type::I32, Type::I64, Type::BOOL, Type::F32, Type::F64][rng.usize(..8) % 5];
                let last = chain(rng, palette, b, inputs, ty, 10);
                let result = match ty {
                    Type::BOOL => b.select(last, inputs[1], inputs[2]),
                    // As an address, which has rules of its own.
                    Type::I64 if rng.bool() => b.ptr_add(inputs[3], last),
                    _ => storable(b, last),
                };
                let address = b.ptr_add_imm(buffer, 8 * index);
                b.store(Access::new(Space::Global), address, result);
                Values::new()
            });
        }
    })
}

/// A kernel of a few long computations that differ only in their inputs. Now and then one is stored, or they mingle.
pub fn like_chains(rng: &mut Rng) -> (Module, Func) {
    kernel(rng, |rng, palette, b, buffer, inputs| {
        let (global, count) = (Access::new(Space::Global), [3, 4, 8, 16][rng.usize(..4)]);
        let cells: Vec<Value> = (0..count).map(|chain| b.ptr_add_imm(buffer, 64 + 4 * chain)).collect();
        let mut states: Vec<Value> = cells.iter().map(|&cell| b.load(global, Type::I32, cell)).collect();
        let (steps, mut flags) = (4000 / count, Vec::new());
        for _ in 0..steps {
            let (op, constant) = (rng.choice([Binary::Add, Binary::Xor, Binary::Sub]).unwrap(), rng.i64(1..1 << 30));
            let (other, test) = (chain(rng, palette, b, inputs, Type::I32, 1), rng.i64(..).rem_euclid(200) == 0);
            for state in &mut states {
                let (mixed, shifted) = (b.binary(op, *state, other), b.binary_imm(Binary::LShr, *state, 7));
                let product = b.binary_imm(Binary::Mul, shifted, constant);
                *state = b.binary(Binary::Xor, mixed, product);
                flags.extend(test.then(|| b.compare(Compare::SLt, *state, mixed)));
            }
            match rng.i64(0..6 * steps) {
                0 => states[0] = b.binary(Binary::Add, states[0], states[1]),
                1 => states[1] = b.load(global, Type::I32, cells[0]),
                2..12 => b.store(global, cells[0], *rng.choice(&states).unwrap()),
                _ => {}
            }
        }
        for (cell, mut state) in cells.into_iter().zip(states) {
            if let Some(flag) = rng.choice(&flags) {
                state = b.if_else(*flag, Hint::None, |_, set| [if set { state } else { inputs[1] }][..].into())[0];
            }
            b.store(global, cell, state);
        }
    })
}

/// A kernel that is one loop, whose counter starts anywhere and may wrap, and that records what is derived from it.
pub fn counting(rng: &mut Rng) -> (Module, Func) {
    kernel(rng, |rng, palette, b, buffer, inputs| {
        let ty = NUMBERS[rng.usize(..2)];
        let [first, limit] = [(); 2].map(|()| {
            let value = chain(rng, palette, b, inputs, ty, 2);
            [value, b.binary_imm(Binary::And, value, 15), palette.constant(rng, b, ty)][rng.usize(..3)]
        });
        let (step, order) = (rng.choice([1, 1, -1, -1, 2, -4, 1 << 30]).unwrap(), Compare::ALL[rng.usize(..6)]);
        let ((header, params), [body, latch, exit]) =
            (b.block_like(&[first, buffer]), [(); 3].map(|()| b.func.add_block()));
        let zero = b.int(Type::I64, 0);
        b.jump(header, &[first, zero]);
        b.block = header;
        let (counter, offset) = (params[0], params[1]);
        let record = |rng: &mut Rng, b: &mut Builder, at: i64| {
            let (derived, address) = (chain(rng, palette, b, &[counter], ty, 4), b.ptr_add(buffer, offset));
            let address = b.ptr_add_imm(address, at);
            b.store(Access::new(Space::Global), address, derived);
        };
        record(rng, b, 0);
        let next = b.binary_imm(Binary::Add, counter, step);
        let mut operands = [b.binary_imm(Binary::Add, counter, rng.choice([0, step, step, -8]).unwrap()), limit];
        rng.shuffle(&mut operands);
        let (condition, mut targets) = (b.compare(order, operands[0], operands[1]), [body, exit]);
        rng.shuffle(&mut targets);
        b.branch(condition, targets[0], targets[1]);
        b.block = body;
        record(rng, b, 8);
        let (further, room) =
            (b.binary_imm(Binary::Add, offset, 16), b.compare_imm(Compare::ULt, offset, BUFFER_BYTES as i64 - 16));
        b.branch(room, latch, exit);
        b.block = latch;
        b.jump(header, &[next, further]);
    })
}
