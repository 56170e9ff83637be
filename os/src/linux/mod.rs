//! Linux, on any processor.

mod cgroup;
mod cpus;
mod float;
mod machine;
mod output;
mod process;

pub use {cpus::*, float::*, machine::*, output::*, process::*};
