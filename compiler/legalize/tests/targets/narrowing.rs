//! Programs that go through `merge_fields` and `narrow_lanes` on their way to the legalizer, and must store the same.

use crate::program::{GLOBAL, Program, check};
use crate::random::seeds;
use crate::subject::Subject;
use fastrand::Rng;
use weft_ir::Binary::*;
use weft_ir::*;

const BYTES: Access = Access { width: Width::Byte, ..GLOBAL };
const SHORTS: Access = Access { width: Width::Short, ..GLOBAL };

/// Numbers at and beside the limits of the narrow types.
const LIMITS: [i64; 20] =
    [0, 1, -1, 2, 3, 40, -40, 127, 128, -128, -129, 255, 256, -255, -256, 32767, 32768, -32768, 65535, 65536];

fn passes(func: &mut Function, target: &Description) {
    weft_opt::merge_fields(func, target);
    func.verify_form(Form::Group).unwrap_or_else(|error| panic!("{error}"));
    weft_opt::expand_divisions(func);
    weft_opt::narrow_lanes(func, target);
    func.verify_form(Form::Group).unwrap_or_else(|error| panic!("{error}"));
}

/// The function so far, after the passes.
fn optimized(program: &Program, target: &Subject) -> Function {
    let mut func = program.b.func.clone();
    passes(&mut func, &target.description());
    func
}

fn load(program: &mut Program, access: Access, lanes: u16) -> Value {
    let ty = Type::I32.by(lanes);
    let address = program.source(access.bytes(ty));
    program.b.load(access, ty, address)
}

/// Applies operations with constants, one after the other.
fn chain(b: &mut Builder, x: Value, steps: &[(Binary, i64)]) -> Value {
    steps.iter().fold(x, |value, &(op, constant)| b.binary_imm(op, value, constant))
}

fn extend_sign(b: &mut Builder, x: Value, bits: i64) -> Value {
    chain(b, x, &[(Shl, 32 - bits), (AShr, 32 - bits)])
}

fn repeat(b: &mut Builder, count: i64, first: Value, next: &dyn Fn(&mut Builder, Value) -> Value) -> Value {
    let start = [first, b.int(Type::I32, count)];
    b.do_while(&start, |b, state| {
        let (value, left) = (next(b, state[0]), b.binary_imm(Sub, state[1], 1));
        (b.compare_imm(Compare::Ne, left, 0), [value, left][..].into())
    })[0]
}

