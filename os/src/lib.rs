//! What Weft needs of the operating system, as a guest in another program's process.
//!
//! This crate depends on no other part of Weft, so any of them can use it. All that differs between systems is in one
//! folder for each system. Both export the same names, and `linux` documents what they have in common.

#[cfg(not(all(
    target_pointer_width = "64",
    target_endian = "little",
    any(
        all(target_os = "linux", target_env = "gnu", any(target_arch = "x86_64", target_arch = "aarch64")),
        all(windows, target_env = "gnu", target_arch = "x86_64"),
    ),
)))]
compile_error!(
    "Weft does not support this target. It builds for x86_64-unknown-linux-gnu, aarch64-unknown-linux-gnu and \
     x86_64-pc-windows-gnu."
);

#[cfg(unix)]
mod linux;
mod lock;
mod mapping;
mod memory;
mod per_process;
mod threads;
#[cfg(windows)]
mod windows;

#[cfg(unix)]
use linux as system;
#[cfg(windows)]
use windows as system;

pub use lock::{Condition, Guard, Lock, assert_no_lock_held, rank};
pub use mapping::{Mapping, readable_mappings};
pub use memory::{ShortOfMemory, ensure_memory};
pub use per_process::PerProcess;
pub use system::{CUDA_DRIVER, DRIVER_FILE, LEVEL_ZERO_LOADER, OPENCL_LOADER, build_id, library_holding, open_library};
pub use system::{EntryPoint, MachineCode, format_plainly};
pub use system::{
    Stream, advise_huge_pages, at_exit, cache_line_size, cpu_count, holding_off_forks, host_time,
    in_default_float_mode, last_level_cache_size, memory_size, processor_megahertz, processor_name, thread_id,
    with_signals_blocked, write_at, write_to_standard_error,
};
pub use system::{Topology, allowed_cpus, confine_thread, current_cpu};
pub use system::{
    append_to_own_file, cache_home, create_private_folder, is_private, largest_file, new_private_folder, read_own_file,
};
pub use threads::{ThreadPool, thread_pool, thread_pool_on, with_large_stack};

/// An argument of C's `printf`.
#[derive(Clone, Copy)]
pub enum Printable {
    Int(i32),
    /// A `long long` or a pointer.
    Word(u64),
    Double(f64),
}
