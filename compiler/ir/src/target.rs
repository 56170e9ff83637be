//! What a back end offers, and the legal form that it takes in return.
//!
//! With `L` for [`Target::lanes`], a vector in legal form is `i32`, `f32` or `bool` by `L`, or `i64`, `f64` or `bool`
//! by `L / 2`. A mask has the lane count of the values that it compares, selects, loads or stores. So:
//!
//! - `Convert` keeps a vector's lane size; `Widen` and `Narrow` change it.
//! - `Shuffle` and `Permute` yield their operands' type.
//! - A `Gather` or `Scatter` of 64-bit lanes uses the low half of its `i32` indices. One of 32-bit lanes takes `i64`
//!   indices as two operands, low then high.
//! - Every instruction passes [`Target::supports`].

use crate::{Func, Function, Module, Value};

pub trait Target: Send + Sync {
    /// The 32-bit lanes in a vector register: 1 (there are no vectors), 4, 8 or 16.
    fn lanes(&self) -> u16;

    fn vector_registers(&self) -> u32;

    /// Whether `Fma` is one instruction.
    fn has_fma(&self) -> bool;

    /// Whether the back end takes this instruction, whose types are legal. The legalizer expands the others.
    fn supports(&self, function: &Function, inst: Value) -> bool;

    /// Compiles `entry` and what it calls. All follow the C calling convention.
    fn compile(&self, module: &Module, entry: Func) -> Result<Code, CodegenError>;
}

/// Machine code and its constants, which run at any address that is a multiple of 64.
#[derive(Clone, Debug)]
pub struct Code {
    pub bytes: Vec<u8>,
    /// The offset of the entry function.
    pub entry: usize,
    /// A bound on the stack that the code uses, not counting host functions.
    pub stack_bytes: usize,
}

#[derive(Debug, thiserror::Error)]
#[error("cannot generate code for {function}: {reason}")]
pub struct CodegenError {
    pub function: String,
    pub reason: String,
}