/// Each case has an operation that narrow lanes can do with the first constant, and not with the second.
pub fn limits(target: &Subject) {
    type Build = fn(&mut Builder, [Value; 2], i64) -> Value;
    let saturating = |op| Op::NonWrapping(op);
    let cases: [(Access, Op, Scalar, [i64; 2], Build); 14] = [
        (BYTES, Op::Binary(UMax), Scalar::I8, [127, 128], |b, [x, y], constant| {
            let raised = chain(b, x, &[(Or, 3), (UMin, 128), (Add, constant)]);
            b.binary(UMax, raised, y)
        }),
        (BYTES, Op::Binary(UMax), Scalar::I16, [257, 258], |b, [x, y], constant| {
            let product = b.binary_imm(Mul, x, constant);
            b.binary(UMax, product, y)
        }),
        (SHORTS, Op::Binary(LShr), Scalar::I16, [0xfff, 0x1fff], |b, [x, y], mask| {
            let sum = b.binary(Add, x, y);
            chain(b, sum, &[(LShr, 4), (And, mask)])
        }),
        (BYTES, saturating(NonWrapping::UAddSat), Scalar::I8, [255, 254], |b, [x, y], limit| {
            let sum = b.binary(Add, x, y);
            b.binary_imm(SMin, sum, limit)
        }),
        (BYTES, saturating(NonWrapping::UAddSat), Scalar::I8, [254, 256], |b, [x, _], constant| {
            chain(b, x, &[(Add, constant), (SMin, 255)])
        }),
        (SHORTS, saturating(NonWrapping::USubSat), Scalar::I16, [0, 1], |b, [x, y], limit| {
            let difference = b.binary(Sub, x, y);
            b.binary_imm(SMax, difference, limit)
        }),
        (BYTES, saturating(NonWrapping::USubSat), Scalar::I8, [-254, -256], |b, [x, _], constant| {
            chain(b, x, &[(Add, constant), (SMax, 0)])
        }),
        (BYTES, saturating(NonWrapping::SAddSat), Scalar::I8, [-128, -129], |b, pair, limit| {
            let [x, y] = pair.map(|byte| extend_sign(b, byte, 8));
            let sum = b.binary(Add, x, y);
            chain(b, sum, &[(SMax, limit), (SMin, 127)])
        }),
        (BYTES, saturating(NonWrapping::UAverageUp), Scalar::I8, [1, 2], |b, [x, y], bias| {
            let sum = b.binary(Add, x, y);
            chain(b, sum, &[(Add, bias), (AShr, 1)])
        }),
        (SHORTS, Op::Binary(UMulHi), Scalar::I16, [65535, 65537], |b, [x, _], factor| {
            chain(b, x, &[(Mul, factor), (LShr, 16)])
        }),
        // A threshold that is clamped to the lanes must still differ from every value.
        (BYTES, Op::Binary(SMin), Scalar::I32, [32511, 32512], |b, [x, y], constant| {
            let first = b.extract(y, 0);
            let threshold = b.binary_imm(Mul, first, 1000);
            let (threshold, raised) = (b.splat(threshold, b.ty(x).lanes), b.binary_imm(Add, x, constant));
            let is_below = b.compare(Compare::SLt, raised, threshold);
            b.select(is_below, x, y)
        }),
        // A sum over two counted loops, which starts where it just fits a short.
        (BYTES, Op::Binary(UMin), Scalar::I16, [65535 - 12 * 255, 65536 - 12 * 255], |b, [x, y], first| {
            let (first, y) = (b.int(b.ty(x), first), b.binary_imm(Or, y, 0xf0));
            let total = repeat(b, 3, first, &|b, total| repeat(b, 4, total, &|b, total| b.binary(Add, total, y)));
            b.binary(UMin, total, x)
        }),
        // No factor of 16 bits divides every short by 7.
        (BYTES, Op::Binary(UMulHi), Scalar::I16, [1000, 60000], |b, [x, _], first| {
            let first = b.int(b.ty(x), first);
            let total = repeat(b, 9, first, &|b, total| b.binary(Add, total, x));
            b.binary_imm(SDiv, total, 7)
        }),
        // A loop's parameter, which stays a byte unless the loop adds to it.
        (BYTES, Op::Binary(UMax), Scalar::I8, [0, 1], |b, [x, y], step| {
            repeat(b, 3, x, &|b, largest| {
                let larger = b.binary(UMax, largest, y);
                b.binary_imm(Add, larger, step)
            })
        }),
    ];
    for (seed, (access, op, scalar, constants, build)) in (0..).zip(cases) {
        for (constant, fits) in constants.into_iter().zip([true, false]) {
            check(target, seed, |program| {
                program.passes = passes;
                let inputs = [(); 2].map(|()| load(program, access, 4 * target.lanes()));
                let result = build(&mut program.b, inputs, constant);
                program.store(access, result);
                let func = optimized(program, target);
                let is_wanted = |inst: Value| func[inst].op == op && func.ty(inst).scalar == scalar;
                let fired = func.insts().any(is_wanted);
                assert_eq!(fired, fits && target.description().has_narrow_lanes, "case {seed}\n{func}");
            });
        }
    }
}

