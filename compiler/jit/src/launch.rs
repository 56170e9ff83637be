//! Compiled code, bound to its arguments and its range.

use crate::class::Borrowed;
use crate::counters::PrivateCounters;
use crate::range::Grid;
use crate::tuner::{Choice, Tuner};
use crate::{Argument, Error, NdRange, WorkerMemory};
use smallvec::SmallVec;
use std::mem::replace;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;
use weft_builtins::{FloatMode, Output, Printed};
use weft_ir::Fault;
use weft_vectorize::{Frame, Header};

/// That of the widest type.
const LOCAL_ALIGN: u64 = 128;
/// The most that one `printf` prints, and that a launch holds back.
const OUTPUT_BYTES: usize = 16 << 20;
/// The stack that any thread is taken to have left.
const SPARE_STACK: usize = 16 << 10;

/// What a whole run of a launch took.
#[derive(Clone, Copy, Debug)]
pub struct Timing {
    /// Summed over its threads.
    pub processor: Duration,
    pub wall: Duration,
}

/// It comes in a box, since moving it from hand to hand would cost a brief launch more than the allocation does.
pub struct Launch {
    choice: Choice,
    tuner: Arc<Tuner>,
    borrowed: Option<Borrowed>,
    range: NdRange,
    grid: Grid,
    header: Header,
    /// The frame's prefix, whose header is written separately.
    prefix: Vec<u8>,
    /// For each local argument, where its address goes and how far below the frame it points.
    locals: SmallVec<[(u64, u64); 2]>,
    local_bytes: u64,
    counters: Option<Box<PrivateCounters>>,
    output: Output,
    /// Tells this run from all others in the process, if the code has tables. A launch may be run again, and constant
    /// memory may have changed by then.
    run_number: AtomicU64,
}

/// Code, with the frame that it is called on.
#[derive(Clone, Copy)]
pub struct Call {
    entry: weft_os::EntryPoint,
    frame: *mut Header,
}

impl Call {
    #[inline]
    unsafe fn run(self) -> Result<(), Error> {
        // SAFETY: the caller has filled the frame in.
        let status = unsafe { self.entry.call(self.frame.cast()) };
        let fault = Fault::ALL.iter().find(|&&fault| Header::status_of(fault) == status.into());
        fault.map_or(Ok(()), |&fault| Err(Error::Fault(fault)))
    }

    /// Runs the code with `host` as its answer to [`Fact::Host`](weft_ir::Fact::Host).
    ///
    /// # Safety
    /// As for [`Launch::run`], and only within the [`Launch::run_repeatedly`] that this came from.
    #[inline]
    pub unsafe fn run_for(self, host: u64) -> Result<(), Error> {
        // SAFETY: the frame is still there, and the caller vouches for the rest.
        unsafe {
            (*self.frame).host = host;
            self.run()
        }
    }
}

fn next_run_number(frame: &Frame) -> u64 {
    static LAST: AtomicU64 = AtomicU64::new(0);
    if frame.has_tables { LAST.fetch_add(1, Relaxed) + 1 } else { 0 }
}

