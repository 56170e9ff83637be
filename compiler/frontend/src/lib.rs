//! Compiles OpenCL C to SPIR-V, as the OpenCL SPIR-V environment defines it.

mod interface;
mod options;
mod target;

pub use interface::{AccessQualifier, AddressSpace, ArgumentSource, Compiled, Failure, Header, KernelSource};
pub use options::{Flags, MacroOption, Options, OptionsError};
pub use target::{Target, Version};

/// Compiles one translation unit. `#include` looks in `headers` before it looks in the file system.
pub fn compile(_source: &[u8], _options: &Options, _target: &Target, _headers: &[Header]) -> Result<Compiled, Failure> {
    Err(Failure { log: "error: OpenCL C is not supported by this build\n".into() })
}
