//! Building a program that reads edge values and stores its results, and checking it on a target.

use crate::interpreter::Interpreter;
use crate::subject::Subject;
use fastrand::Rng;
use memmap2::MmapMut;
use weft_ir::*;
use weft_os::MachineCode;

pub const NUMBERS: [Scalar; 4] = [Scalar::I32, Scalar::I64, Scalar::F32, Scalar::F64];
pub const GLOBAL: Access = Access::new(Space::Global);

/// The largest page size of any supported system.
const GUARD: usize = 64 << 10;

/// Memory lies between two guards. It holds a table of inputs for each type, and then the results.
pub const MEMORY: usize = 128 << 10;
const TABLE: usize = 2 << 10;
const INPUTS: usize = 1 << 10;
const RESULTS: usize = INPUTS + NUMBERS.len() * TABLE;

/// The bytes at both ends of memory that hold no input and no result.
pub const SCRATCH: usize = INPUTS;

/// A scalar, a vector that is too narrow for most registers, one register and several.
pub fn widths(target: &Subject) -> Vec<u16> {
    if target.lanes() == 1 { vec![1, 2] } else { vec![1, 2, target.lanes(), 2 * target.lanes()] }
}

pub fn edge_value(rng: &mut Rng, ty: Type) -> u64 {
    let sign = if rng.bool() { 1 } else { -1 };
    let near_power = |rng: &mut Rng, bits: u32| (1u64 << rng.u32(..bits)).wrapping_add_signed(rng.i64(-2..=2));
    let bits = match (ty.is_float(), rng.u32(..6)) {
        (_, 0) => rng.u64(..),
        (false, 1) => rng.i64(-2..=2) as u64,
        (false, 2) => (1u64 << (ty.lane_bits() - 1)).wrapping_add_signed(rng.i64(-1..=1)),
        (false, 3) => (near_power(rng, ty.lane_bits()) as i64).wrapping_mul(sign) as u64,
        (false, _) => (rng.i64(..) >> rng.u32(..64)) as u64,
        (true, 1) => {
            let special = [0.0, 0.5, 1.0, 1.5, 2.5, 65504.0, 65520.0, 1e-40, 5e-324, f64::INFINITY, f64::NAN];
            ty.float_bits(rng.choice(special).unwrap() * sign as f64)
        }
        (true, 2) => {
            let exponent = rng.choice([-25, -24, -14, -1, 0, 23, 24, 31, 32, 52, 53, 63, 64]).unwrap();
            ty.float_bits(2f64.powi(exponent) * sign as f64).wrapping_add_signed(rng.i64(-1..=1))
        }
        (true, 3) => ty.float_bits(f64::from(rng.i32(-4096..4096)) * 2f64.powi(rng.i32(-28..4))),
        (true, _) => ty.float_bits((rng.f64() - 0.5) * 2f64.powi(rng.i32(-4..68))),
    };
    bits & ty.ones()
}

pub struct Program<'f> {
    pub b: Builder<'f>,
    pub rng: Rng,
    /// The address of memory, which is the function's one parameter.
    pub base: Value,
    /// What runs on the program ahead of the legalizer.
    pub passes: fn(&mut Function, &Description),
    /// Where the next result goes.
    end: usize,
}

impl Program<'_> {
    pub fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.rng.usize(..items.len())]
    }

    pub fn address(&mut self, offset: i64) -> Value {
        self.b.ptr_add_imm(self.base, offset)
    }

    /// A value that is known only at run time.
    pub fn input(&mut self, ty: Type) -> Value {
        if ty.is_narrow() {
            let words = self.input(ty.of(Scalar::I32));
            return self.b.resize(words, ty.scalar, false);
        }
        let Some(table) = NUMBERS.iter().position(|&scalar| scalar == ty.scalar) else {
            let numbers = ty.of(self.pick(&NUMBERS[..2]));
            let x = self.input(numbers);
            let test = self.pick(&[(Compare::SLt, 0), (Compare::Ne, 0), (Compare::Eq, 1)]);
            return self.b.compare_imm(test.0, x, test.1);
        };
        let size = ty.lane_bytes() as usize;
        let first = self.rng.usize(..=TABLE / size - usize::from(ty.lanes));
        let address = self.address((INPUTS + table * TABLE + first * size) as i64);
        self.b.load(GLOBAL, ty, address)
    }

    /// An input, a splat, a constant, or a constant whose lanes differ.
    pub fn operand(&mut self, ty: Type, kind: usize) -> Value {
        match kind % 4 {
            0 => self.input(ty),
            1 if ty.is_narrow() => {
                let words = self.operand(ty.of(Scalar::I32), kind);
                self.b.resize(words, ty.scalar, false)
            }
            1 => {
                let scalar = self.input(ty.lane());
                self.b.splat(scalar, ty.lanes)
            }
            2 => self.b.func.constant(ty, edge_value(&mut self.rng, ty)),
            _ => self.b.func.lane_constant(ty, |_| edge_value(&mut self.rng, ty)),
        }
    }

    /// `value` with one fixed NaN for all, since payloads may differ.
    pub fn canonical(&mut self, value: Value) -> Value {
        let ty = self.b.ty(value);
        if !ty.is_float() {
            return value;
        }
        let (is_number, nan) = (self.b.compare(Compare::FEq, value, value), self.b.float(ty, f64::NAN));
        self.b.select(is_number, value, nan)
    }

    pub fn output(&mut self, value: Value) {
        let mut value = self.canonical(value);
        if self.b.ty(value).is_bool() {
            let ty = self.b.ty(value).of(self.pick(&NUMBERS[..2]));
            let (yes, no) = (self.b.int(ty, 7), self.b.int(ty, 3));
            value = self.b.select(value, yes, no);
        }
        self.store(GLOBAL, value);
    }

    /// An address among the inputs with room for so many bytes, which are those of edge values of `i32`.
    pub fn source(&mut self, bytes: u32) -> Value {
        let offset = INPUTS + self.rng.usize(..=TABLE - bytes as usize);
        self.address(offset as i64)
    }

    pub fn store(&mut self, access: Access, value: Value) {
        let (ty, address) = (self.b.ty(value), self.address(self.end as i64));
        self.b.store(access, address, value);
        self.end += access.bytes(ty) as usize;
        assert!(self.end <= MEMORY - SCRATCH, "the program has too many results");
    }

    /// Stores the result of one instruction.
    pub fn test(&mut self, op: Op, ty: Type, args: &[Value]) {
        let result = self.b.inst(op, ty, args);
        self.output(result);
    }
}

