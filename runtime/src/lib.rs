//! OpenCL's objects and the scheduling of their commands, above the [`Device`] trait.
//!
//! Objects are `Arc`s, and each keeps alive what it needs, so the application can release them in any order.

mod answer;
mod command;
mod context;
mod device;
mod error;
mod log;
mod memory;
mod object;
mod process;
mod program;
mod sampler;
mod schedule;
pub mod trace;

pub use answer::{Answer, Named, version};
pub use command::*;
pub use context::{Context, Domain, Notify};
pub use device::*;
pub use error::{Code, Error, Result};
pub use log::log;
pub use memory::*;
pub use object::{Destructors, Header, Object};
pub use process::{Lock, PerProcess, contain, host_time, log_panics, on_large_stack, with_signals_blocked};
pub use program::*;
pub use sampler::{Sampler, SamplerMode};
pub use schedule::*;
pub use weft_frontend::{Flags, Version};
