//! Runs seeded programs in group form on every back end, and compares all that they store with an interpreter.
//!
//! `WEFT_TEST_SEEDS` multiplies the number of random programs.

mod economy;
mod flow;
mod interpreter;
mod lanes;
mod memory;
mod operations;
mod program;
mod random;

use weft_cranelift::Cranelift;
use weft_ir::{Code, CodegenError, Description, Func, Function, Module, Target, Value};
use weft_x86::Wide;

/// A back end that takes only what it must, so that every expansion runs at its width.
struct Minimal(Box<dyn Target>);

impl Target for Minimal {
    fn description(&self) -> Description {
        Description { has_fma: false, ..self.0.description() }
    }

    fn supports(&self, function: &Function, inst: Value) -> bool {
        weft_legalize::is_required(function, inst)
    }

    fn compile(&self, module: &Module, entry: Func) -> Result<Code, CodegenError> {
        self.0.compile(module, entry)
    }
}

/// One module of tests for each back end, which is `None` on a CPU that cannot run it.
macro_rules! targets {
    ($($name:ident: $target:expr,)*) => {$(
        mod $name {
            use super::*;
            targets!(@suites $target; operations::arithmetic, operations::conversions, operations::division,
                operations::masks, lanes::shuffles, lanes::lookups, memory::accesses, memory::atomics,
                random::programs, random::calls, flow::graphs);
        }
    )*};
    (@suites $target:expr; $($module:ident::$suite:ident),*) => {$(
        #[test]
        fn $suite() {
            $target.iter().for_each(|target| crate::$module::$suite(target));
        }
    )*};
}

fn minimal(target: impl Target + 'static) -> Minimal {
    Minimal(Box::new(target))
}

targets! {
    scalar: Some(Cranelift::scalar()),
    scalar_minimal: Some(minimal(Cranelift::scalar().baseline())),
    simd128: Some(Cranelift::simd128()),
    simd128_baseline: Some(Cranelift::simd128().baseline()),
    simd128_minimal: Some(minimal(Cranelift::simd128())),
    avx2: Wide::avx2(),
    avx512: Wide::avx512(),
    avx512_minimal: Wide::avx512().map(minimal),
}