pub fn check(target: &Subject, seed: u64, build: impl FnOnce(&mut Program)) {
    check_with(target, seed, Module::default(), build);
}

/// Builds a program that may call the functions of `module`, and runs it on several sets of inputs.
pub fn check_with(target: &Subject, seed: u64, mut module: Module, build: impl FnOnce(&mut Program)) {
    let mut func = Function::new("test", Type::VOID);
    let block = func.add_block();
    let base = func.add_param(block, Type::I64);
    let mut program =
        Program { b: Builder::new(&mut func, block), rng: Rng::with_seed(seed), base, passes: |_, _| {}, end: RESULTS };
    build(&mut program);
    let Program { mut rng, passes, end, .. } = program;
    let entry = module.define_function(func);
    module.verify().unwrap_or_else(|error| panic!("{error}"));

    let mut legal = module.clone();
    passes(&mut legal[entry], &target.description());
    legal.functions.values_mut().for_each(|func| weft_legalize::legalize(func, target));
    let listing = || format!("seed {seed}\n{}\n{}", module[entry], legal[entry]);
    legal.verify().unwrap_or_else(|error| panic!("{error}\n{}", module[entry]));
    for func in legal.functions.values() {
        let refused =
            func.insts().find(|&inst| !weft_legalize::is_required(func, inst) && !target.supports(func, inst));
        assert!(refused.is_none(), "the target refuses {refused:?}\n{}", listing());
    }
    // Compiling is worth it even for code that cannot run here, since debug builds check the register allocation.
    let compile = || target.compile(&legal, entry).unwrap_or_else(|error| panic!("{error}\n{}", listing()));
    let code = target.can_compile().then(compile).filter(|_| !target.is_interpreted);

    let mut mapping = guarded_memory();
    let memory = &mut mapping[GUARD..][..MEMORY];
    for _ in 0..if target.is_interpreted { 2 } else { 8 } {
        fill(memory, &mut rng);
        let mut expected = memory.to_vec();
        let base = memory.as_ptr() as u64;
        Interpreter { module: &module, memory: &mut expected, base }.call(entry, &[base]);
        match &code {
            // SAFETY: the interpreter has just shown that the program stays within this memory.
            Some(code) => unsafe { run(code, memory) },
            None => drop(Interpreter { module: &legal, memory, base }.call(entry, &[base])),
        }
        if *memory != *expected {
            let at = (0..MEMORY).find(|&at| memory[at] != expected[at]).unwrap() & !7;
            let word = |bytes: &[u8]| u64::from_le_bytes(bytes[at..at + 8].try_into().unwrap());
            let (found, wanted) = (word(memory), word(&expected));
            panic!("offset {at} (results end at {end}) holds {found:#018x}, not {wanted:#018x}\n{}", listing());
        }
    }
}

/// # Safety
///
/// The code must be a function of one address, which touches nothing but `memory`.
unsafe fn run(code: &Code, memory: &mut [u8]) {
    let text = MachineCode::new(&code.bytes, code.routines.iter().map(|routine| routine.bytes.clone())).unwrap();
    // SAFETY: by this function's contract.
    unsafe { text.entry_point(code.entry).call(memory.as_mut_ptr()) };
}

fn guarded_memory() -> MmapMut {
    let mut mapping = MmapMut::map_anon(GUARD + MEMORY + GUARD).unwrap();
    for guard in [0, GUARD + MEMORY] {
        // SAFETY: these pages belong to the mapping, and are never read or written through it.
        unsafe { region::protect(mapping.as_mut_ptr().add(guard), GUARD, region::Protection::NONE) }.unwrap();
    }
    mapping
}

fn fill(memory: &mut [u8], rng: &mut Rng) {
    rng.fill(&mut memory[..SCRATCH]);
    rng.fill(&mut memory[MEMORY - SCRATCH..]);
    for (table, scalar) in memory[INPUTS..RESULTS].chunks_mut(TABLE).zip(NUMBERS) {
        let ty = Type::new(scalar, 1);
        for lane in table.chunks_mut(ty.lane_bytes() as usize) {
            lane.copy_from_slice(&edge_value(rng, ty).to_le_bytes()[..lane.len()]);
        }
    }
}
