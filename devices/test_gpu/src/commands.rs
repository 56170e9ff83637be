//! Command queues and lists, and what is appended to them.

use crate::device::{COMPUTE_GROUP, Device};
use crate::engine::{self, Command, Event, Work};
use crate::handle::{Array, Handle};
use crate::image::Image;
use crate::journal;
use crate::memory::Allocation;
use crate::module::Kernel;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use weft_level_zero::ze::{self, *};

type Signal = Handle<Event>;
type Waits = Array<Handle<Event>>;

pub struct List {
    device: Arc<Device>,
    /// An immediate list has none.
    recorded: Option<Mutex<Vec<Arc<Command>>>>,
    closed: AtomicBool,
    /// Each pattern of several bytes takes device memory until the list is destroyed, as Intel's driver has it.
    patterns: Mutex<Vec<Allocation>>,
    /// One kernel's indirect access to shared memory holds for all later ones, as Intel's driver has it.
    takes_all_shared_memory: AtomicBool,
}

/// What a fill's pattern takes.
const PATTERN_BYTES: usize = 8 << 10;
/// How often a blocked append asks whether the device is lost, in nanoseconds.
const PATIENCE: u64 = 10_000_000;

impl List {
    fn new(device: Arc<Device>, is_immediate: bool) -> Self {
        Self {
            device,
            recorded: (!is_immediate).then(Mutex::default),
            closed: AtomicBool::new(false),
            patterns: Mutex::default(),
            takes_all_shared_memory: AtomicBool::new(false),
        }
    }
}

#[derive(Clone, Copy)]
pub struct Rows {
    pub address: usize,
    pub strides: [usize; 2],
}

impl Rows {
    fn packed(address: usize, [bytes, rows, _]: [usize; 3]) -> Self {
        Self { address, strides: [bytes, bytes * rows] }
    }

    pub fn at(&self, [byte, row, slice]: [usize; 3]) -> usize {
        self.address + byte + row * self.strides[0] + slice * self.strides[1]
    }
}

impl Handle<List> {
    fn append(&self, work: Option<Work>, is_launch: bool, (signal, count, waits): (Signal, u32, Waits)) -> u32 {
        assert!(!self.closed.load(Relaxed), "the list is closed");
        let waits = waits.items(count as usize).iter().map(Handle::share).collect();
        let command = Arc::new(Command { work, is_launch, waits, signal: signal.optional() });
        let Some(recorded) = &self.recorded else { return self.device.engine.submit(&self.share(), [command]) };
        recorded.lock().unwrap().push(command);
        RESULT_SUCCESS
    }

    fn copy(
        &self,
        to: Rows,
        from: Rows,
        extent: [usize; 3],
        images: Vec<Arc<Image>>,
        order: (Signal, u32, Waits),
    ) -> u32 {
        let [bytes, rows, slices] = extent;
        let span = |side: Rows| side.at([bytes, rows - 1, slices - 1]) - side.address;
        let memory = [to, from].map(|side| Allocation::reached(&self.device, side.address, span(side)));
        // A copy of the host's own memory waits for its dependencies inside the append, as Intel's driver does.
        if self.recorded.is_none() && images.is_empty() && memory.iter().any(Option::is_none) {
            let (_, count, waits) = &order;
            for event in waits.items(*count as usize) {
                while engine::wait(&event.share(), PATIENCE) == RESULT_NOT_READY && !self.device.engine.is_lost() {}
            }
        }
        let work = move || {
            let _kept = (&memory, &images);
            journal(format_args!("copy {}", bytes * rows * slices));
            for start in (0..slices).flat_map(|slice| (0..rows).map(move |row| [0, row, slice])) {
                // SAFETY: allocations have been checked and are kept, and the application answers for its own memory.
                unsafe { std::ptr::copy(from.at(start) as *const u8, to.at(start) as *mut u8, bytes) };
            }
            true
        };
        self.append(Some(Box::new(work)), false, order)
    }
}

