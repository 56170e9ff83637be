//! Commands: validated work that holds everything it needs, knows nothing of events, and can run any number of times.

mod buffer;
mod segments;
mod transfer;

pub use buffer::{
    Batch, CommandBuffer, CommandBufferOptions, CommandBufferState, Dispatch, DispatchState, Position, Step, Update,
};
pub(crate) use segments::Segment;
pub use transfer::{Pattern, Place, Region};

use crate::memory::Access;
use crate::{Argument, Domain, Launch, Memory, Queue, Result};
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

/// Some bytes of a memory object that a command needs in a domain.
struct Use<'a> {
    memory: &'a Memory,
    domain: Domain,
    range: Range<usize>,
    access: Access,
}

impl Command {
    /// Work for the host, which runs once the command is ready.
    pub fn call(function: Function) -> Self {
        Self::Host(HostWork(Work::Call(function)))
    }

    /// Whether it runs a function, which may take any time.
    pub(crate) fn is_call(&self) -> bool {
        matches!(self, Self::Host(HostWork(Work::Call(_))))
    }

    /// Checks that the device of `queue` can use the command's memory objects.
    fn check_memory_for(&self, queue: &Queue) -> Result {
        self.for_each_use(queue.domain, &mut |used| queue.check_memory(used.memory))
    }

    /// Makes the memory that the command uses resident in `domain`.
    pub(crate) fn stage(&self, domain: Domain) -> Result {
        self.for_each_use(domain, &mut |used| used.memory.stage(used.domain, used.range, used.access))
    }

    /// Whether staging would move at most `limit` bytes, and wait for no other thread's transfer.
    pub(crate) fn stages_within(&self, domain: Domain, mut limit: usize) -> bool {
        let mut subtract = |used: Use| {
            let moved = used.memory.bytes_to_stage(used.domain, used.range, used.access);
            moved.and_then(|moved| limit.checked_sub(moved)).map(|left| limit = left).ok_or(())
        };
        self.for_each_use(domain, &mut subtract).is_ok()
    }

    /// Whether staging has nothing to allocate and nothing to move.
    pub(crate) fn is_resident(&self, domain: Domain) -> bool {
        let mut check = |Use { memory, domain, range, access }: Use| {
            (memory.is_allocated(domain) && memory.bytes_to_stage(domain, range, access) == Some(0))
                .then_some(())
                .ok_or(())
        };
        self.for_each_use(domain, &mut check).is_ok()
    }

    /// Stages the command if that has nothing to allocate and nothing to move, and returns whether it did.
    pub fn claim(&self, domain: Domain) -> bool {
        self.is_resident(domain) && self.stage(domain).is_ok()
    }

    fn for_each_use<E>(&self, domain: Domain, visit: &mut impl FnMut(Use) -> Result<(), E>) -> Result<(), E> {
        let whole = |memory, access| Use { memory, domain, range: 0..memory.size, access };
        let for_kernel = |memory, writes: bool| {
            let used = whole(memory, Access::Read);
            if writes && used.memory.flags.kernels_write() { Use { access: Access::Update, ..used } } else { used }
        };
        match self {
            Self::Nothing | Self::Prefetch { .. } | Self::Host(HostWork(Work::Call(_))) => Ok(()),
            Self::Copy { from, to, extent } => [from.use_in(domain, *extent, false), to.use_in(domain, *extent, true)]
                .into_iter()
                .flatten()
                .try_for_each(visit),
            Self::Fill { to, extent, .. } => to.use_in(domain, *extent, true).map_or(Ok(()), visit),
            Self::Launch(launch) => {
                launch.indirect.iter().try_for_each(|memory| visit(for_kernel(memory, true)))?;
                launch.arguments.iter().try_for_each(|argument| match argument {
                    Argument::Memory { memory, writable } => visit(for_kernel(memory, *writable)),
                    _ => Ok(()),
                })
            }
            Self::Native { memory, .. } => memory.iter().try_for_each(|memory| visit(whole(memory, Access::Update))),
            Self::Batch(batch) => batch.steps.iter().try_for_each(|step| step.command.for_each_use(domain, visit)),
            Self::Host(HostWork(Work::Migrate { ranges, to_host, access })) => {
                let domain = if *to_host { Domain::HOST } else { domain };
                ranges.iter().try_for_each(|(memory, range)| {
                    visit(Use { memory, domain, range: range.clone(), access: *access })
                })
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
