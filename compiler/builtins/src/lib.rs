//! The built-in functions that take more than a few instructions.
//!
//! They are written in OpenCL C under `library/`, and the build turns each into IR text. A kernel pays only for
//! the functions that it still calls after pruning: [`define`] parses one on demand, and [`host_function`] gives
//! the address of the few that run in Rust.

mod host;
mod image;
mod printf;

pub use host::host_function;
pub use image::{ImageDescriptor, ImageFormat, ImageShape, image_formats, sampler_bits};
pub use printf::{Output, Printed};

use weft_ir::{Func, Module};

/// Gives a body to the declaration `func`, and says whether the library has one. What the body calls is declared.
pub fn define(_module: &mut Module, _func: Func) -> bool {
    false
}