/// A random operation of the kind that C makes of narrow types. The same state of `rng` gives the same one.
fn operation(b: &mut Builder, rng: &mut Rng, pool: &[Value]) -> Value {
    let [x, y, z] = [3, 6, usize::MAX].map(|recent| pool[pool.len() - 1 - rng.usize(..recent.min(pool.len()))]);
    let (limit, bits) = (LIMITS[rng.usize(..LIMITS.len())], [8, 16][rng.usize(..2)]);
    let (least, greatest) = Type::int(bits as u32).unwrap().range(rng.bool());
    let ops = [Add, Sub, Mul, And, Or, Xor, SMin, SMax, UMin, UMax];
    let (op, shift, sum) = (ops[rng.usize(..ops.len())], [Shl, LShr, AShr][rng.usize(..3)], ops[rng.usize(..2)]);
    let order = [Compare::Eq, Compare::Ne, Compare::SLt, Compare::SLe, Compare::ULt, Compare::ULe][rng.usize(..6)];
    match rng.u32(..15) {
        14 => {
            let bound = b.extract(z, 0);
            let bound = b.binary_imm(Mul, bound, limit);
            let bound = b.splat(bound, b.ty(x).lanes);
            let [x, y] = if rng.bool() { [x, bound] } else { [bound, x] };
            let holds = b.compare(order, x, y);
            b.select(holds, z, pool[1])
        }
        0..3 => b.binary(op, x, y),
        3 => b.binary_imm(op, x, limit),
        4 => b.binary_imm(shift, x, rng.i64(1..18)),
        5 => b.binary_imm(And, x, (1 << bits) - 1),
        6 => extend_sign(b, x, bits),
        7 => {
            let y = if rng.bool() { y } else { b.int(b.ty(y), limit) };
            let exact = b.binary(sum, x, y);
            chain(b, exact, &[(SMax, least as i64), (SMin, greatest as i64)])
        }
        8 => {
            let exact = b.binary(Add, x, y);
            chain(b, exact, &[(Add, rng.i64(0..2)), (shift, 1)])
        }
        9 => {
            let (difference, zero) = (b.binary(Sub, x, y), b.int(b.ty(x), 0));
            let negated = b.binary(Sub, zero, difference);
            b.binary(SMax, difference, negated)
        }
        10 => {
            let product = if rng.bool() { b.binary(Mul, x, y) } else { b.binary_imm(Mul, x, limit) };
            b.binary_imm(shift, product, rng.i64(1..24))
        }
        11 => b.binary_imm(UDiv, x, rng.i64(3..26)),
        _ => {
            let (first, second) = (b.compare(order, x, y), b.compare_imm(order, z, limit));
            let condition = if rng.bool() { first } else { b.binary(ops[rng.usize(3..6)], first, second) };
            b.select(condition, z, x)
        }
    }
}

fn extend(b: &mut Builder, rng: &mut Rng, pool: &mut Vec<Value>, count: usize) {
    for _ in 0..count {
        let value = operation(b, rng, pool);
        pool.push(value);
    }
}

pub fn programs(target: &Subject) {
    for seed in seeds(60) {
        check(target, seed, |program| {
            program.passes = passes;
            let (mut rng, lanes) = (Rng::with_seed(seed), target.lanes() << (1 + seed % 2));
            let accesses = [[BYTES; 2], [BYTES; 2], [SHORTS; 2], [BYTES, SHORTS], [BYTES, GLOBAL]][seed as usize % 5];
            for _ in 0..4 {
                let mut pool: Vec<Value> = (0..3).map(|at| load(program, accesses[at % 2], lanes)).collect();
                let uniform = load(program, BYTES, 1);
                pool.insert(0, program.b.splat(uniform, lanes));
                if rng.u32(..3) == 0 {
                    pool = pool.iter().map(|&byte| extend_sign(&mut program.b, byte, 8)).collect();
                }
                extend(&mut program.b, &mut rng, &mut pool, 2);
                if rng.bool() {
                    let start = [pool[pool.len() - 1], pool[1], program.b.int(Type::I32, 3)];
                    let last = program.b.do_while(&start, |b, state| {
                        let mut inner = [&pool, &state[..2]].concat();
                        extend(b, &mut rng, &mut inner, 3);
                        let left = b.binary_imm(Sub, state[2], 1);
                        (b.compare_imm(Compare::Ne, left, 0), [inner[inner.len() - 1], state[0], left][..].into())
                    });
                    pool.extend(&last[..2]);
                }
                extend(&mut program.b, &mut rng, &mut pool, 3);
                pool[pool.len() - 2..].iter().zip(accesses).for_each(|(&value, access)| program.store(access, value));
            }
        });
    }
}

/// Records of two words for each lane, taken apart as the vectorizer does it, into fields of so many bits.
fn load_fields(program: &mut Program, lanes: u16, bits: i64) -> Vec<Value> {
    let [low, high] = [(); 2].map(|()| load(program, GLOBAL, lanes));
    let b = &mut program.b;
    let words =
        [0, 1].map(|word| b.shuffle(low, high, &(0..lanes.into()).map(|at: u64| 2 * at + word).collect::<Vec<_>>()));
    let places = words.into_iter().flat_map(|word| (0..32).step_by(bits as usize).map(move |shift| (word, shift)));
    places.map(|(word, shift)| chain(b, word, &[(LShr, shift), (And, (1 << bits) - 1)])).collect()
}

