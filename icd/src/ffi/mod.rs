//! The boundary with C.
//!
//! The types here can be made only from an entry point's arguments, so their methods are safe on the strength of
//! the caller's contract with OpenCL: a pointer is null, or good for as much as the call's other arguments say.

mod handle;
mod pointers;
mod shim;
mod tails;

pub use handle::{Borrowed, Handle};
pub use pointers::{Callback, In, Out, Properties};
pub use shim::{Address, AndStatus, FromC, Silent, shim};
pub use tails::{Events, Reply, SyncPoints};
