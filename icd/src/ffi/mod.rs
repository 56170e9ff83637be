//! The boundary with C.
//!
//! The types here can be made only from an entry point's arguments, so their methods are safe on the strength of
//! the caller's contract with OpenCL: a pointer is null, or good for as much as the call's other arguments say.
//!
//! That contract ends when the call returns. So each type has the lifetime `'call`, which an entry point leaves out
//! and therefore cannot outlive. What is kept for later has a type that says so: an `Arc` of an object, a
//! [`weft_runtime::Pointer`] for a command, or an [`Opaque`] that is only ever handed back.

pub mod dispatch;
mod handle;
mod pointers;
mod shim;
mod tails;

pub use handle::{Borrowed, Handle};
pub use pointers::{Callback, In, Opaque, Out, Properties};
pub use shim::{Address, AndStatus, FromC, Silent, shim};
pub use tails::{Events, Reply, SyncPoints};
