//! The scalar and 128-bit back ends, on Cranelift, for x86-64 and AArch64.
//!
//! Legal form maps almost one to one onto Cranelift's IR. It is optimized already, so Cranelift only selects
//! instructions and allocates registers.

mod costs;
mod debug;
mod link;
mod machine;
mod scalar;
mod translate;
mod vector;

use machine::Machine;
use weft_ir::{BackEnd, Code, CodegenError, Costs, Description, Disassembler, Func, Function, Module, Target, Value};

#[derive(Clone, Copy)]
pub struct Cranelift {
    lanes: u16,
    machine: &'static Machine,
}

impl Cranelift {
    pub fn scalar() -> Self {
        Self { lanes: 1, machine: Machine::host() }
    }

    pub fn simd128() -> Self {
        Self { lanes: 4, machine: Machine::host() }
    }

    /// The same back end as it is on a CPU with no optional feature.
    pub fn baseline(self) -> Self {
        Self { machine: Machine::baseline(), ..self }
    }

    /// The CPU features that its code may use.
    fn features(self) -> Vec<&'static str> {
        let flags = self.machine.isa().into_iter().flat_map(|isa| isa.isa_flags());
        flags.filter(|flag| flag.as_bool() == Some(true)).map(|flag| flag.name).collect()
    }
}

/// From the best down. Any CPU can run them.
pub fn back_ends() -> Vec<BackEnd> {
    let offer = |name, target: Cranelift| BackEnd {
        name,
        target: Box::new(target),
        features: target.features().join(" "),
        // Where it sees fit, Cranelift makes a `select` into a minimum, and only the latter flushes.
        may_flush_denormals: false,
        bytes_per_instruction: 1200,
    };
    vec![offer("simd128", Cranelift::simd128()), offer("scalar", Cranelift::scalar())]
}

impl Target for Cranelift {
    fn description(&self) -> Description {
        Description {
            lanes: self.lanes,
            vector_registers: if self.machine.is_x86 { 16 } else { 32 },
            has_fma: self.machine.has_fma,
            saturates_conversions: !self.machine.is_x86,
            has_streaming_stores: false,
            has_lane_permutes: false,
            has_narrow_lanes: self.lanes > 1 && self.machine.has_byte_shuffle,
            has_byte_products: false,
            shuffles_by_halves: false,
            costs: if self.machine.is_x86 { Costs::typical(self.lanes) } else { costs::neon(self.lanes) },
        }
    }

    fn disassembler(&self) -> Option<Disassembler> {
        self.machine.is_x86.then_some(weft_x86::disassemble)
    }

    fn supports(&self, function: &Function, inst: Value) -> bool {
        if translate::is_vector(function, inst) {
            vector::supports(self.machine, function, inst)
        } else {
            scalar::supports(self.machine, function, inst)
        }
    }

    fn compile(&self, module: &Module, entry: Func) -> Result<Code, CodegenError> {
        link::compile(self.machine, module, entry)
    }
}
