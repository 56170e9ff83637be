//! A command as the driver's operations, which run one after another.

use crate::cu::{self, Outcome};
use crate::gpu::Current;
use crate::graph::{self, Graph};
use crate::launch::{self, Grid};
use crate::memory::{Allocation, Kind};
use crate::pinned::{Pinned, Purpose};
use crate::report::Report;
use crate::transfer;
use smallvec::SmallVec;
use std::ops::Range;
use std::sync::Arc;
use weft_gpu::{Extent, Rows, each_row};
use weft_runtime::{Command, Domain, Location, Place, Result, bail};

/// The most that the driver takes for a pitch.
const MAX_PITCH: usize = i32::MAX as usize;
/// How often a long pattern is set word by word, before that much is copied.
const SEED_REPEATS: usize = 4096;
const WORD: usize = 4;

pub enum Op {
    Copy { to: usize, from: usize, size: usize },
    CopyRows(cu::Copy3D),
    Set(cu::Memset),
    Prefetch(Range<usize>, cu::Device),
    Launch(Grid),
    Replay(Arc<Graph>),
}

/// What the host does once the operations have ended.
pub enum Sequel {
    CopyOut { to: usize, from: Pinned, size: usize },
    Deliver(Report),
}

#[derive(Default)]
pub struct Plan {
    pub ops: SmallVec<[Op; 1]>,
    pub sequels: Vec<Sequel>,
    /// What the operations use, apart from their command.
    pub scratch: Vec<Box<dyn Send + Sync>>,
    /// Whether the driver may wait for the device within an operation, as it does if that is on pageable memory.
    pub blocks: bool,
}

/// One side of a transfer.
#[derive(Clone, Copy)]
pub struct Side {
    pub rows: Rows,
    /// Nothing for pageable memory.
    kind: Option<Kind>,
}

impl Side {
    fn new(current: &Current, place: &Place, domain: Domain) -> Result<Self> {
        let location = place.locate(domain);
        let kind = match location {
            Location::Block(..) => Some(Kind::Device),
            Location::Address(address) => Kind::at(current, address)?,
        };
        Ok(Self { rows: Rows { address: location.address(), strides: place.strides }, kind })
    }

    fn is_on_host(self) -> bool {
        matches!(self.kind, None | Some(Kind::Pinned))
    }
}

/// How a copy gets between its two memories.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Route {
    /// The GPU's copy engine does it alone.
    Direct,
    /// Packed bytes, from pageable memory or to it, which Weft takes through pinned memory.
    Upload,
    Download,
    /// The driver has to work on the host's memory itself.
    Blocking,
}

pub struct Transfer {
    pub to: Side,
    pub from: Side,
    pub extent: Extent,
}

impl Transfer {
    pub fn of(current: &Current, command: &Command, domain: Domain) -> Result<Option<Self>> {
        let Command::Copy { from, to, extent } = command else { return Ok(None) };
        Ok(Some(Self { to: Side::new(current, to, domain)?, from: Side::new(current, from, domain)?, extent: *extent }))
    }

    pub fn size(&self) -> usize {
        self.extent.iter().product()
    }

    pub fn is_packed(&self) -> bool {
        self.to.rows.are_packed(self.extent) && self.from.rows.are_packed(self.extent)
    }

    pub fn is_small(&self) -> bool {
        self.size() <= Purpose::SmallTransfer.bytes()
    }

    pub fn route(&self) -> Route {
        match (self.to.kind, self.from.kind) {
            _ if self.to.is_on_host() && self.from.is_on_host() => Route::Blocking,
            (Some(_), Some(_)) => Route::Direct,
            (_, None) if self.is_packed() => Route::Upload,
            (None, _) if self.is_packed() => Route::Download,
            _ => Route::Blocking,
        }
    }
}

