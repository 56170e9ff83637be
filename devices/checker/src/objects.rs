//! The objects that a launch can reach, by their numbers and by their addresses.
//!
//! Those that the kernel names come first. Others are added when a pointer to them turns up in memory: the launch's
//! indirect buffers, then what is in the runtime's ledger, and last of all the host's own memory, of which only its pages are known.

use crate::Kernel;
use rustc_hash::FxHashMap;
use std::ops::Range;
use weft_check::interface::{self, Place, Registers, Tables, Tag, Window};
use weft_os::Mapping;
use weft_runtime::check::{self, Allocated, Map};
use weft_runtime::{Argument, Domain, ImageLayout, Launch, Memory, SharedKind};

/// Lookups are remembered for lines of this many bytes. No two allocations share one.
const LINE: u64 = 128;
const REMEMBERED_LINES: usize = 256;
/// The host may map more memory while a kernel runs, but a wild pointer must not make each access read the list.
const MAPPING_READS: u32 = 16;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Space {
    Private,
    Local,
    Global,
}

/// What each access needs to know of its object.
#[derive(Clone, Copy)]
pub struct Bounds {
    /// For a private variable, this is relative to the work-item's memory.
    start: u64,
    /// The bytes that can be read, and written, without a closer look: all of them, or none.
    pub readable: u64,
    pub writable: u64,
    pub space: Space,
    /// Whether accesses to it can race.
    pub is_watched: bool,
}

impl Bounds {
    #[inline]
    pub fn offset_of(&self, address: u64, item: u64) -> u64 {
        address.wrapping_sub(self.start).wrapping_sub(if self.space == Space::Private { item } else { 0 })
    }

    /// Whether an access is plainly valid. `misalignment` has the bits that must be clear in its offset.
    #[inline]
    pub fn admits(&self, offset: u64, bytes: u64, misalignment: u64, writes: bool) -> bool {
        let limit = if writes { self.writable } else { self.readable };
        offset < limit && limit - offset >= bytes && offset & misalignment == 0
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    /// Stands for whatever holds the address that is accessed.
    Unknown,
    Null,
    Buffer,
    SubBuffer,
    Image,
    Shared(SharedKind),
    HostMemory,
    GlobalVariable,
    Constant,
    Local,
    /// Local memory that implements collectives.
    Scratch,
    Private,
}

#[derive(Clone)]
pub struct Object {
    pub kind: Kind,
    pub size: u64,
    /// Its number, unless it is no argument.
    pub argument: Option<u32>,
    pub is_read_only: bool,
    pub is_freed: bool,
    pub image: Option<ImageLayout>,
}

pub struct Objects {
    pub bounds: Vec<Bounds>,
    pub details: Vec<Object>,
    pub windows: Vec<Window>,
    /// The number of those that the kernel names.
    named: usize,
    /// The global memory that the kernel may write to, unless that is all of it.
    written: Option<Vec<Range<u64>>>,
    maps: check::Maps,
    /// The launch's [indirect](Launch::indirect) buffers, with their starts.
    indirect: Vec<(u64, Object)>,
    /// Local memory, and then private memory.
    own_memory: Range<u64>,
    /// The objects that were added, by their addresses.
    added: FxHashMap<Range<u64>, Tag>,
    remembered: Box<[(u64, Tag); REMEMBERED_LINES]>,
    mappings: Vec<Mapping>,
    mapping_reads: u32,
}

fn overlap(one: &Range<u64>, other: &Range<u64>) -> bool {
    one.start < other.end && other.start < one.end
}

impl Object {
    fn new(kind: Kind, size: u64) -> Self {
        Self { kind, size, argument: None, is_read_only: kind == Kind::Constant, is_freed: false, image: None }
    }

    /// With its start.
    fn allocated(Allocated { address, size, kind, is_read_only, is_freed }: Allocated) -> (u64, Self) {
        (
            address as u64,
            Self { is_read_only, is_freed, ..Self::new(kind.map_or(Kind::Buffer, Kind::Shared), size as u64) },
        )
    }

