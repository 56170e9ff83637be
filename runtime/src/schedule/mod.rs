//! Queues, events and the dependencies between commands.
//!
//! No lock is held while the application is called or a command is dropped, since that may call the application too.

mod event;
mod job;
mod on_device;
mod parts;
mod queue;
mod semaphore;

pub use event::{Event, Status};
pub use job::Job;
pub(crate) use on_device::Registry as OnDeviceRegistry;
pub use on_device::{OnDeviceQueue, OnDeviceQueues};
pub(crate) use parts::enqueue_across;
pub use queue::{Queue, Submission};
pub use semaphore::Semaphore;
