//! Commands: validated work that holds everything it needs, knows nothing of events, and can run any number of times.

mod buffer;
mod transfer;

pub use buffer::{Batch, CommandBuffer, CommandBufferState, Dispatch, DispatchState, Step, Update};
pub use transfer::{Pattern, Place, Region};

use crate::memory::Access;
use crate::{Argument, Domain, Launch, Memory, Result};
use std::ops::Range;
use std::sync::Arc;

/// A function of the application's, given the domain that its memory objects are resident in.
pub type Function = Arc<dyn Fn(Domain) + Send + Sync>;

#[derive(Clone)]
pub enum Command {
    /// Only orders other commands.
    Nothing,
    /// Copies `extent[2]` slices of `extent[1]` rows of `extent[0]` bytes, none of which is zero.
    Copy {
        from: Place,
        to: Place,
        extent: [usize; 3],
    },
    /// Repeats a pattern along each row, whose length is a multiple of it.
    Fill {
        to: Place,
        extent: [usize; 3],
        pattern: Pattern,
    },
    Launch(Launch),
    Native {
        function: Function,
        memory: Vec<Arc<Memory>>,
    },
    /// Hints that ranges of SVM or USM will be used on the device, or on the host.
    Prefetch {
        ranges: Vec<Range<usize>>,
        to_host: bool,
    },
    Batch(Arc<Batch>),
    /// Work of the runtime's own, which no driver is given.
    Host(HostWork),
}

#[derive(Clone)]
pub struct HostWork(Work);

#[derive(Clone)]
enum Work {
    Call(Function),
    Migrate { ranges: Vec<(Arc<Memory>, Range<usize>)>, to_host: bool, access: Access },
}

impl Command {
    /// Calls the application on whichever thread finds the command ready.
    pub fn call(function: Function) -> Self {
        Self::Host(HostWork(Work::Call(function)))
    }

    /// Makes the memory that the command uses resident in `domain`.
    pub(crate) fn stage(&self, domain: Domain) -> Result {
        let whole = |memory: &Memory, access| memory.stage(domain, 0..memory.size, access);
        let for_kernel = |memory: &Memory, writes: bool| {
            whole(memory, if writes && memory.flags.kernels_write() { Access::Update } else { Access::Read })
        };
        match self {
            Self::Nothing | Self::Prefetch { .. } | Self::Host(HostWork(Work::Call(_))) => Ok(()),
            Self::Copy { from, to, extent } => {
                from.stage(domain, *extent, false).and_then(|()| to.stage(domain, *extent, true))
            }
            Self::Fill { to, extent, .. } => to.stage(domain, *extent, true),
            Self::Launch(launch) => {
                launch.indirect.iter().try_for_each(|memory| for_kernel(memory, true))?;
                launch.arguments.iter().try_for_each(|argument| match argument {
                    Argument::Memory { memory, writable } => for_kernel(memory, *writable),
                    _ => Ok(()),
                })
            }
            Self::Native { memory, .. } => memory.iter().try_for_each(|memory| whole(memory, Access::Update)),
            Self::Batch(batch) => batch.steps.iter().try_for_each(|step| step.command.stage(domain)),
            Self::Host(HostWork(Work::Migrate { ranges, to_host, access })) => {
                let domain = if *to_host { Domain::HOST } else { domain };
                ranges.iter().try_for_each(|(memory, range)| memory.stage(domain, range.clone(), *access))
            }
        }
    }
}

impl HostWork {
    /// Does what staging has left to do.
    pub(crate) fn run(&self, domain: Domain) {
        if let Work::Call(function) = &self.0 {
            function(domain);
        }
    }
}