impl Plan {
    pub fn add(&mut self, current: &Current, command: &Command, domain: Domain) -> Result {
        match command {
            Command::Nothing => {}
            Command::Copy { .. } => {
                let transfer = Transfer::of(current, command, domain)?.expect("it is a copy");
                self.blocks |= transfer.route() != Route::Direct;
                self.copy(transfer.to.rows, transfer.from.rows, transfer.extent);
            }
            Command::Fill { to, extent, pattern } => match Side::new(current, to, domain)? {
                Side { rows, kind: Some(_) } => self.fill(rows, *extent, pattern),
                Side { rows, kind: None } => {
                    let scratch = Allocation::new(current, Kind::Device, extent.iter().product(), 1)?;
                    let between = Rows::packed(scratch.address, *extent);
                    self.scratch.push(Box::new(scratch));
                    self.fill(between, *extent, pattern);
                    self.copy(rows, between, *extent);
                    self.blocks = true;
                }
            },
            Command::Launch(launch) => {
                let report = launch::prepare(current, launch, domain, |grid| self.ops.push(Op::Launch(grid)))?;
                self.sequels.extend(report.map(Sequel::Deliver));
            }
            Command::Prefetch { ranges, to_host } => {
                for range in ranges.iter().filter(|range| !range.is_empty()) {
                    if Kind::at(current, range.start)? == Some(Kind::Managed) {
                        self.ops.push(Op::Prefetch(
                            range.clone(),
                            if *to_host { cu::DEVICE_CPU } else { current.gpu.device },
                        ));
                    }
                }
            }
            Command::Batch(batch) => match graph::of(current, batch, domain) {
                Some(graph) => self.ops.push(Op::Replay(graph)),
                None => batch.steps.iter().try_for_each(|step| self.add(current, &step.command, domain))?,
            },
            _ => bail!(InvalidOperation, "a GPU cannot call the application"),
        }
        Ok(())
    }

    /// A [small](Transfer::is_small) upload or download. An upload reads the host's memory now.
    ///
    /// # Safety
    /// No unfinished command writes that memory.
    pub unsafe fn add_small_transfer(&mut self, current: &Current, transfer: &Transfer) -> Result {
        let (to, from, size) = (transfer.to.rows.address, transfer.from.rows.address, transfer.size());
        let pinned = Pinned::new(current, Purpose::SmallTransfer)?;
        if transfer.route() == Route::Upload {
            // SAFETY: the bytes fit, and the application vouches for its pointer.
            unsafe { transfer::copy_on_host(pinned.address, from, size) };
            self.ops.push(Op::Copy { to, from: pinned.address, size });
            self.scratch.push(Box::new(pinned));
        } else {
            self.ops.push(Op::Copy { to: pinned.address, from, size });
            self.sequels.push(Sequel::CopyOut { to, from: pinned, size });
        }
        Ok(())
    }

    fn copy(&mut self, to: Rows, from: Rows, extent: Extent) {
        if to.are_packed(extent) && from.are_packed(extent) {
            self.ops.push(Op::Copy { to: to.address, from: from.address, size: extent.iter().product() });
        } else if let Some((to, from)) = side(to, extent).zip(side(from, extent)) {
            self.ops.push(Op::CopyRows(cu::Copy3D { from, to, extent }));
        } else {
            self.ops.extend(each_row(extent).map(|(y, z)| Op::Copy {
                to: to.row(y, z),
                from: from.row(y, z),
                size: extent[0],
            }));
        }
    }

    /// Sets a little, and then doubles what is filled along each dimension in turn.
    fn fill(&mut self, mut to: Rows, mut extent: Extent, pattern: &[u8]) {
        if to.are_packed(extent) {
            extent = [extent.iter().product(), 1, 1];
            to = Rows::packed(to.address, extent);
        }
        let mut filled = [self.seed(to.address, extent[0], pattern), 1, 1];
        for (axis, stride) in [1, to.strides[0], to.strides[1]].into_iter().enumerate() {
            while filled[axis] < extent[axis] {
                let mut more = filled;
                more[axis] = filled[axis].min(extent[axis] - filled[axis]);
                self.copy(Rows { address: to.address + filled[axis] * stride, ..to }, to, more);
                filled[axis] += more[axis];
            }
        }
    }

