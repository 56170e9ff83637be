//! What the targets share.

use std::sync::LazyLock;
use weft_frontend::{Options, Target};
use weft_spirv::{Error, Module};

pub static TARGET: LazyLock<Target> = LazyLock::new(Target::full);

/// The input's last byte picks one of a few option strings, so any source is a seed.
pub fn options_for(input: &[u8]) -> Options {
    const CHOICES: [&str; 4] = ["-cl-std=CL1.1 -cl-single-precision-constant", "", "-cl-std=CL3.0", "-cl-std=CL2.0"];
    Options::parse(CHOICES[usize::from(input.last().unwrap_or(&0) % 4)]).unwrap()
}

/// What a build does with a module before it makes code.
pub fn lower(module: &Module) -> Result<(), Error> {
    module.global_variable_size();
    weft_lower::lower(module, &weft_lower::Options { fuse_mad: true, ..Default::default() }).map(drop)
}
