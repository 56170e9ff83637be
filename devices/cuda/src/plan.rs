//! A command as the driver's operations, which run one after another.

use crate::array::Array;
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

/// Where a box of bytes starts.
#[derive(Clone, Copy)]
pub enum Site {
    Linear(Rows),
    /// With the column in bytes, the row and the slice.
    Array(cu::Array, [usize; 3]),
}

impl Site {
    /// The address of a box that is one run of bytes.
    fn packed_at(self, extent: Extent) -> Option<usize> {
        match self {
            Self::Linear(rows) => rows.are_packed(extent).then_some(rows.address),
            Self::Array(..) => None,
        }
    }

    fn row(self, row: usize, slice: usize, bytes: usize) -> Self {
        match self {
            Self::Linear(rows) => Self::Linear(Rows::packed(rows.row(row, slice), [bytes, 1, 1])),
            Self::Array(array, [x, y, z]) => Self::Array(array, [x, y + row, z + slice]),
        }
    }

    /// Gives nothing for strides that the driver cannot express.
    pub fn for_driver(self, [_, rows, slices]: Extent) -> Option<cu::CopySide> {
        let none = cu::CopySide::default();
        match self {
            Self::Linear(Rows { address, strides: [pitch, slice] }) => {
                let height = if slices == 1 { rows } else { slice / pitch };
                let fits = pitch <= MAX_PITCH && (slices == 1 || (slice.is_multiple_of(pitch) && slice <= MAX_PITCH));
                fits.then_some(cu::CopySide {
                    memory_type: cu::MEMORYTYPE_UNIFIED,
                    device: address,
                    pitch,
                    height,
                    ..none
                })
            }
            Self::Array(array, origin) => {
                Some(cu::CopySide { memory_type: cu::MEMORYTYPE_ARRAY, array, origin, ..none })
            }
        }
    }
}

/// One side of a transfer.
#[derive(Clone, Copy)]
struct Side {
    site: Site,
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
        let site = match Array::at(location) {
            Some((array, offset)) => array.site(offset),
            None => Site::Linear(Rows { address: location.address(), strides: place.strides }),
        };
        Ok(Self { site, kind })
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
    to: Side,
    from: Side,
    extent: Extent,
}

impl Transfer {
    pub fn of(current: &Current, command: &Command, domain: Domain) -> Result<Option<Self>> {
        let Command::Copy { from, to, extent } = command else { return Ok(None) };
        Ok(Some(Self { to: Side::new(current, to, domain)?, from: Side::new(current, from, domain)?, extent: *extent }))
    }

    pub fn size(&self) -> usize {
        self.extent.iter().product()
    }

    fn is_packed(&self) -> bool {
        [self.to, self.from].iter().all(|side| side.site.packed_at(self.extent).is_some())
    }

    /// Any other takes one for each row.
    pub fn is_one_operation(&self) -> bool {
        self.is_packed() || [self.to, self.from].iter().all(|side| side.site.for_driver(self.extent).is_some())
    }

    /// Where an upload or a download goes to, and where it comes from.
    pub fn addresses(&self) -> [usize; 2] {
        [self.to, self.from].map(|side| side.site.packed_at(self.extent).expect("it is packed"))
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
                self.copy(transfer.to.site, transfer.from.site, transfer.extent);
            }
            Command::Fill { to, extent, pattern } => match Side::new(current, to, domain)? {
                Side { site: Site::Linear(rows), kind: Some(_) } => self.fill(rows, *extent, pattern),
                Side { site, kind } => {
                    let scratch = Allocation::new(current, Kind::Device, extent.iter().product(), 1)?;
                    let between = Rows::packed(scratch.address, *extent);
                    self.scratch.push(Box::new(scratch));
                    self.fill(between, *extent, pattern);
                    self.copy(site, Site::Linear(between), *extent);
                    self.blocks |= kind.is_none();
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
        let ([to, from], size) = (transfer.addresses(), transfer.size());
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

    pub fn copy(&mut self, to: Site, from: Site, extent @ [bytes, ..]: Extent) {
        if let Some((to, from)) = to.packed_at(extent).zip(from.packed_at(extent)) {
            self.ops.push(Op::Copy { to, from, size: extent.iter().product() });
        } else if let Some((to, from)) = to.for_driver(extent).zip(from.for_driver(extent)) {
            self.ops.push(Op::CopyRows(cu::Copy3D { from, to, extent }));
        } else {
            each_row(extent).for_each(|(y, z)| self.copy(to.row(y, z, bytes), from.row(y, z, bytes), [bytes, 1, 1]));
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
                let next = Rows { address: to.address + filled[axis] * stride, ..to };
                self.copy(Site::Linear(next), Site::Linear(to), more);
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