    /// Fills some or all of a row, and returns how much.
    fn seed(&mut self, address: usize, size: usize, mut pattern: &[u8]) -> usize {
        while let (first, second) = pattern.split_at(pattern.len() / 2)
            && first == second
        {
            pattern = first;
        }
        let unit = if (address | size).is_multiple_of(WORD) { WORD } else { 1 };
        let value = |offset: usize| {
            (0..unit).rfold(0, |word, byte| word << 8 | u32::from(pattern[(offset + byte) % pattern.len()]))
        };
        let set = |offset, pitch, width, height| {
            Op::Set(cu::Memset {
                address: address + offset,
                pitch,
                value: value(offset),
                element_size: unit as u32,
                width,
                height,
            })
        };
        if pattern.len() <= unit {
            self.ops.push(set(0, size, size / unit, 1));
            return size;
        }
        let repeats = SEED_REPEATS.min(size / pattern.len());
        self.ops.extend((0..pattern.len()).step_by(unit).map(|offset| set(offset, pattern.len(), 1, repeats)));
        repeats * pattern.len()
    }

    /// # Safety
    /// The plan and its command are kept until the stream has passed what this puts on it, even if it fails.
    pub unsafe fn issue(&self, current: &Current, stream: cu::Stream) -> Outcome {
        // SAFETY: the context is current, and the caller vouches for the rest.
        self.ops.iter().try_for_each(|op| unsafe {
            match *op {
                Op::Copy { to, from, size } => cu::cuMemcpyAsync(to, from, size, stream),
                Op::CopyRows(ref copy) => cu::cuMemcpy3DAsync_v2(copy, stream),
                Op::Set(cu::Memset { address, pitch, value, element_size, width, height }) => {
                    match (element_size, height) {
                        (1, 1) => cu::cuMemsetD8Async(address, value as u8, width, stream),
                        (_, 1) => cu::cuMemsetD32Async(address, value, width, stream),
                        (1, _) => cu::cuMemsetD2D8Async(address, pitch, value as u8, width, height, stream),
                        _ => cu::cuMemsetD2D32Async(address, pitch, value, width, height, stream),
                    }
                }
                Op::Prefetch(ref range, device) => cu::cuMemPrefetchAsync(range.start, range.len(), device, stream),
                Op::Launch(ref grid) => grid.launch(current, stream),
                Op::Replay(ref graph) => graph.launch(current, stream),
            }
        })
    }

    /// # Safety
    /// Its operations have ended, and its command has not.
    pub unsafe fn finish(&self) -> Result {
        // SAFETY: the caller vouches for it, and the application for its pointer.
        let outcomes = self.sequels.iter().map(|sequel| unsafe {
            match *sequel {
                Sequel::CopyOut { to, ref from, size } => {
                    transfer::copy_on_host(to, from.address, size);
                    Ok(())
                }
                Sequel::Deliver(ref report) => report.deliver(),
            }
        });
        // What later launches have printed is delivered after a fault too.
        outcomes.reduce(Result::and).unwrap_or(Ok(()))
    }
}

/// Gives nothing for strides that the driver cannot express.
pub fn side(Rows { address, strides: [pitch, slice] }: Rows, [_, rows, slices]: Extent) -> Option<cu::CopySide> {
    let height = if slices == 1 { rows } else { slice / pitch };
    let fits = pitch <= MAX_PITCH && (slices == 1 || (slice.is_multiple_of(pitch) && slice <= MAX_PITCH));
    fits.then(|| cu::CopySide {
        memory_type: cu::MEMORYTYPE_UNIFIED,
        device: address,
        pitch,
        height,
        ..Default::default()
    })
}
