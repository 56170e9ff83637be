//! The back ends for x86-64 with AVX2 or AVX-512.
//!
//! A function in legal form becomes machine code in four steps:
//!
//! 1. `layout` puts its blocks in order.
//! 2. `select` turns it into a `machine::Machine`: x86 instructions (`inst`, `opcodes`) on virtual registers.
//! 3. `allocate` replaces those with physical registers and stack slots.
//! 4. `emit` adds the stack frame and the jumps, and has `encode` write each instruction's bytes.
//!
//! The code holds no absolute address of its own. It follows the System V convention, on Windows too. There it keeps a
//! frame pointer for the system's unwinder, and moves the arguments of host functions to where Windows has them.

mod allocate;
mod disassemble;
mod emit;
mod encode;
mod inst;
mod layout;
mod machine;
mod opcodes;
mod pool;
mod select;

pub use disassemble::disassemble;

use emit::Image;
use pool::Pool;
use weft_ir::{BackEnd, Code, CodegenError, Costs, Description, Disassembler, Func, Function, Module, Target, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Wide {
    avx512: bool,
    vector_popcount: bool,
    byte_products: bool,
    byte_permutes: bool,
    /// AVX2's masked store is microcoded, and takes about 12 cycles, as on AMD's cores.
    slow_masked_stores: bool,
    /// The gather instruction is microcoded, and takes longer than a load for each lane, as on AMD's cores.
    slow_gathers: bool,
}

#[cfg(target_arch = "x86_64")]
macro_rules! cpu_has {
    ($($feature:tt),*) => { $(std::arch::is_x86_feature_detected!($feature))&&* };
}

#[cfg(not(target_arch = "x86_64"))]
macro_rules! cpu_has {
    ($($feature:tt),*) => {
        false
    };
}

impl Wide {
    /// For any CPU with AVX2, FMA, F16C, BMI1, BMI2, LZCNT and POPCNT, whether or not this one is such.
    pub const AVX2: Self = Self {
        avx512: false,
        vector_popcount: false,
        byte_products: false,
        byte_permutes: false,
        slow_masked_stores: false,
        slow_gathers: false,
    };
    /// The same, with the choices that suit AMD's.
    pub const AMD_AVX2: Self = Self { slow_masked_stores: true, slow_gathers: true, ..Self::AVX2 };
    /// For any CPU that has AVX-512 F, VL, DQ, BW and CD too.
    pub const AVX512: Self = Self { avx512: true, ..Self::AVX2 };
    /// The same, with the choices that suit AMD's.
    pub const AMD_AVX512: Self = Self { slow_gathers: true, ..Self::AVX512 };

    /// The AVX2 back end, if this CPU can run its code.
    pub fn avx2() -> Option<Self> {
        cpu_has!("avx2", "fma", "f16c", "bmi1", "bmi2", "lzcnt", "popcnt").then(|| *Self::tuned_avx2())
    }

    fn tuned_avx2() -> &'static Self {
        // Only AMD's cores have SSE4a.
        if cpu_has!("sse4a") { &Self::AMD_AVX2 } else { &Self::AVX2 }
    }

    /// The AVX-512 back end, with the extensions that this CPU has, if it can run its code.
    pub fn avx512() -> Option<Self> {
        let usable = Self::avx2().is_some() && cpu_has!("avx512f", "avx512vl", "avx512dq", "avx512bw", "avx512cd");
        usable.then_some(Self {
            vector_popcount: cpu_has!("avx512vpopcntdq"),
            byte_products: cpu_has!("avx512vnni"),
            byte_permutes: cpu_has!("avx512vbmi"),
            slow_gathers: Self::tuned_avx2().slow_gathers,
            ..Self::AVX512
        })
    }
}

/// Those that this CPU can run, from the best down.
pub fn back_ends() -> Vec<BackEnd> {
    let offer = |(name, target): (&'static str, Option<Wide>)| {
        let target = Box::new(target?);
        let features = format!("{target:?}");
        Some(BackEnd { name, target, features, may_flush_denormals: true, bytes_per_instruction: 400 })
    };
    [("avx512", Wide::avx512()), ("avx2", Wide::avx2())].into_iter().filter_map(offer).collect()
}

impl Target for Wide {
    fn description(&self) -> Description {
        let (lanes, vector_registers) = if self.avx512 { (16, 32) } else { (8, 16) };
        let mut costs = Costs::typical(lanes);
        // AVX-512 permutes two registers at once.
        costs.table_registers = if self.avx512 { 16 } else { 4 };
        if self.byte_permutes {
            costs.picked_bytes = 64;
        }
        if self.slow_masked_stores {
            costs.memory.masked_store = 10.0;
        }
        costs.memory.has_slow_masked_gathers = self.slow_gathers;
        if self.avx512 {
            // It converts between doubles and 64-bit integers, so the quotient can be estimated in vectors.
            costs.long_division.vector = 9.0;
        }
        Description {
            lanes,
            vector_registers,
            has_fma: true,
            saturates_conversions: false,
            has_streaming_stores: true,
            has_lane_permutes: true,
            shuffles_by_halves: !self.avx512,
            has_narrow_lanes: true,
            has_byte_products: self.byte_products,
            costs,
        }
    }

    fn narrower(&self) -> Option<&dyn Target> {
        self.avx512.then_some(Self::tuned_avx2())
    }

    fn disassembler(&self) -> Option<Disassembler> {
        Some(disassemble)
    }

    fn supports(&self, function: &Function, inst: Value) -> bool {
        select::supports(*self, function, inst)
    }

    fn compile(&self, module: &Module, entry: Func) -> Result<Code, CodegenError> {
        let (mut pool, mut functions, mut compiled) = (Pool::default(), select::Functions::default(), Vec::new());
        functions.number(entry);
        while let Some(&next) = functions.order.get(compiled.len()) {
            let error = |reason| CodegenError { function: module[next].name.clone(), reason };
            let mut machine = select::select(*self, module, next, &mut pool, &mut functions).map_err(error)?;
            let frame = allocate::allocate(&mut machine, self.description().vector_registers).map_err(error)?;
            compiled.push((next, machine, frame));
        }
        let mut image = Image::new(pool.bytes);
        compiled.iter().for_each(|(func, machine, frame)| image.add(*func, machine, frame));
        Ok(image.link())
    }
}
