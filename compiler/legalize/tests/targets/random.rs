//! Random programs with branches, loops and calls, which keep more values alive than any CPU has registers.

use crate::memory::access_edge;
use crate::operations::{conversions_from, operations_on};
use crate::program::{NUMBERS, Program, check, check_with};
use crate::subject::Subject;
use weft_ir::*;

/// Uses floating-point registers, as a real host function may.
pub extern "C" fn host_function(a: u64, b: u64, c: u64, d: u64, e: u64, f: u64) -> u64 {
    [a, b, c, d, e, f].iter().fold(0, |hash: u64, &x| hash.rotate_left(9) ^ x ^ (x as f64).cbrt().to_bits())
}

/// Variables of every type, as scalars and as vectors.
struct Generator<'p, 'f> {
    program: &'p mut Program<'f>,
    variables: Vec<Value>,
    lanes: u16,
    callees: Vec<Func>,
}

impl<'p, 'f> Generator<'p, 'f> {
    fn run(program: &'p mut Program<'f>, lanes: u16, callees: Vec<Func>) {
        let scalars = || NUMBERS.into_iter().chain([Scalar::Bool]);
        let types = scalars().flat_map(|scalar| [Type::new(scalar, 1), Type::new(scalar, lanes)]);
        let copies = program.rng.usize(1..=5);
        let variables = types.flat_map(|ty| vec![ty; copies]).map(|ty| program.operand(ty, 0)).collect();
        let mut generator = Self { program, variables, lanes, callees };
        generator.statements(50, 3);
        generator.variables.iter().for_each(|&value| generator.program.output(value));
    }

    fn variable(&mut self, ty: Type) -> usize {
        let fits = |&index: &usize| self.program.b.ty(self.variables[index]) == ty;
        let candidates: Vec<usize> = (0..self.variables.len()).filter(fits).collect();
        self.program.pick(&candidates)
    }

    fn read(&mut self, ty: Type) -> Value {
        let (variable, kind) = (self.variable(ty), self.program.rng.usize(..16));
        if kind < 4 { self.program.operand(ty, kind) } else { self.variables[variable] }
    }

    fn assign(&mut self, op: Op, ty: Type, args: &[Value]) {
        let variable = self.variable(ty);
        self.variables[variable] = self.program.b.inst(op, ty, args);
    }

    fn compute(&mut self, op: Op, ty: Type, operands: &[Type]) {
        let args: Vec<Value> = operands.iter().map(|&ty| self.read(ty)).collect();
        self.assign(op, ty, &args);
    }

    fn statements(&mut self, count: usize, depth: u32) {
        for _ in 0..count {
            match self.program.rng.u32(..24) {
                0 if depth > 0 => self.branch(depth - 1),
                1 if depth > 0 => self.repeat(depth - 1),
                2 if !self.callees.is_empty() => self.call(),
                _ => self.statement(),
            }
        }
    }

    fn statement(&mut self) {
        let ty = Type::new(self.program.pick(&NUMBERS), self.program.pick(&[1, self.lanes, self.lanes]));
        let lane = self.program.rng.u16(..ty.lanes);
        match self.program.rng.u32(..24) {
            0..3 => {
                let ((op, to), x) = (self.program.pick(conversions_from(ty.scalar)), self.read(ty));
                let x = self.program.canonical(x);
                self.assign(Op::Convert(op), ty.of(to), &[x]);
            }
            3..6 => {
                let (condition, ty) =
                    (self.program.pick(&[ty.mask(), Type::BOOL]), self.program.pick(&[ty, ty.mask()]));
                self.compute(Op::Select, ty, &[condition, ty, ty]);
            }
            6..8 => {
                let op = self.program.pick(&[Binary::And, Binary::Or, Binary::Xor]);
                self.compute(Op::Binary(op), ty.mask(), &[ty.mask(); 2]);
            }
            8 => self.compute(Op::Any, Type::BOOL, &[ty.mask()]),
            9 => self.compute(Op::MaskBits, Type::I64, &[ty.mask()]),
            10 => self.compute(Op::Extract(lane), ty.lane(), &[ty]),
            11 => self.compute(Op::Insert(lane), ty, &[ty, ty.lane()]),
            12 => self.compute(Op::Permute, ty, &[ty, ty.as_int()]),
            13 => {
                let lanes: Vec<u64> = (0..ty.lanes).map(|_| self.program.rng.u16(..2 * ty.lanes).into()).collect();
                let pattern = self.program.b.func.add_pattern(&lanes);
                self.compute(Op::Shuffle(pattern), ty, &[ty, ty]);
            }
            14 if lane == 0 => access_edge(self.program, ty, Width::Full, 0),
            _ => {
                let (op, result, count) = self.program.pick(&operations_on(ty));
                self.compute(op, result, &[ty; 3][..count]);
            }
        }
    }

