//! What Weft needs of the operating system, as a guest in another program's process.
//!
//! This crate depends on no other part of Weft, so any of them can use it. All that differs between systems is in one
//! folder for each system. A port adds a folder that exports the same names as `linux`.

#[cfg(target_os = "linux")]
mod linux;
mod lock;
mod memory;
mod per_process;
mod threads;

#[cfg(target_os = "linux")]
use linux as system;

pub use lock::{Condition, Guard, Lock, assert_no_lock_held, rank};
pub use memory::{ShortOfMemory, ensure_memory};
pub use per_process::PerProcess;
pub use system::{Mapping, readable_mappings};
pub use system::{
    Stream, advise_huge_pages, at_exit, cache_line_size, cpu_count, holding_off_forks, host_time,
    in_default_float_mode, last_level_cache_size, memory_size, processor_megahertz, processor_name, thread_id,
    with_signals_blocked, write_at, write_to_standard_error,
};
pub use system::{Topology, allowed_cpus, confine_thread, current_cpu};
pub use threads::{ThreadPool, thread_pool, thread_pool_on, with_large_stack};
