//! Linux, on any processor.

mod cgroup;
mod cpus;
mod float;
mod fork;
mod machine;
mod mappings;
mod output;
mod process;
mod topology;

pub use {cpus::*, float::*, fork::*, machine::*, mappings::*, output::*, process::*, topology::*};