    /// With its start.
    fn of_memory(memory: &Memory, writable: bool) -> (u64, Self) {
        let kind = match (&memory.image, &memory.parent) {
            (Some(_), _) => Kind::Image,
            (None, Some(_)) => Kind::SubBuffer,
            (None, None) => Kind::Buffer,
        };
        let is_read_only = !(writable && memory.flags.kernels_write());
        let object = Self { is_read_only, image: memory.image.clone(), ..Self::new(kind, memory.size as u64) };
        (memory.locate(Domain::HOST, 0).address() as u64, object)
    }

    /// With its start, which is `local_start` for local memory.
    fn of_argument(argument: &Argument, local_start: u64) -> (u64, Self) {
        match *argument {
            Argument::Memory { ref memory, writable } => Self::of_memory(memory, writable),
            Argument::Pointer { address: 0, .. } => (0, Self::new(Kind::Null, 0)),
            Argument::Pointer { address, .. } if let Some(found) = check::allocation_around(address) => {
                Self::allocated(found)
            }
            Argument::Local(size) => (local_start, Self::new(Kind::Local, size as u64)),
            _ => (0, Self::new(Kind::Unknown, 0)),
        }
    }
}

impl Objects {
    /// `local_starts` has an address for each argument, of which those of local memory count.
    pub fn new(kernel: &Kernel, tables: &Tables, launch: &Launch, registers: &Registers, local_starts: &[u64]) -> Self {
        let place = |&interface::Object { place, size, .. }: &interface::Object| match place {
            Place::Unknown => (0, Object::new(Kind::Unknown, 0)),
            Place::Argument(index) => {
                let (start, object) =
                    Object::of_argument(&launch.arguments[index as usize], local_starts[index as usize]);
                (start, Object { argument: Some(index), ..object })
            }
            Place::Global(variable) => {
                (kernel.source.variable_address(variable), Object::new(Kind::GlobalVariable, size))
            }
            Place::Constant(variable) => (kernel.source.variable_address(variable), Object::new(Kind::Constant, size)),
            Place::Local(offset) => (registers.local_start + offset, Object::new(Kind::Local, size)),
            Place::Scratch(offset) => (registers.local_start + offset, Object::new(Kind::Scratch, size)),
            Place::Private(offset) => (offset, Object::new(Kind::Private, size)),
        };
        let named: Vec<(u64, Object)> = tables.objects.iter().map(place).collect();
        let written = || named.iter().zip(&tables.objects).filter(|(_, declared)| declared.is_written);
        let writes_anywhere = tables.writes_anywhere || written().any(|((_, object), _)| object.kind == Kind::Unknown);
        let ranges = written().map(|((start, object), _)| *start..start + object.size);
        let mut this = Self {
            bounds: Vec::new(),
            details: Vec::new(),
            windows: Vec::new(),
            named: named.len(),
            written: (!writes_anywhere).then(|| ranges.collect()),
            maps: launch.maps.clone().unwrap_or_default(),
            indirect: launch.indirect.iter().map(|memory| Object::of_memory(memory, true)).collect(),
            own_memory: registers.local_start..registers.private_end,
            added: FxHashMap::default(),
            remembered: Box::new([(0, 0); REMEMBERED_LINES]),
            mappings: Vec::new(),
            mapping_reads: 0,
        };
        named.into_iter().for_each(|(start, object)| _ = this.add(start, object));
        let window = |bounds: &Bounds| {
            let is_quiet = bounds.space == Space::Global && !bounds.is_watched;
            Window { start: bounds.start, size: if is_quiet { bounds.readable } else { 0 } }
        };
        this.windows = this.bounds.iter().map(window).collect();
        this
    }

    fn add(&mut self, start: u64, object: Object) -> Tag {
        let range = start..start + object.size;
        let (space, is_watched) = match object.kind {
            Kind::Private => (Space::Private, false),
            Kind::Local | Kind::Scratch => (Space::Local, object.kind == Kind::Local),
            Kind::Constant => (Space::Global, false),
            _ => (Space::Global, self.written.as_ref().is_none_or(|all| all.iter().any(|one| overlap(one, &range)))),
        };
        let span = |map: &Map| map.span().start as u64..map.span().end as u64;
        let is_guarded = object.is_read_only || self.maps.iter().any(|map| overlap(&span(map), &range));
        let readable = if object.is_freed { 0 } else { object.size };
        self.bounds.push(Bounds {
            start,
            readable,
            writable: if is_guarded { 0 } else { readable },
            space,
            is_watched,
        });
        self.details.push(object);
        self.bounds.len() as Tag - 1
    }

