//! Queues, events and the dependencies between commands.
//!
//! Locks are taken in this order: a queue's order, then one event's state. No lock is held while the application is
//! called or a command is dropped.

mod event;
mod job;
mod queue;

pub use event::{Event, Status};
pub use job::Job;
pub use queue::{Queue, Submission};
