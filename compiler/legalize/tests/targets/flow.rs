//! Random graphs of blocks, irreducible ones too, whose statements are whole trees of operations. These reach what
//! structured programs of single operations do not: values that live on only some paths, and the patterns that a
//! back end folds into one instruction.

use crate::operations::operations_on;
use crate::program::{GLOBAL, NUMBERS, Program, check};
use crate::random::{host_function, seeds};
use crate::subject::Subject;
use weft_ir::*;
use weft_opt::{Variable, Variables};

struct Generator<'p, 'f> {
    program: &'p mut Program<'f>,
    ssa: Variables,
    variables: Vec<(Type, Variable)>,
}

impl Generator<'_, '_> {
    fn declare(&mut self, value: Value) -> Variable {
        let variable = self.ssa.declare(self.program.b.ty(value));
        self.ssa.define(variable, self.program.b.block, value);
        variable
    }

    fn get(&mut self, variable: Variable) -> Value {
        self.ssa.get(self.program.b.func, variable, self.program.b.block)
    }

    fn variable(&mut self, ty: Type) -> Variable {
        let fitting: Vec<_> = self.variables.iter().filter(|entry| entry.0 == ty).map(|entry| entry.1).collect();
        self.program.pick(&fitting)
    }

    /// One of a few places in scratch memory, as a sum of a scaled index and constants.
    fn address(&mut self) -> Value {
        let (variable, [shift, step, offset]) =
            (self.variable(Type::I64), [(); 3].map(|()| self.program.rng.i64(0..4)));
        let (index, base, b) = (self.get(variable), self.program.address(4 * offset), &mut self.program.b);
        let index = b.binary_imm(Binary::And, index, 3);
        let index = b.binary_imm(Binary::Add, index, step);
        let bytes = b.binary_imm(Binary::Shl, index, shift);
        b.ptr_add(base, bytes)
    }

    fn apply(&mut self, op: Op, ty: Type, operands: &[Type], depth: u32) -> Value {
        let args: Vec<Value> = operands.iter().map(|&operand| self.tree(operand, depth - 1)).collect();
        self.program.b.inst(op, ty, &args)
    }

    fn tree(&mut self, ty: Type, depth: u32) -> Value {
        let (choice, kind) = (self.program.rng.u32(..12), self.program.rng.usize(..4));
        let logic = Op::Binary(self.program.pick(&[Binary::And, Binary::Or, Binary::Xor]));
        let operand = if ty.is_bool() { ty.of(self.program.pick(&NUMBERS)) } else { ty };
        match choice {
            0 | 1 => self.program.operand(ty, kind),
            2 if !ty.is_bool() => {
                let address = self.address();
                self.program.b.load(GLOBAL, ty, address)
            }
            _ if depth == 0 || choice == 3 => {
                let variable = self.variable(ty);
                self.get(variable)
            }
            4 if ty.is_float() => self.apply(Op::Unary(Unary::FNeg), ty, &[ty], depth),
            5 | 6 if ty.is_float() => self.apply(Op::Fma, ty, &[ty; 3], depth),
            4 => {
                let x = self.tree(ty, depth - 1);
                self.program.b.not(x)
            }
            5 | 6 => self.apply(logic, ty, &[ty; 2], depth),
            7 if ty == Type::BOOL => self.apply(Op::Any, ty, &[self.variables[0].0.mask()], depth),
            7 => self.apply(Op::Select, ty, &[ty.mask(), ty, ty], depth),
            _ => {
                let mut operations = operations_on(operand);
                operations.retain(|operation| operation.1 == ty);
                let (op, _, count) = self.program.pick(&operations);
                self.apply(op, ty, &[operand; 3][..count], depth)
            }
        }
    }

    fn statement(&mut self) {
        let (ty, variable) = self.program.pick(&self.variables);
        let (old, other, condition) = (self.get(variable), self.tree(ty, 3), self.tree(ty.mask(), 2));
        let combine = self.program.pick(&[Binary::Add, Binary::Sub, Binary::Xor]);
        let new = match self.program.rng.u32(..8) {
            0 | 1 if ty.is_int() => {
                let address = self.address();
                let before = self.program.b.load(GLOBAL, ty, address);
                let after = self.program.b.binary(combine, before, old);
                self.program.b.store(GLOBAL, address, after);
                other
            }
            2 if ty == Type::I64 => {
                let host = self.program.b.int(ty, host_function as *const () as i64);
                self.program.b.inst(Op::CallHost, ty, &[host, old, other, old, other, other, old])
            }
            3 | 4 if !ty.is_bool() => {
                let updated = match ty.is_float() {
                    true => self.program.b.inst(Op::Fma, ty, &[other, other, old]),
                    false => self.program.b.binary(combine, old, other),
                };
                self.program.b.select(condition, updated, old)
            }
            _ => other,
        };
        self.ssa.define(variable, self.program.b.block, new);
    }

    fn run(program: &mut Program, lanes: u16) {
        let mut this = Generator { program, ssa: Variables::default(), variables: Vec::new() };
        for _ in 0..this.program.rng.usize(1..12) {
            for scalar in NUMBERS.into_iter().chain([Scalar::Bool]) {
                for ty in [Type::new(scalar, lanes), Type::new(scalar, 1)] {
                    let value = this.program.input(ty);
                    let variable = this.declare(value);
                    this.variables.push((ty, variable));
                }
            }
        }
        let fuel = this.program.b.int(Type::I32, 6);
        let fuel = this.declare(fuel);
        let blocks: Vec<Block> = (0..this.program.rng.usize(3..14)).map(|_| this.program.b.func.add_block()).collect();
        this.program.b.jump(blocks[0], &[]);
        for (index, pair) in blocks.windows(2).enumerate() {
            this.program.b.block = pair[0];
            this.program.b.func[pair[0]].hint = if this.program.rng.u32(..8) == 0 { Hint::Cold } else { Hint::None };
            (0..this.program.rng.u32(..5)).for_each(|_| this.statement());
            let (mut condition, target) = (this.tree(Type::BOOL, 2), this.program.rng.usize(..blocks.len()));
            if target <= index {
                let (before, b) = (this.get(fuel), &mut this.program.b);
                let (left, none) = (b.binary_imm(Binary::Sub, before, 1), b.int(Type::I32, 0));
                let has_fuel = b.compare(Compare::SLt, none, left);
                condition = if target % 2 == 0 { has_fuel } else { b.binary(Binary::And, condition, has_fuel) };
                this.ssa.define(fuel, pair[0], left);
            }
            this.program.b.branch(condition, blocks[target], pair[1]);
        }
        this.program.b.block = blocks[blocks.len() - 1];
        for (_, variable) in this.variables.clone() {
            let value = this.get(variable);
            this.program.output(value);
        }
        this.ssa.finish(this.program.b.func);
        weft_opt::remove_dead_code(this.program.b.func);
    }
}

pub fn graphs(target: &Subject) {
    for seed in seeds(16) {
        check(target, seed, |program| Generator::run(program, target.lanes() << (seed % 2)));
    }
}
