//! Compiles SPIR-V kernels for the host CPU, and runs them.
//!
//! [`Program::build`] translates a module and reports its errors. Machine code is made when a [`Kernel`] is first
//! [prepared](Kernel::prepare) for a kind of launch, since the launch tells the compiler much. The resulting
//! [`Launch`] is a number of tasks that any threads may share out, each with a [`Worker`] of its own.

mod argument;
mod artifact;
mod class;
mod compile;
mod duel;
mod host;
mod isa;
mod kernel;
mod launch;
mod memo;
mod observer;
mod program;
mod range;
mod recipe;
mod steering;
mod tallies;
mod tuner;
mod usage;
mod variables;
mod work;
mod worker;

pub use argument::{Argument, Reach};
pub use host::{Budget, Host, Task};
pub use isa::Isa;
pub use kernel::Kernel;
pub use launch::{Launch, Timing};
pub use observer::{MachineCode, Observer};
pub use program::{BuildOptions, Program};
pub use range::{NdRange, suggest_local_size};
pub use steering::Steering;
pub use weft_builtins as builtins;
pub use worker::Worker;

use weft_builtins::FloatMode;

pub const SUB_GROUP_SIZES: [u32; 5] = [4, 8, 16, 32, 64];
pub const MAX_GROUP_SIZE: usize = weft_vectorize::MAX_GROUP_SIZE as usize;

const _: () = assert!(MAX_GROUP_SIZE / SUB_GROUP_SIZES[0] as usize <= weft_lower::MAX_SUB_GROUPS as usize);

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Build(String),
    #[error("{0}")]
    OutOfResources(String),
    #[error("{kernel} needs over {limit} instructions of code, which is more than the compiler's memory budget allows")]
    OverBudget { kernel: String, limit: usize },
    #[error("the code for this launch is yet to be compiled")]
    WouldBlock,
    #[error("a work-item stopped at {}", match .0 {
        weft_ir::Fault::Unreachable => "code that was declared unreachable",
        weft_ir::Fault::Assertion => "a failed assertion",
        weft_ir::Fault::DeviceBarrier => "a barrier across work-groups, which this device does not have",
    })]
    Fault(weft_ir::Fault),
}

impl Error {
    fn build(cause: impl ToString) -> Self {
        Self::Build(cause.to_string())
    }
}

/// Zeroed pages.
fn map(bytes: u64, purpose: &str) -> Result<memmap2::MmapMut, Error> {
    memmap2::MmapMut::map_anon(bytes as usize)
        .map_err(|cause| Error::OutOfResources(format!("cannot allocate {bytes} bytes for {purpose}: {cause}")))
}
