//! The entry points, by the chapters of the specification.

mod absent;
mod command_buffer;
mod context;
mod device;
mod event;
mod image;
mod kernel;
mod launch;
mod memory;
mod pipe;
mod platform;
mod program;
mod queue;
mod sampler;
mod semaphore;
mod svm;
mod transfer;
mod usm;
mod variable;

pub use {
    absent::*, command_buffer::*, context::*, device::*, event::*, image::*, kernel::*, launch::*, memory::*, pipe::*,
    platform::*, program::*, queue::*, sampler::*, semaphore::*, svm::*, transfer::*, usm::*, variable::*,
};

/// What every chapter uses.
mod prelude {
    pub use crate::ffi::*;
    pub use opencl_sys::*;
    pub use std::ffi::{c_char, c_void};
    pub use std::sync::Arc;
    pub use weft_runtime::*;
}