impl Launch {
    pub(crate) fn new(
        choice: Choice,
        tuner: Arc<Tuner>,
        borrowed: Option<Borrowed>,
        range: &NdRange,
        arguments: &[Argument<'_>],
    ) -> Result<Box<Self>, Error> {
        let variant = &choice.variant;
        if variant.source.program.shows_launches {
            let (name, traits) = (variant.source.ir.name(), variant.traits.join("; "));
            variant.source.program.host.observer.show(format_args!("{name}: {traits}\n"));
        }
        let mut launch = Box::new(Self {
            run_number: next_run_number(&variant.frame).into(),
            output: Output::new(OUTPUT_BYTES, variant.source.program.host.print),
            counters: PrivateCounters::new(&variant.frame.counters, arguments),
            prefix: variant.prefix.clone(),
            choice,
            tuner,
            borrowed,
            range: *range,
            grid: Grid::default(),
            header: Header::default(),
            locals: SmallVec::new(),
            local_bytes: 0,
        });
        launch.bind(range, arguments).map(|()| launch)
    }

    /// Takes a range and arguments that its code is right for.
    pub(crate) fn bind(&mut self, range: &NdRange, arguments: &[Argument<'_>]) -> Result<(), Error> {
        let (variant, groups) = (&self.choice.variant, range.groups());
        let (first, size) = if variant.runs_groups { ([0; 3], groups) } else { (range.offset, range.global) };
        self.grid = Grid::new(first, size, variant.block, variant.nesting)
            .ok_or_else(|| Error::OutOfResources(format!("a range of {:?} work-items is too large", range.global)))?;
        let [global_offset, global_size, enqueued_local_size, num_groups] =
            [range.offset, range.global, range.local, groups].map(|sizes| sizes.map(|size| size as u64));
        let work_dim = range.dimensions.into();
        self.range = *range;
        self.header =
            Header { global_offset, global_size, enqueued_local_size, num_groups, work_dim, ..Header::default() };

        self.locals.clear();
        self.local_bytes = variant.frame.local_bytes;
        for (argument, &offset) in arguments.iter().zip(&variant.frame.argument_offsets) {
            let mut write = |bytes: &[u8]| self.prefix[offset as usize..][..bytes.len()].copy_from_slice(bytes);
            match *argument {
                Argument::Bytes(bytes) => write(bytes),
                Argument::Image(image) => write(image.as_bytes()),
                Argument::Pointer { address, .. } => write(&address.to_ne_bytes()),
                Argument::Local(bytes) => {
                    self.local_bytes = (self.local_bytes + bytes as u64).next_multiple_of(LOCAL_ALIGN);
                    self.locals.push((offset, self.local_bytes));
                }
            }
        }
        Ok(())
    }

    /// Forgets what holds only for its first range, and tells the tuner nothing from now on.
    pub(crate) fn leave_untuned(&mut self) {
        self.choice.wants_time = false;
        self.choice.worst_case = None;
    }

    /// Whether its class is yet to get code of its own, which it earns by the times that are [recorded](Self::record).
    pub fn borrows_code(&self) -> bool {
        self.borrowed.is_some()
    }

    /// Each is one work-group, or one tile of work-items. Neighbours tend to share memory.
    pub fn tasks(&self) -> u64 {
        self.grid.tasks
    }

    /// Whether [finishing](Self::finish) it takes a while, to add up each thread's counts.
    pub fn has_counters(&self) -> bool {
        self.counters.is_some()
    }

    /// Whether one thread is to run all its tasks, for a debugger's sake.
    pub fn is_serial(&self) -> bool {
        self.choice.variant.source.program.tools.is_serial
    }

    /// Whether its threads may fight over the memory of atomics, and one thread alone could not wait forever.
    pub fn may_contend(&self) -> bool {
        let survey = &self.choice.variant.source.survey;
        survey.has_shared_atomics && !survey.needs.waits
    }

    /// The most instructions that it can run, whatever memory holds, beside loops that have been timed for the same
    /// trip counts and were quick. Absent if there is no such bound.
    pub fn worst_case(&self) -> Option<u64> {
        self.choice.worst_case
    }

    /// What its code assumes and how that was made, as `WEFT_DUMP=launch` shows it.
    pub fn traits(&self) -> &[String] {
        &self.choice.variant.traits
    }

    /// # Safety
    /// The memory that the arguments point to must be alive, and the kernel must stay within it.
    pub unsafe fn run(&self, tasks: Range<u64>, worker: &mut WorkerMemory) -> Result<(), Error> {
        let run_number = self.run_number.load(Relaxed);
        let run_boxes = |call: Call, header: Header, last_run: &mut u64| {
            self.grid.boxes(tasks).try_for_each(|[first, end]| {
                let tables_are_filled = (replace(last_run, run_number) == run_number).into();
                // SAFETY: the frame is laid out as the code expects, and the caller vouches for the arguments.
                unsafe {
                    call.frame.write(Header { first, end, tables_are_filled, ..header });
                    call.run()
                }
            })
        };
        self.in_frame(worker, run_boxes)
    }

    /// For a launch of one work-item, which `drive` runs as often as it likes. It is also given the address that host
    /// functions such as `printf` take, since the code is [told another](Call::run_for).
    pub fn run_repeatedly(
        &self,
        worker: &mut WorkerMemory,
        drive: impl FnOnce(Call, u64) -> Result<(), Error>,
    ) -> Result<(), Error> {
        self.in_frame(worker, |call, header, _| {
            // SAFETY: the frame starts with a header.
            unsafe { call.frame.write(Header { end: [1; 3], ..header }) };
            drive(call, header.host)
        })
    }

    /// Sets up a frame but for its header, and the mode and the stack that the code needs. `body` also gets the worker's
    /// [last run](WorkerMemory::last_run).
    fn in_frame(
        &self,
        worker: &mut WorkerMemory,
        body: impl FnOnce(Call, Header, &mut u64) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let layout = &self.choice.variant.frame;
        let start = worker.reserve(self.local_bytes + layout.align + layout.bytes)?;
        let below = (start as u64 + self.local_bytes).next_multiple_of(layout.align) - start as u64;
        let frame = start.wrapping_add(below as usize);
        let mut copies = self.counters.as_ref().map(|counters| counters.borrow()).unwrap_or_default();
        // SAFETY: the worker's memory holds the whole frame, which starts with the prefix.
        unsafe {
            frame.copy_from_nonoverlapping(self.prefix.as_ptr(), self.prefix.len());
            for &(offset, below) in &self.locals {
                frame.add(offset as usize).cast::<*mut u8>().write(frame.sub(below as usize));
            }
            for (counter, copy) in layout.counters.iter().zip(&mut copies) {
                frame
                    .add(layout.argument_offsets[counter.argument] as usize)
                    .cast::<*mut u64>()
                    .write(copy.as_mut_ptr());
            }
        }
        let (host, memory_start, memory_end) =
            (&raw const self.output as u64, start as u64, frame as u64 + layout.bytes);
        let header = Header { host, memory_start, memory_end, ..self.header };

        let _mode = if self.choice.variant.flush_denormals { FloatMode::flushing() } else { FloatMode::standard() };
        let call = Call { entry: self.choice.variant.entry(), frame: frame.cast() };
        let run_boxes = || body(call, header, &mut worker.last_run);
        // Only huge kernels spill this much.
        let stack = self.choice.variant.stack_bytes + SPARE_STACK;
        let result =
            if stack > 2 * SPARE_STACK { stacker::maybe_grow(stack, 2 * stack, run_boxes) } else { run_boxes() };
        if let Some(counters) = &self.counters {
            counters.give_back(copies);
        }
        result
    }

    /// Completes a run of all tasks. Gives what the kernel has printed, unless the [host](crate::Host::print) has taken that.
    ///
    /// # Safety
    /// The memory that the arguments point to must be alive.
    pub unsafe fn finish(&self) -> Printed {
        if let Some(counters) = &self.counters {
            // SAFETY: the caller vouches for the buffers.
            unsafe { counters.merge() };
        }
        self.run_number.store(next_run_number(&self.choice.variant.frame), Relaxed);
        self.output.take()
    }

    /// Tells the tuner what a whole run took.
    pub fn record(&self, timing: Timing) {
        if self.choice.wants_time {
            self.tuner.record(&self.choice, &self.range, timing);
        }
        if let Some(borrowed) = &self.borrowed {
            *borrowed.lock() += timing.wall;
        }
    }
}