fn store_fields(program: &mut Program, fields: &[Value], bits: i64) {
    let (ty, b) = (program.b.ty(fields[0]), &mut program.b);
    let mut words = [b.int(ty, 0); 2];
    for (&field, place) in fields.iter().zip((0..).step_by(bits as usize)) {
        let part = chain(b, field, &[(And, (1 << bits) - 1), (Shl, place % 32)]);
        words[place as usize / 32] = b.binary(Or, words[place as usize / 32], part);
    }
    let lanes = u64::from(ty.lanes);
    for first in [0, lanes] {
        let pattern: Vec<u64> = (first..first + lanes).map(|at| at / 2 + at % 2 * lanes).collect();
        let part = program.b.shuffle(words[0], words[1], &pattern);
        program.output(part);
    }
}

/// A loop that carries each field, and adds another to it or does something random with the two.
fn accumulate(program: &mut Program, fields: &[Value], others: &[Value], seed: Option<u64>) -> Vec<Value> {
    let start = [&[program.b.int(Type::I32, 3)], fields].concat();
    let last = program.b.do_while(&start, |b, state| {
        let left = b.binary_imm(Sub, state[0], 1);
        let mut next = Values::from_slice(&[left]);
        for (&carried, &other) in state[1..].iter().zip(others) {
            next.push(match seed {
                Some(seed) => operation(b, &mut Rng::with_seed(seed), &[state[1], other, carried]),
                None => b.binary(Add, carried, other),
            });
        }
        (b.compare_imm(Compare::Ne, left, 0), next)
    });
    last[1..].to_vec()
}

/// The same operations on each field of records, which must then leave no shuffle, or on all but a few.
pub fn records(target: &Subject) {
    for seed in seeds(48) {
        check(target, seed, |program| {
            program.passes = passes;
            let (lanes, bits) = (target.lanes() << (seed / 12 % 2), 8 << (seed % 3));
            let inputs = [(); 2].map(|()| load_fields(program, lanes, bits));
            let (kind, count) = (seed / 3 % 4, inputs[0].len());
            let field = |at: usize| {
                let mut rng = Rng::with_seed(seed);
                let mut pool = vec![inputs[0][at], inputs[1][if kind == 2 { (at + 1) % count } else { at }]];
                if kind == 3 && count > 2 {
                    // One of the first record's fields, by the second's.
                    return program.b.pick(&inputs[0], pool[1]);
                }
                if kind != 0 && bits < 32 && rng.bool() {
                    pool = pool.iter().map(|&field| extend_sign(&mut program.b, field, bits)).collect();
                }
                let lacks = if kind == 1 && at % 4 == 1 { rng.usize(1..5) } else { rng.usize(..1) };
                pool.push(program.b.binary(Add, pool[0], pool[1]));
                if kind != 0 {
                    extend(&mut program.b, &mut rng, &mut pool, 3);
                }
                pool[pool.len() - 1 - lacks]
            };
            let mut results: Vec<Value> = (0..count).map(field).collect();
            if seed / 24 % 2 == 1 && kind != 3 {
                results = accumulate(program, &results, &inputs[1], (kind != 0).then_some(seed));
            }
            store_fields(program, &results, bits);
            if target.lanes() > 1 && (kind == 0 || (kind == 3 && bits == 8)) {
                let func = optimized(program, target);
                let remains = |inst: Value| matches!(func[inst].op, Op::Shuffle(_) | Op::Select | Op::Binary(Shl));
                assert!(!func.insts().any(remains), "{func}");
                let picks_bytes = func.insts().any(|inst| func[inst].op == Op::PickBytes);
                assert_eq!(picks_bytes, kind == 3 && target.description().has_narrow_lanes, "{func}");
            }
        });
    }
}

/// Fields that are those of the next record, and so lie in two loads. A store between these forbids one load of them.
pub fn windows(target: &Subject) {
    for (seed, is_interrupted) in [(0, false), (1, true)] {
        check(target, seed, |program| {
            program.passes = passes;
            let (ty, lanes) = (Type::I32.by(target.lanes().max(2)), u64::from(target.lanes().max(2)));
            let (start, second) = (program.address(0), program.address(ty.bytes().into()));
            let low = program.b.load(GLOBAL, ty, start);
            if is_interrupted {
                let zero = program.b.int(ty, 0);
                program.b.store(GLOBAL, start, zero);
            }
            let high = program.b.load(GLOBAL, ty, second);
            let window = program.b.shuffle(low, high, &(1..=lanes).collect::<Vec<_>>());
            program.output(window);
            let func = optimized(program, target);
            let shuffles = func.insts().any(|inst| matches!(func[inst].op, Op::Shuffle(_)));
            assert_eq!(shuffles, is_interrupted || target.lanes() == 1, "{func}");
        });
    }
}