pub extern "C" fn create_queue(
    _: ze::Context,
    device: Handle<Device>,
    desc: &CommandQueueDesc,
    queue: &mut Handle<Arc<Device>>,
) -> u32 {
    assert_eq!(desc.ordinal, COMPUTE_GROUP);
    queue.create(device.share())
}

pub extern "C" fn execute(queue: Handle<Arc<Device>>, count: u32, lists: Array<Handle<List>>, fence: Signal) -> u32 {
    let [list] = lists.items(count as usize) else { panic!("Weft executes one list at a time") };
    let list = list.share();
    assert!(list.closed.load(Relaxed), "the list is open");
    assert!(Arc::strong_count(&list) == 2, "a list is executed before it has finished, which hangs the engine");
    journal(format_args!("execute"));
    let end = Command { work: None, is_launch: false, waits: Vec::new(), signal: fence.optional() };
    let recorded = list.recorded.as_ref().expect("the list is not immediate").lock().unwrap();
    queue.engine.submit(&list, recorded.iter().cloned().chain([Arc::new(end)]))
}

pub extern "C" fn create(
    _: ze::Context,
    device: Handle<Device>,
    desc: &CommandListDesc,
    list: &mut Handle<List>,
) -> u32 {
    assert_eq!(desc.command_queue_group_ordinal, COMPUTE_GROUP);
    journal(format_args!("record"));
    list.create(List::new(device.share(), false))
}

pub extern "C" fn create_immediate(
    _: ze::Context,
    device: Handle<Device>,
    desc: &CommandQueueDesc,
    list: &mut Handle<List>,
) -> u32 {
    assert_eq!((desc.ordinal, desc.mode), (COMPUTE_GROUP, COMMAND_QUEUE_MODE_ASYNCHRONOUS));
    list.create(List::new(device.share(), true))
}

pub extern "C" fn close(list: Handle<List>) -> u32 {
    list.closed.store(true, Relaxed);
    RESULT_SUCCESS
}

pub extern "C" fn reset(list: Handle<List>) -> u32 {
    assert!(Arc::strong_count(&list.share()) == 2 && list.recorded.is_none(), "only an idle immediate list is reset");
    RESULT_SUCCESS
}

pub extern "C" fn barrier(list: Handle<List>, signal: Signal, count: u32, waits: Waits) -> u32 {
    list.append(None, false, (signal, count, waits))
}

pub extern "C" fn prefetch(list: Handle<List>, address: usize, size: usize) -> u32 {
    Allocation::reached(&list.device, address, size).map_or(RESULT_ERROR_INVALID_ARGUMENT, |_| RESULT_SUCCESS)
}

pub extern "C" fn copy(
    list: Handle<List>,
    to: usize,
    from: usize,
    size: usize,
    signal: Signal,
    count: u32,
    waits: Waits,
) -> u32 {
    let extent = [size, 1, 1];
    list.copy(Rows::packed(to, extent), Rows::packed(from, extent), extent, Vec::new(), (signal, count, waits))
}

pub extern "C" fn copy_region(
    list: Handle<List>,
    to: usize,
    to_region: &CopyRegion,
    to_pitch: u32,
    to_slice_pitch: u32,
    from: usize,
    from_region: &CopyRegion,
    from_pitch: u32,
    from_slice_pitch: u32,
    signal: Signal,
    count: u32,
    waits: Waits,
) -> u32 {
    let locate = |address, region: &CopyRegion, pitches: [u32; 2]| {
        let whole = Rows { address, strides: pitches.map(|pitch| pitch as usize) };
        let address = whole.at([region.origin_x, region.origin_y, region.origin_z].map(|origin| origin as usize));
        (Rows { address, ..whole }, [region.width, region.height, region.depth.max(1)].map(|extent| extent as usize))
    };
    let (to, extent) = locate(to, to_region, [to_pitch, to_slice_pitch]);
    let (from, source_extent) = locate(from, from_region, [from_pitch, from_slice_pitch]);
    assert_eq!(extent, source_extent);
    list.copy(to, from, extent, Vec::new(), (signal, count, waits))
}

