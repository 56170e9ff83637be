//! Huge functions, in the shapes that make a careless pass quadratic or overflow its stack.
//! `WEFT_TEST_STATEMENTS` sets their size.

use weft_ir::*;
use weft_opt::*;

const PRIVATE: Access = Access::new(Space::Private);
const GLOBAL: Access = Access::new(Space::Global);

struct Kernel<'f> {
    b: Builder<'f>,
    buffer: Value,
    variables: Vec<Value>,
}

impl Kernel<'_> {
    fn get(&mut self, n: usize) -> Value {
        self.b.load(PRIVATE, Type::I32, self.variables[n % self.variables.len()])
    }

    /// Mixes memory and one variable into another, and sometimes writes the result back.
    fn statement(&mut self, n: usize) {
        let (x, y, address) = (self.get(n), self.get(n + 7), self.b.ptr_add_imm(self.buffer, 4 * n as i64));
        let (sum, loaded) = (self.b.binary(Binary::Add, x, y), self.b.load(GLOBAL, Type::I32, address));
        let mixed = self.b.binary(Binary::Xor, sum, loaded);
        self.b.store(PRIVATE, self.variables[n % self.variables.len()], mixed);
        if n.is_multiple_of(3) {
            self.b.store(GLOBAL, address, mixed);
        }
    }

    /// Goes on in the block that runs if a test holds, and returns the other.
    fn branch(&mut self, n: usize) -> Block {
        let (x, yes, no) = (self.get(n), self.b.func.add_block(), self.b.func.add_block());
        let condition = self.b.compare_imm(Compare::SLt, x, n as i64);
        self.b.branch(condition, yes, no);
        self.b.block = yes;
        no
    }

    fn fall_into(&mut self, block: Block) {
        self.b.jump(block, &[]);
        self.b.block = block;
    }
}

fn optimize(variables: impl Fn(usize) -> usize, fill: impl Fn(&mut Kernel, usize)) {
    let statements = std::env::var("WEFT_TEST_STATEMENTS").map_or(20_000, |count| count.parse().unwrap());
    let mut func = Function::new("kernel", Type::VOID);
    let entry = func.add_block();
    let mut b = Builder::new(&mut func, entry);
    let argument = b.inst(Op::Argument(0), Type::I64, &[]);
    let buffer = b.load(Access::new(Space::Launch), Type::I64, argument);
    let mut kernel = Kernel { b, buffer, variables: Vec::new() };
    for n in 0..variables(statements) {
        let slot = kernel.b.func.slots.push(SlotData { size: 4, align: 4 });
        let (variable, address) =
            (kernel.b.inst(Op::Slot(slot), Type::I64, &[]), kernel.b.ptr_add_imm(buffer, -4 * n as i64));
        let first = kernel.b.load(GLOBAL, Type::I32, address);
        kernel.b.store(PRIVATE, variable, first);
        kernel.variables.push(variable);
    }
    fill(&mut kernel, statements);
    (0..kernel.variables.len()).for_each(|n| kernel.statement(3 * n));
    let mut module = Module::default();
    let entry = module.define_function(func);
    crate::both_pipelines(&mut module, entry, &Known::default()).unwrap();
    sink(&mut module[entry]);
    module.verify().unwrap();
    assert!(module[entry].slots.is_empty());
}

#[test]
fn straight_line() {
    optimize(|_| 16, |kernel, count| (0..count).for_each(|n| kernel.statement(n)));
}

#[test]
fn ifs_on_variables_that_all_live_to_the_end() {
    let one_if = |kernel: &mut Kernel, n| {
        let after = kernel.branch(n);
        kernel.statement(n);
        kernel.fall_into(after);
    };
    optimize(|count| count / 8, |kernel, count| (0..count / 2).for_each(|n| one_if(kernel, n)));
}

#[test]
fn loops_in_a_row() {
    let one_loop = |kernel: &mut Kernel, n| {
        let header = kernel.b.func.add_block();
        kernel.fall_into(header);
        let after = kernel.branch(n);
        kernel.statement(n);
        kernel.statement(n + 1);
        kernel.b.jump(header, &[]);
        kernel.b.block = after;
    };
    optimize(|_| 16, |kernel, count| (0..count / 3).for_each(|n| one_loop(kernel, n)));
}

#[test]
fn early_exits_from_one_loop() {
    optimize(
        |_| 4,
        |kernel, count| {
            let [header, end] = [(); 2].map(|()| kernel.b.func.add_block());
            kernel.fall_into(header);
            for n in 0..count / 2 {
                kernel.statement(n);
                let leaving = kernel.branch(n);
                kernel.b.func[leaving].terminator = Terminator::Jump([end, header][n % 2].into());
            }
            kernel.fall_into(end);
        },
    );
}

/// Each function calls the one before it twice, and the first does `leaf`.
fn doubling_calls(leaf: &str) -> Result<Module, Error> {
    let mut text = format!("function @f0 -> void {{\nb0(v0: i64):\n{leaf}\nreturn\n}}\n");
    for n in 1..=40 {
        text += &format!("function @f{n} -> void {{\nb0(v0: i64):\ncall @f{0} v0\ncall @f{0} v0\nreturn\n}}\n", n - 1);
    }
    let mut module: Module = text.parse().unwrap();
    let entry = module.function("f40").unwrap();
    crate::both_pipelines(&mut module, entry, &Known::default()).map(|()| module)
}

#[test]
fn exponential_inlining_stops() {
    let module = doubling_calls("v1: i32 = atomic.add.global.seq_cst.device v0, 1:i32").unwrap();
    assert!(module.functions.values().map(|func| func.insts().count()).sum::<usize>() < 100_000);
    assert!(matches!(doubling_calls("v1: i64 = local_id.0"), Err(Error::TooLarge { .. })));
}
