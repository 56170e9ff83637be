//! What a back end offers, and the legal form that it takes in return.
//!
//! With `L` for [`Description::lanes`], a vector in legal form is `i32`, `f32` or `bool` by `L`, or `i64`, `f64` or `bool`
//! by `L / 2`. With narrow lanes there are also `i16` or `bool` by `2 * L`, and `i8` or `bool` by `4 * L`. A mask has the
//! lane count of the values that it compares, selects, loads or stores. So:
//!
//! - `Convert` keeps a vector's lane size; `Widen` and `Narrow` change it.
//! - `Shuffle` and `Permute` yield their operands' type, and do not take narrow lanes. `PickBytes` moves those.
//! - A `Gather` or `Scatter` of 64-bit lanes uses the low half of its `i32` indices. One of 32-bit lanes takes `i64`
//!   indices as two operands, low then high.
//! - Every instruction passes [`Target::supports`].

use crate::{Code, Costs, Func, Function, Module, Value};

/// All that the passes know of a machine.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Description {
    /// The 32-bit lanes in a vector register. 1 means that there are no vectors.
    pub lanes: u16,
    pub vector_registers: u32,
    /// Whether `fma` is one instruction.
    pub has_fma: bool,
    /// Whether its conversions to integers saturate. Those that the source leaves open then do.
    pub saturates_conversions: bool,
    /// Whether it has stores that [bypass the caches](crate::Access::streaming).
    pub has_streaming_stores: bool,
    /// Whether one instruction picks each lane of a register by a vector of lane numbers.
    pub has_lane_permutes: bool,
    /// Whether a register is two halves, and a shuffle is cheap only if it moves them whole or does the same within both.
    pub shuffles_by_halves: bool,
    /// Whether it has vectors of `i8` and `i16`.
    pub has_narrow_lanes: bool,
    /// Whether [`Op::DotQuads`](crate::Op::DotQuads) is one instruction.
    pub has_byte_products: bool,
    pub costs: Costs,
}

impl Description {
    pub fn register_bytes(&self) -> u32 {
        4 * u32::from(self.lanes)
    }
}

pub trait Target: Send + Sync {
    fn description(&self) -> Description;

    fn lanes(&self) -> u16 {
        self.description().lanes
    }

    /// Whether the back end takes this instruction, whose types are legal. The legalizer expands the others.
    fn supports(&self, function: &Function, inst: Value) -> bool;

    /// Compiles `entry` and what it calls. They follow Linux's C calling convention on every system, and call host
    /// functions by the system's own.
    fn compile(&self, module: &Module, entry: Func) -> Result<Code, CodegenError>;

    /// A target for the same machine that gives the same bits with registers of half the width.
    fn narrower(&self) -> Option<&dyn Target> {
        None
    }

    /// What shows its code as assembly.
    fn disassembler(&self) -> Option<Disassembler> {
        None
    }
}

/// A target that this CPU can run, with what the JIT needs to know of it and the passes do not.
pub struct BackEnd {
    /// What users call it.
    pub name: &'static str,
    pub target: Box<dyn Target>,
    /// The CPU features that its code may use. Cached code is keyed on them.
    pub features: String,
    /// Whether an operation gives the same bits in any code around it, even while the CPU flushes denormals.
    pub may_flush_denormals: bool,
    /// The memory that compiling takes at its peak, for each instruction of a large kernel.
    pub bytes_per_instruction: usize,
}

/// Gives the offset and the text of each instruction.
pub type Disassembler = fn(&Code) -> Vec<(usize, String)>;

#[derive(Debug, thiserror::Error)]
#[error("cannot generate code for {function}: {reason}")]
pub struct CodegenError {
    pub function: String,
    pub reason: String,
}