    fn branch(&mut self, depth: u32) {
        let (condition, before) = (self.read(Type::BOOL), self.variables.clone());
        let (merge, merged) = self.program.b.block_like(&before);
        let arms = [(); 2].map(|()| self.program.b.func.add_block());
        self.program.b.func[arms[1]].hint = self.program.pick(&[Hint::None, Hint::Cold]);
        self.program.b.branch(condition, arms[0], arms[1]);
        for arm in arms {
            (self.program.b.block, self.variables) = (arm, before.clone());
            self.statements(6, depth);
            self.program.b.jump(merge, &self.variables);
        }
        (self.program.b.block, self.variables) = (merge, merged.to_vec());
    }

    fn repeat(&mut self, depth: u32) {
        let rounds = self.program.b.int(Type::I32, self.program.rng.i64(1..4));
        let state = [&self.variables[..], &[rounds]].concat();
        let (header, mut params) = self.program.b.block_like(&state);
        self.program.b.jump(header, &state);
        let rounds = params.pop().unwrap();
        (self.program.b.block, self.variables) = (header, params.to_vec());
        self.statements(10, depth);
        let b = &mut self.program.b;
        let (left, exit) = (b.binary_imm(Binary::Sub, rounds, 1), b.func.add_block());
        let again = b.compare_imm(Compare::Ne, left, 0);
        b.branch(again, Edge::new(header, &[&self.variables[..], &[left]].concat()), exit);
        b.block = exit;
    }

    fn call(&mut self) {
        if self.program.rng.bool() {
            let mut args = vec![self.program.b.int(Type::I64, host_function as *const () as i64)];
            args.extend([(); 6].map(|()| self.read(Type::I64)));
            return self.assign(Op::CallHost, Type::I64, &args);
        }
        let callee = self.program.pick(&self.callees);
        self.compute(Op::Call(callee), Type::I32, &[Type::I64, Type::I32]);
    }
}

pub fn seeds(count: u64) -> std::ops::Range<u64> {
    0..count * std::env::var("WEFT_TEST_SEEDS").map_or(1, |factor| factor.parse().unwrap())
}

pub fn programs(target: &Subject) {
    for seed in seeds(12) {
        check(target, seed, |program| Generator::run(program, target.lanes() << (seed % 3), Vec::new()));
    }
}

const CALLEES: &str = "
function @leaf -> i32 {
b0(v0: i64, v1: i32):
  v2: i32 = wrap v0
  v3: i32 = rotl v2, v1
  return v3
}
function @twice -> i32 {
b0(v0: i64, v1: i32):
  v2: i32 = call @leaf v0, v1
  v3: i32 = call @leaf v0, v2
  v4: i32 = sub v3, v1
  return v4
}
";

pub fn calls(target: &Subject) {
    let module: Module = CALLEES.parse().unwrap();
    for seed in seeds(6) {
        let callees = module.functions.keys().collect();
        check_with(target, seed, module.clone(), |program| Generator::run(program, 2 * target.lanes(), callees));
    }
}
