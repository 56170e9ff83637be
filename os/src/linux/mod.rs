//! Linux, on x86-64 and AArch64.

mod cgroup;
mod code;
mod cpus;
mod files;
mod float;
mod fork;
mod libraries;
mod locale;
mod machine;
mod mappings;
mod output;
mod process;
mod topology;

pub use {code::*, files::*, libraries::*, locale::*};
pub use {cpus::*, float::*, fork::*, machine::*, mappings::*, output::*, process::*, topology::*};
