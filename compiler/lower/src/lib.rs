//! Translates SPIR-V to IR in [source form](weft_ir::Form::Source).
//!
//! - A kernel becomes a function of its own name without parameters, which loads its arguments from
//!   [`Op::Argument`](weft_ir::Op::Argument). Only what the kernels reach is translated, but for the
//!   [host's variables](weft_spirv::Module::host_variables), which are the first globals, in their order.
//! - Small structs and arrays come apart into their scalars and vectors. A large aggregate is the address of a private
//!   copy that never changes. A function that returns more than one scalar takes a result pointer last.
//! - An integer of a width that the IR lacks, such as the `i24` that LLVM may leave, is zero-extended to 32 or 64 bits.
//! - A call through a pointer becomes a switch over the functions that it may reach.
//! - Math functions and image accesses become calls to declarations named `__weft_*`, which the library defines.
//!
//! The input is not trusted, and the output has passed the IR's verifier.

mod arithmetic;
mod body;
mod builtins;
mod calls;
mod composite;
mod control;
mod convert;
mod data;
mod debug;
mod groups;
mod indirect;
mod memory;
pub mod notes;
mod number;
mod program;

pub use builtins::DEVICE_SIDE_PREFIX;
pub use groups::MAX_SUB_GROUPS;
pub use weft_spirv::Error;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Options {
    /// Whether a multiplication and an addition are fused wherever the module allows it.
    pub fuse_mad: bool,
    /// Whether a conversion to an integer saturates even where the module leaves its overflow open.
    pub saturate_conversions: bool,
    /// `-cl-fast-relaxed-math`: operands are finite, and some functions may be less accurate.
    pub relaxed_math: bool,
    /// Whether each work-item is a thread of a GPU, which has [estimates](weft_ir::Op::Estimate) of its own.
    pub for_gpu: bool,
    /// Whether `1 / x` and `1 / sqrt(x)` of singles are estimates too, which is within what OpenCL allows a division.
    pub estimate_reciprocals: bool,
    /// Whether the module is part of the built-in library. Its exports are translated under their own names, its
    /// imports become declarations, and it may call `__weft_intrinsic_*`.
    pub library: bool,
    /// Whether to make [code for stepping](weft_ir::debug), which keeps its statements and variables.
    pub stepping: bool,
    /// Whether `__builtin_debugtrap` does anything.
    pub debug_traps: bool,
    /// Whether each `printf` is followed by a call of `__weft_host_flush`.
    pub flushes_output: bool,
    /// Whether to leave [`notes`] for a checker.
    pub notes: bool,
}

pub fn lower(module: &weft_spirv::Module, options: &Options) -> Result<weft_ir::Module, Error> {
    program::Program::new(module, *options).lower()
}
