//! The CPU's variants of a kernel: which to compile, when, and how to run them.
//!
//! [`Program::build`] translates a module and reports its errors. Machine code is made when a [`Kernel`] is first
//! [prepared](Kernel::prepare) for a kind of launch, since the launch tells the compiler much. The resulting
//! [`Launch`] is a number of tasks that any threads may share out, each with a [`WorkerMemory`] of its own.
//!
//! A launch goes through these modules in turn:
//!
//! | module | job |
//! |---|---|
//! | `kernel` | Finds the *family* of launches that share its optimized IR, which [`weft_pipeline`] makes. |
//! | `class` | Finds the *class* of those that share its machine code. |
//! | `tuner` | Picks one of the class's *variants*, and has new ones made while the kernel is hot. |
//! | `generator`, `compile`, `variant` | Make a variant: a request to the vectorizer, the passes down to machine code, and its pages. |
//! | `launch` | Binds the variant to the arguments and the range, and runs it. |
//! | `relaunch` | Binds a launch anew, for the children of device-side enqueue. |

mod argument;
mod artifact;
mod class;
mod compile;
mod counters;
mod debug;
mod generator;
mod host;
mod isa;
mod kernel;
mod launch;
mod memo;
mod observer;
mod program;
mod range;
mod rebuilds;
mod relaunch;
mod survey;
mod tuner;
mod usage;
mod variables;
mod variant;
mod work;
mod worker_memory;

pub use argument::{Argument, Assumptions, Inputs, Reach};
pub use host::{Budget, Host, Task};
pub use isa::Isa;
pub use kernel::Kernel;
pub use launch::{Call, Launch, Timing};
pub use observer::{MachineCode, VariantObserver};
pub use program::Program;
pub use range::{NdRange, suggest_local_size};
pub use rebuilds::Rebuilds;
pub use relaunch::KeptLaunches;
pub use tuner::Steering;
pub use usage::Usage;
pub use weft_builtins as builtins;
pub use weft_debug::Image as DebugImage;
pub use weft_pipeline::{BuildOptions, Dump, Observer};
pub use worker_memory::WorkerMemory;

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
        weft_ir::Fault::Exit => "its own request",
        weft_ir::Fault::NoFunction => "a call through a pointer that leads to no function of that type",
        weft_ir::Fault::Nesting => "a call through a pointer that is nested too deep in others; kernels cannot recurse",
    })]
    Fault(weft_ir::Fault),
}

impl From<weft_pipeline::Error> for Error {
    fn from(cause: weft_pipeline::Error) -> Self {
        Self::Build(cause.0)
    }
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