pub extern "C" fn copy_image(
    list: Handle<List>,
    to: Handle<Image>,
    from: Handle<Image>,
    to_region: &ImageRegion,
    from_region: &ImageRegion,
    signal: Signal,
    count: u32,
    waits: Waits,
) -> u32 {
    let ((target, extent), (source, source_extent)) = (to.locate(to_region), from.locate(from_region));
    assert_eq!(extent, source_extent);
    list.copy(target, source, extent, vec![to.share(), from.share()], (signal, count, waits))
}

pub extern "C" fn pack(
    list: Handle<List>,
    to: usize,
    from: Handle<Image>,
    region: &ImageRegion,
    signal: Signal,
    count: u32,
    waits: Waits,
) -> u32 {
    let (source, extent) = from.locate(region);
    list.copy(Rows::packed(to, extent), source, extent, vec![from.share()], (signal, count, waits))
}

pub extern "C" fn unpack(
    list: Handle<List>,
    to: Handle<Image>,
    from: usize,
    region: &ImageRegion,
    signal: Signal,
    count: u32,
    waits: Waits,
) -> u32 {
    let (target, extent) = to.locate(region);
    list.copy(target, Rows::packed(from, extent), extent, vec![to.share()], (signal, count, waits))
}

pub extern "C" fn fill(
    list: Handle<List>,
    to: usize,
    pattern: Array<u8>,
    unit: usize,
    size: usize,
    signal: Signal,
    count: u32,
    waits: Waits,
) -> u32 {
    assert!(unit.is_power_of_two() && unit <= list.device.config.fill as usize, "a pattern has {unit} bytes");
    assert!(to.is_multiple_of(unit) && size.is_multiple_of(unit), "a fill is not aligned to its pattern");
    let Some(memory) = Allocation::reached(&list.device, to, size) else { return RESULT_ERROR_INVALID_ARGUMENT };
    if unit > 1 {
        let owner = Some(list.device.clone());
        match Allocation::new(list.device.number[0], MEMORY_TYPE_DEVICE, owner, PATTERN_BYTES, 1) {
            Ok(kept) => list.patterns.lock().unwrap().push(kept),
            Err(result) => return result,
        }
    }
    // The size is cut to 32 bits, as Intel's driver does.
    let size = size as u32 as usize;
    let run = pattern.items(unit).repeat(4096 / unit);
    let work = move || {
        let _kept = &memory;
        // SAFETY: the bytes are in an allocation that is kept.
        let bytes = unsafe { std::slice::from_raw_parts_mut(to as *mut u8, size) };
        bytes.chunks_mut(run.len()).for_each(|chunk| chunk.copy_from_slice(&run[..chunk.len()]));
        true
    };
    list.append(Some(Box::new(work)), false, (signal, count, waits))
}

pub extern "C" fn launch(
    list: Handle<List>,
    kernel: Handle<Kernel>,
    groups: &GroupCount,
    signal: Signal,
    count: u32,
    waits: Waits,
) -> u32 {
    if list.device.appended_launches.fetch_add(1, Relaxed) + 1 == list.device.config.refuse {
        return RESULT_ERROR_OUT_OF_DEVICE_MEMORY;
    }
    signal.optional().inspect(|event| *event.launched.lock().unwrap() = Arc::downgrade(&kernel.share()));
    list.takes_all_shared_memory.fetch_or(kernel.indirect_access() & KERNEL_INDIRECT_ACCESS_FLAG_SHARED != 0, Relaxed);
    kernel
        .share()
        .launch(groups, list.takes_all_shared_memory.load(Relaxed))
        .map_or_else(std::convert::identity, |work| list.append(Some(work), true, (signal, count, waits)))
}