    /// The bytes of the start of each of the first `count` arguments' objects.
    pub fn addresses_of_arguments(&self, count: usize) -> Vec<[u8; 8]> {
        self.bounds[1..=count].iter().map(|bounds| bounds.start.to_ne_bytes()).collect()
    }

    /// The addresses of an object, for the work-item whose memory is at `item`.
    pub fn range(&self, object: usize, item: u64) -> Range<u64> {
        let start = self.bounds[object].offset_of(0, item).wrapping_neg();
        start..start + self.details[object].size
    }

    /// Those of the work-group's local variables and arguments.
    pub fn local_ranges(&self) -> impl Iterator<Item = Range<u64>> {
        (0..self.named).filter(|&object| self.details[object].kind == Kind::Local).map(|object| self.range(object, 0))
    }

    pub fn is_mapped(&self, address: u64, bytes: u64) -> bool {
        self.maps.iter().any(|map| map.overlaps(address as usize..(address + bytes) as usize))
    }

    /// Whether a pointer is in an object, or just past it.
    pub fn holds(&self, object: Tag, address: u64, item: u64) -> bool {
        let object = object as usize;
        self.bounds[object].offset_of(address, item) <= self.details[object].size
            && !matches!(self.details[object].kind, Kind::Unknown | Kind::Null)
    }

    /// The object that a pointer is in, or just past. Zero if it is in none.
    #[inline]
    pub fn find(&mut self, address: u64, item: u64) -> Tag {
        let line = address / LINE;
        let (known, object) = self.remembered[line as usize % REMEMBERED_LINES];
        if known == line && self.bounds[object as usize].offset_of(address, item) < self.details[object as usize].size {
            return object;
        }
        let object = self.search(address, item).unwrap_or(0);
        self.remembered[line as usize % REMEMBERED_LINES] = (line, object);
        object
    }

    fn search(&mut self, address: u64, item: u64) -> Option<Tag> {
        // Sub-buffers overlap, and may lie end to end. The pointer gets the benefit of the doubt.
        let candidates = (1..self.named as Tag).filter(|&object| self.holds(object, address, item));
        let merit = |&object: &Tag| {
            let range = self.range(object as usize, item);
            (range.contains(&address), range.end - range.start)
        };
        let named = candidates.max_by_key(merit);
        if named.is_some() || address == 0 || self.own_memory.contains(&address) {
            return named;
        }
        let indirect = self.indirect.iter().filter(|(start, object)| (*start..=start + object.size).contains(&address));
        let indirect = indirect.max_by_key(|(start, object)| (address < start + object.size, object.size)).cloned();
        let (start, object) =
            match indirect.or_else(|| check::allocation_around(address as usize).map(Object::allocated)) {
                Some(found) => found,
                None => {
                    let Mapping { addresses, is_writable } = self.mapping_at(address as usize)?;
                    let object = Object::new(Kind::HostMemory, addresses.len() as u64);
                    (addresses.start as u64, Object { is_read_only: !is_writable, ..object })
                }
            };
        let range = start..start + object.size;
        if !self.added.contains_key(&range) {
            let added = self.add(start, object);
            self.added.insert(range.clone(), added);
        }
        Some(self.added[&range])
    }

    fn mapping_at(&mut self, address: usize) -> Option<Mapping> {
        let find = |mappings: &[Mapping]| {
            let next = mappings.get(mappings.partition_point(|mapping| mapping.addresses.end <= address))?;
            next.addresses.contains(&address).then(|| next.clone())
        };
        if find(&self.mappings).is_none() && self.mapping_reads < MAPPING_READS {
            self.mapping_reads += 1;
            match weft_os::readable_mappings() {
                Ok(mappings) => self.mappings = mappings,
                Err(cause) => {
                    self.mapping_reads = MAPPING_READS;
                    check::tell(format_args!("cannot tell which memory the process has: {cause}"));
                }
            }
        }
        find(&self.mappings)
    }
}
