//! Windows, on x86-64.

mod code;
mod cpus;
mod files;
mod float;
mod libraries;
mod machine;
mod mappings;
mod output;
mod process;
mod topology;

pub use topology::*;
pub use {code::*, cpus::*, files::*, float::*, libraries::*, machine::*, mappings::*, output::*, process::*};
